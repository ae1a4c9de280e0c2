//! Compiles a preprocessed and rewritten copy of a source that flang refuses or gets wrong.

use std::fs;
use std::process::{Output, Stdio};

use anyhow::Result;

use super::{Compiler, copyin, legacy};
use crate::command_line::Source;
use crate::process;

impl<'a> Compiler<'a> {
    /// A preprocessed copy of the source, if flang's `refusal` names idioms that can be rewritten.
    pub(super) fn without_old_idioms(
        &self,
        refusal: &Output,
        arguments: &[&str],
    ) -> Result<Option<Source>> {
        let complaints = legacy::complaints(&String::from_utf8_lossy(&refusal.stderr));
        if complaints.is_empty() {
            return Ok(None);
        }
        let mut text = legacy::Text::new(&self.preprocessed()?);
        let mut has_changed = false;
        loop {
            let copy = self.copy_with(&text.unmarked())?;
            let output = self
                .of_whole_lines(&copy)
                .try_flang(arguments, Stdio::inherit)?;
            if !text.mend(&String::from_utf8_lossy(&output.stderr)) {
                break;
            }
            has_changed = true;
        }
        if has_changed && !self.front_end_flags.iter().any(|it| it == "-w") {
            complaints.iter().for_each(|line| eprintln!("{line}"));
        }
        has_changed
            .then(|| self.copy_with(&text.marked()))
            .transpose()
    }

    pub(super) fn of_whole_lines(&self, copy: &'a Source) -> Compiler<'a> {
        let mut compiler = Compiler {
            source: copy,
            ..self.clone()
        };
        compiler
            .front_end_flags
            .push("-ffixed-line-length=none".into());
        compiler
    }

    fn preprocessed(&self) -> Result<Vec<u8>> {
        self.run_flang(
            &["-E", "-w", "-Xflang", "-fpreprocess-include-lines"],
            Stdio::piped,
        )
    }

    /// A source of the same name and language, in a folder of its own.
    fn copy_with(&self, text: &[u8]) -> Result<Source> {
        let name = self.build.path_of(self.source);
        let path = (tempfile::tempdir_in(&self.build.scratch)?.keep())
            .join(name.file_name().unwrap_or_default());
        fs::write(&path, text)?;
        Ok(Source {
            path: process::text(&path)?.into(),
            language: self.source.language.clone(),
        })
    }

    /// Runs flang again if the source needs that. The warnings have come from it as it was written.
    pub(super) fn compile_with_split_lists(&self, arguments: &[&str]) -> Result<()> {
        let Some(text) = copyin::split_lists(&self.preprocessed()?) else {
            return Ok(());
        };
        let copy = self.copy_with(&text)?;
        let length = format!("-ffixed-line-length={}", copyin::COLUMNS);
        let arguments = [arguments, &["-w", &length]].concat();
        let compiler = Compiler {
            source: &copy,
            ..self.clone()
        };
        compiler.run_flang(&arguments, Stdio::inherit).map(drop)
    }
}
