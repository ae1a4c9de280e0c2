//! A job that is submitted as a checkpoint. Every function blocks.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind};
use std::path::{Path, PathBuf};

use rove_checkpoint::{Digest, Directory, Error, Manifest};
use rove_protocol::{Code, JobSpec, Problem};
use rove_settings::check_time_left;
use rove_units::format_size;

use crate::core::Beginning;
use crate::http::error::{Failure, Result};

pub struct Saved {
    directory: Directory,
    manifest: Manifest,
}

fn refusal(cause: impl ToString) -> Problem {
    Code::BadCheckpoint.because(cause).at("checkpoint")
}

/// Tells the sender's mistakes from the server's troubles.
fn blame(error: Error) -> Failure {
    match error {
        Error::Io { cause, .. } if cause.kind() == ErrorKind::NotADirectory => {
            refusal("its `chunks` is not a folder").into()
        }
        Error::Io { ref cause, .. } => io::Error::new(cause.kind(), error.to_string()).into(),
        error => refusal(error).into(),
    }
}

impl Saved {
    /// Verifies the newest checkpoint among the `files` of `tree`, with all its chunks.
    pub fn open(tree: &Path, files: &[PathBuf]) -> Result<Saved> {
        let directory = match Directory::among(files)[..] {
            [folder] => Directory::open(tree.join(folder)).map_err(blame)?,
            [] => Err(refusal(
                "the checkpoint has no manifest: send the whole folder that the job was saved in",
            ))?,
            [one, other, ..] => Err(refusal(format!(
                "{one:?} and {other:?} both hold checkpoints: send one folder"
            )))?,
        };
        let latest = directory.latest().map_err(blame)?;
        // The sender may still have the newer one whole, so its work is not dropped unasked.
        if let Some(newer) = latest.passed_over.first() {
            let (whole, damaged, cause) = (latest.sequence, newer.sequence, &newer.cause);
            Err(refusal(format!(
                "checkpoint {damaged} cannot be restored: {cause}. \
                 Leave out its manifest to go on from checkpoint {whole}"
            )))?;
        }
        let (directory, manifest) = (directory.into_scratch(), latest.manifest);
        let (world, ranks) = (manifest.settings.ranks as usize, &manifest.ranks);
        if world > ranks.len() || ranks.iter().any(|rank| rank.absent) {
            Err(refusal(
                "the checkpoint lacks some ranks, as one host's part of a job does: \
                 take a whole one from `rove fetch --checkpoint`",
            ))?;
        }
        Ok(Saved {
            directory,
            manifest,
        })
    }

    pub fn extract_module(&self, to: &Path, limit: u64) -> Result<Digest> {
        if self.manifest.module.length > limit {
            let detail = format!("a module may have at most {}", format_size(limit));
            Err(Code::TooLarge.because(detail).at("checkpoint"))?;
        }
        let file = File::create_new(to)?;
        (self.directory.read_to_file(&self.manifest.module, &file)).map_err(blame)?;
        match Digest::of_reader(&file)? {
            digest if digest == self.manifest.module_digest => Ok(digest),
            _ => Err(refusal("the checkpoint's module does not match its digest"))?,
        }
    }

    /// The job's whole spec: its saved settings, with what the user may change of them.
    pub fn adopt(&mut self, asked: JobSpec, is_malleable: bool) -> Result<JobSpec> {
        let manifest = &mut self.manifest;
        asked.check_for_saved_job()?;
        let time_limit = asked.time.or(manifest.settings.time_limit);
        check_time_left(time_limit, manifest.running_time)?;
        let used = manifest.ranks.iter().map(|rank| rank.memory.length).max();
        if let Some(used) = used.filter(|&used| asked.memory.is_some_and(|limit| limit < used)) {
            let used = format_size(used);
            let detail = format!("a rank of the job has {used} already: give a larger --memory");
            Err(Code::BadSpec.because(detail).at("memory"))?;
        }
        manifest.ask_for_ranks(asked.ranks, is_malleable)?;
        let settings = &mut manifest.settings;
        settings.memory_limit = asked.memory.or(settings.memory_limit);
        settings.time_limit = time_limit;
        settings.every = (asked.every.or(settings.every)).or(Some(super::DEFAULT_PERIOD));
        Ok(JobSpec {
            name: asked.name.or_else(|| Some(settings.name.clone())),
            args: settings.args.clone(),
            env: settings.env.iter().cloned().collect(),
            ranks: Some(settings.ranks),
            threads: Some(settings.threads),
            elastic: settings.elastic,
            memory: settings.memory_limit,
            time: settings.time_limit,
            every: settings.every,
            ..asked
        })
    }

    /// Writes the archive that agents restore. A job that was reading a pipe may get `stdin`.
    pub fn pack(mut self, stdin: Option<File>, to: &Path) -> Result<Beginning> {
        // The new chunks last as long as their writer does.
        let writer = stdin.is_some().then(|| self.directory.writer());
        let writer = writer.transpose().map_err(blame)?;
        if let Some((writer, stdin)) = writer.as_ref().zip(stdin) {
            if self.manifest.stdin.is_some() {
                JobSpec::refuse_for_saved_job("stdin", "another --stdin")?;
            }
            self.manifest.stdin = Some(writer.put_file(&stdin).map_err(blame)?);
        }
        // The job's logs on the grid begin empty.
        for rank in &mut self.manifest.ranks {
            rank.output = [0; 2];
        }
        let files = self.directory.files_of(&self.manifest);
        let files = files.map(|file| file.map_err(io::Error::other));
        rove_archive::pack_contents(files, BufWriter::new(File::create(to)?))?;
        Ok(Beginning::from(&self.manifest))
    }
}
