//! Jobs that run on this machine without a grid: what `rove run`, `rove restore` and `./app` do.

mod direct;
mod folder;
mod records;
mod signals;
mod start;
pub mod stdin;
mod streams;
mod user;
mod workdir;
mod workspace;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
pub use direct::run_directly;
pub use records::Records;
use rove_checkpoint::Latest;
use rove_units::format_size;
pub use start::{Changes, Checkpoints, NewJob, available_cores, restore, run};

/// Stopped with a checkpoint: `EX_TEMPFAIL`, which asks to be tried again.
const EXIT_STOPPED: u8 = 75;
/// Rove's own failure, a refused module or a cancelled job.
pub const EXIT_FAILURE: u8 = 125;

/// Tells the user something.
pub type Say = fn(&str);

/// What a new job and a restored one both take.
pub struct Options {
    /// Where the job's files go when it ends, if not to `NAME.out`.
    pub output: Option<PathBuf>,
    pub stop_after: Option<Duration>,
    pub records: Records,
    pub code_cache: Option<PathBuf>,
    pub say: Say,
}

fn read_file(what: &str, path: &Path, limit: u64) -> Result<Vec<u8>> {
    let context = || format!("cannot read {what} {path:?}");
    let file = match stdin::is_named_by(path) {
        true => stdin::open(),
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

/// Without its launcher, if it has one.
pub fn read_module(path: &Path) -> Result<Vec<u8>> {
    if path.is_dir() {
        bail!("{path:?} is a folder, not a module; to go on from a checkpoint, use `rove restore`");
    }
    let mut file = read_file("the module", path, rove_checkpoint::limits::MODULE_BYTES)?;
    file.drain(..rove_abi::launcher::length(&file));
    Ok(file)
}

/// Names each checkpoint that is newer than the one in use, and says why it was passed over.
pub fn tell_of_fallback(latest: &Latest, say: Say) {
    for newer in &latest.passed_over {
        say(&format!(
            "using checkpoint {}, since checkpoint {} cannot be restored: {}",
            latest.sequence, newer.sequence, newer.cause
        ));
    }
}
