//! `--profile` and `--trace`: the files that tell where a job's time went.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use rove_engine::Job;
use rove_settings::{BadSetting, refuse};
use rove_timing::Trace;

use super::Say;

pub struct Records {
    pub profile: Option<PathBuf>,
    pub trace: Option<PathBuf>,
    /// The most that the trace keeps.
    pub trace_events: u32,
}

/// One file for Perfetto, or three for Paraver.
fn trace_files(path: &Path) -> Result<Vec<PathBuf>, BadSetting> {
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("json") => Ok(vec![path.into()]),
        Some("prv") => Ok(["prv", "pcf", "row"]
            .map(|it| path.with_extension(it))
            .into()),
        _ => {
            let cure = "end it in .json for Perfetto, or in .prv for Paraver";
            refuse("trace", format!("--trace {path:?} names no format: {cure}"))
        }
    }
}

fn write_trace_files(trace: &Trace, paths: &[PathBuf]) -> io::Result<()> {
    let create = |path| File::create(path).map(BufWriter::new);
    let mut files: Vec<_> = paths.iter().map(create).collect::<io::Result<_>>()?;
    let date = jiff::Zoned::now().strftime("%d/%m/%Y at %H:%M").to_string();
    match files.as_mut_array() {
        Some(three) => trace.write_paraver(&date, three)?,
        None => trace.write_chrome(&mut files[0])?,
    }
    files.iter_mut().try_for_each(Write::flush)
}

impl Records {
    /// Tries the files now, rather than after a week's work. None may be one of the `sources`.
    pub(super) fn check(&self, sources: Vec<&PathBuf>) -> Result<()> {
        let trace = self.trace.as_deref().map(trace_files).transpose()?;
        let traces = trace.iter().flatten();
        let files = (self.profile.iter().map(|path| ("profile", path)))
            .chain(traces.map(|path| ("trace", path)));
        let mut taken = sources;
        for (flag, path) in files {
            if !rove_engine::keeps_summary() {
                refuse(
                    flag,
                    format!("--{flag} needs the summary: unset ROVE_SUMMARY"),
                )?;
            }
            if let Err(cause) = try_writing(path) {
                bail!("cannot write {path:?}: {cause}; choose another --{flag}");
            }
            if let Some(other) = taken.iter().find(|other| is_same_file(path, other)) {
                let cause = format!("--{flag} would overwrite {other:?}: choose another file");
                refuse(flag, cause)?;
            }
            taken.push(path);
        }
        Ok(())
    }

    /// Before the job is first resumed.
    pub(super) fn begin(&self, job: &Job) {
        if self.trace.is_some() {
            job.record_trace(self.trace_events);
        }
    }

    /// For a job that has ended or stopped. Returns whether all is written; the user is told if not.
    pub(super) fn write(&self, job: &Job, say: Say) -> bool {
        let results = [self.write_profile(job), self.write_trace(job, say)];
        for cause in results.iter().filter_map(|result| result.as_ref().err()) {
            say(&format!("{cause:#}"));
        }
        results.iter().all(Result::is_ok)
    }

    fn write_profile(&self, job: &Job) -> Result<()> {
        let Some(path) = &self.profile else {
            return Ok(());
        };
        fs::write(path, job.summary().to_json())
            .with_context(|| format!("cannot write the profile {path:?}"))
    }

    fn write_trace(&self, job: &Job, say: Say) -> Result<()> {
        let (Some(path), Some(trace)) = (&self.trace, job.take_trace()) else {
            return Ok(());
        };
        write_trace_files(&trace, &trace_files(path)?)
            .with_context(|| format!("cannot write the trace {path:?}"))?;
        if let Some(time) = trace.cut_at() {
            say(&format!(
                "the trace ends at {:.3} s of {:.3} s, where it reached {} events; \
                 for more, raise --trace-events",
                time.as_secs_f64(),
                job.running_time().as_secs_f64(),
                self.trace_events
            ));
        }
        Ok(())
    }
}

/// Leaves the file as it was, or absent.
fn try_writing(path: &Path) -> io::Result<()> {
    match fs::metadata(path) {
        // Opening a pipe would wait for its reader, and closing it would end the reader's input.
        Ok(found) if !found.is_file() && !found.is_dir() => Ok(()),
        Ok(_) => OpenOptions::new().write(true).open(path).map(drop),
        Err(_) => File::create(path).and_then(|_| fs::remove_file(fs::canonicalize(path)?)),
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    // A file that is yet to be made is known by its folder and its name.
    let identity = |path: &Path| match fs::metadata(path) {
        Ok(found) => found.is_file().then(|| (found.dev(), found.ino(), None)),
        Err(_) => {
            let folder = fs::metadata(std::path::absolute(path).ok()?.parent()?).ok()?;
            Some((
                folder.dev(),
                folder.ino(),
                Some(path.file_name()?.to_owned()),
            ))
        }
    };
    identity(one).is_some_and(|one| Some(one) == identity(other))
}
