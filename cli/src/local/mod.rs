//! `rove run`, `rove restore` and `rove inspect`: jobs on this machine.

mod folder;
mod inspect;
mod limits;
mod records;
mod restore;
mod retry;
mod run;
mod signals;
mod streams;
mod supervisor;
mod workdir;
mod workspace;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
pub use inspect::InspectArgs;
pub use restore::RestoreArgs;
use rove_checkpoint::Latest;
use rove_units::{format_size, parse_duration};
pub use run::RunArgs;

/// The flags that `run` and `restore` share.
#[derive(clap::Args)]
struct SharedFlags {
    /// Where the files that the job made or changed go when it ends [default: NAME.out]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Take a checkpoint and exit with 75 after this much running time
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    stop_after: Option<Duration>,
    #[command(flatten)]
    records: records::Records,
}

/// Unlike `eprintln!`, this survives a closed terminal, which is just when a job must be saved.
fn say(message: impl Display) {
    let message = crate::terminal::lines(&message.to_string());
    let _ = io::stderr().write_all(format!("rove: {message}\n").as_bytes());
}

fn available_cores() -> u32 {
    std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32)
}

fn read_file(what: &str, path: &Path, limit: u64) -> Result<Vec<u8>> {
    let context = || format!("cannot read {what} {path:?}");
    let file = match crate::stdin::is_named_by(path) {
        true => crate::stdin::open(),
        false => File::open(path),
    };
    let file = file.with_context(context)?;
    let is_known_to_fit = file.metadata().with_context(context)?.len() <= limit;
    let mut bytes = Vec::new();
    if is_known_to_fit {
        (file.take(limit + 1).read_to_end(&mut bytes)).with_context(context)?;
    }
    if !is_known_to_fit || bytes.len() as u64 > limit {
        bail!(
            "{what} {path:?} is larger than the limit of {}",
            format_size(limit)
        );
    }
    Ok(bytes)
}

/// A name may come from a checkpoint, so it must not choose a folder.
fn file_name_of(job_name: &str) -> String {
    job_name.replace(['/', '\0'], "_")
}

fn read_module(path: &Path) -> Result<Vec<u8>> {
    if path.is_dir() {
        bail!("{path:?} is a folder, not a module; to go on from a checkpoint, use `rove restore`");
    }
    read_file("the module", path, rove_checkpoint::limits::MODULE_BYTES)
}

/// The newest checkpoint that is intact. The user is told of each newer one.
pub fn tell_of_fallback(latest: &Latest) {
    for newer in &latest.passed_over {
        say(format_args!(
            "using checkpoint {}, since checkpoint {} cannot be restored: {}",
            latest.sequence, newer.sequence, newer.cause
        ));
    }
}
