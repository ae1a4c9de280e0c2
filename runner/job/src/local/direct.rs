//! A job that runs as a native program does: among the caller's files, and never saved.
//!
//! No signal is caught, so each has its usual effect on the process.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use rove_checkpoint::Directory;
use rove_engine::{Error, HostResources, Job, Outcome, Stdin, Workdir};
use rove_settings::Settings;
use rustix::process::{DumpableBehavior, set_dumpable_behavior};

use super::{Say, read_module, streams};
use crate::{Command, End, Owner, Report, Saving, Supervisor};

/// Gives the exit code, unless the job traps: then the process aborts, as a native one would.
pub fn run_directly(
    module: &Path,
    settings: Settings,
    code_cache: Option<PathBuf>,
    say: Say,
) -> Result<u8> {
    let host = HostResources {
        workdir: Workdir::Callers,
        cores: settings.cores,
        code_cache,
        stdin: Stdin::Empty,
        terminal: [io::stdout().is_terminal(), io::stderr().is_terminal()],
        outputs: Box::new(streams::outputs(&Arc::default())?),
        group: None,
    };
    let job = Job::load(read_module(module)?, settings, host)
        .map_err(|error| match error {
            Error::NeedsWorkdir => anyhow!("{error}: use `rove run`"),
            error => error.into(),
        })
        .with_context(|| format!("cannot run {module:?}"))?;
    let mut caller = Caller {
        next: Some(Command::Run),
        say,
    };
    let End::Finished(outcome) = Supervisor::new(&job, &mut caller, Saving::Never, None).run()?
    else {
        unreachable!("only a job that is saved is stopped");
    };
    if !matches!(outcome, Outcome::Exited(_)) {
        say(&outcome.to_string());
    }
    if let Outcome::Trapped(_) = outcome {
        // A core file would show Rove, and not the program.
        set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        std::process::abort();
    }
    Ok(outcome.exit_code())
}

struct Caller {
    next: Option<Command>,
    say: Say,
}

impl Owner for Caller {
    fn command(&mut self, _patience: Duration) -> Option<Command> {
        self.next.take()
    }

    fn hear(&mut self, report: Report) -> Result<()> {
        if let Report::Warning(warning) = report {
            (self.say)(&warning);
        }
        Ok(())
    }

    fn directory(&mut self) -> Result<Arc<Directory>, Error> {
        unreachable!("no save is commanded")
    }
}
