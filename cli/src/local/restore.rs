use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rove_checkpoint::{Directory, Manifest, Settings};
use rove_engine::{Job, ModuleReport, Outcome, Preload};
use rove_protocol::Shape;
use rove_protocol::limits::{MAX_CORES, MAX_RANKS};
use rove_units::parse_duration;

use super::folder::Folder;
use super::signals::Requests;
use super::streams::stdin_as_stream;
use super::supervisor::{EXIT_STOPPED, Supervisor, load_unless};
use super::workspace::{Workspace, code_cache};
use super::{SharedFlags, available_cores, limits, say, tell_of_fallback};
use crate::Usage;

#[derive(clap::Args)]
pub struct RestoreArgs {
    /// A checkpoint folder; later checkpoints go there too
    dir: PathBuf,
    /// Cores for the job [default: what it last had, at most this machine's]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=MAX_CORES.into()))]
    cores: Option<u32>,
    /// Change the number of ranks of a program that uses Elastic MPI [default: as before]
    #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=MAX_RANKS.into()))]
    ranks: Option<u32>,
    /// Take periodic checkpoints [default: as before]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    every: Option<Duration>,
    /// A new limit on the job's whole running time [default: as before]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    time: Option<Duration>,
    #[command(flatten)]
    shared: SharedFlags,
}

impl RestoreArgs {
    pub fn run(self) -> Result<ExitCode> {
        self.shared.records.check(&[])?;
        for (flag, value) in [("--every", self.every), ("--time", self.time)] {
            if value == Some(Duration::ZERO) {
                bail!(Usage(format!(
                    "{flag} must be longer than zero, such as 30s"
                )));
            }
        }
        let requests = Requests::listen()?;
        let failed = format!("cannot restore {:?}", self.dir);
        let directory = Directory::open(&self.dir)?;
        directory.lock()?;
        let (latest, preload) =
            Preload::latest(&directory, code_cache().as_deref()).with_context(|| failed.clone())?;
        tell_of_fallback(&latest);
        let mut manifest = latest.manifest;
        if let Some(ranks) = self.ranks.filter(|&ranks| ranks != manifest.settings.ranks) {
            resize_world(&mut manifest, preload.report(), ranks)?;
        }
        self.adjust(&mut manifest.settings)?;
        let (limit, ran) = (manifest.settings.time_limit, manifest.running_time);
        if let Err(refusal) = rove_settings::check_time_left(limit, ran) {
            say(refusal);
            return Ok(Outcome::TimeLimit.exit_code().into());
        }

        let name = manifest.settings.name.clone();
        let workspace = Workspace::new(&name, self.shared.output)?;
        let host = workspace.host(manifest.settings.cores, stdin_as_stream()?, &requests)?;
        let load = move || {
            let job = Job::restore_onto(preload, &directory, &manifest, host).context(failed)?;
            Ok((job, directory))
        };
        let Some((job, directory)) = load_unless(|| requests.take_either(), load)? else {
            say("stopped before the job went on; its checkpoint is unchanged");
            return Ok(EXIT_STOPPED.into());
        };
        let folder = Folder::named(&name, directory);
        Supervisor::new(job, Some(folder), requests, self.shared.stop_after)
            .run(workspace, &self.shared.records)
    }

    fn adjust(&self, settings: &mut Settings) -> Result<(), Usage> {
        let mut shape = Shape {
            ranks: settings.ranks,
            cores: settings.cores,
            threads: settings.threads,
            elastic: settings.elastic,
        };
        let most = available_cores().min(shape.usable_cores());
        shape.cores = self.cores.unwrap_or(shape.cores.min(most).max(1));
        settings.cores = shape.cores;
        settings.every = (self.every.or(settings.every)).or(Some(limits::CHECKPOINT_PERIOD));
        settings.time_limit = self.time.or(settings.time_limit);
        shape
            .check_cores()
            .map_err(|error| Usage(error.to_string()))
    }
}

fn resize_world(manifest: &mut Manifest, module: &ModuleReport, ranks: u32) -> Result<(), Usage> {
    let before = manifest.settings.clone();
    if !module.malleable {
        return Err(Usage(format!(
            "the program does not use Elastic MPI (MPI_Init_adapt), so its number of ranks \
             stays {}; --cores changes what they run on",
            before.ranks
        )));
    }
    (manifest.resize_world(ranks)).map_err(|error| Usage(error.to_string()))?;
    // A job that had a core for every thread keeps that, as far as this machine has them.
    if before.cores == before.ranks.saturating_mul(before.threads) {
        manifest.settings.cores = ranks.saturating_mul(before.threads);
    }
    Ok(())
}
