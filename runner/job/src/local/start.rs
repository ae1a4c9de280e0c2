//! Loads a new job or a saved one, and sees it through. Both give the process's exit code.

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rove_checkpoint::{Directory, Manifest};
use rove_engine::{Job, Outcome, Preload};
use rove_settings::{BadSetting, Settings, check_duration, check_time_left};

use super::folder::Folder;
use super::signals::{INTERRUPT, Requests, STOP};
use super::streams::{stdin_as_stream, stdin_of_new_job};
use super::workspace::Workspace;
use super::{EXIT_FAILURE, EXIT_STOPPED, Options, read_module, tell_of_fallback, user};
use crate::limits::{CHECKPOINT_PERIOD, SIGNAL_POLL};

pub struct NewJob {
    pub module: PathBuf,
    pub settings: Settings,
    pub inputs: Vec<PathBuf>,
    pub stdin: Option<PathBuf>,
    pub checkpoints: Checkpoints,
}

#[derive(PartialEq)]
pub enum Checkpoints {
    None,
    /// In a folder that the run makes when it first saves, and removes when it succeeds.
    Own,
    In(PathBuf),
}

/// What a user may change of a saved job.
pub struct Changes {
    pub cores: Option<u32>,
    pub ranks: Option<u32>,
    pub every: Option<Duration>,
    pub time: Option<Duration>,
}

pub fn available_cores() -> u32 {
    std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32)
}

pub fn run(mut new: NewJob, options: Options) -> Result<u8> {
    if new.checkpoints != Checkpoints::None {
        new.settings.every.get_or_insert(CHECKPOINT_PERIOD);
    }
    rove_engine::check_settings(&new.settings)?;
    let sources = new.inputs.iter().chain(&new.stdin).chain([&new.module]);
    options.records.check(sources.collect())?;

    // These may be pipes that never end, so signals still have their usual effect.
    let wasm = read_module(&new.module)?;
    let stdin = stdin_of_new_job(new.stdin.as_deref())?;

    let (name, say) = (&new.settings.name, options.say);
    let requests = Requests::listen(say)?;
    let workspace = Workspace::new(name, &options)?;
    let refused = format!("cannot run {:?}", new.module);
    let folder = match &new.checkpoints {
        Checkpoints::None => None,
        Checkpoints::Own => Some(Folder::own(name, say)),
        Checkpoints::In(path) => {
            // A refused module should leave no folder behind.
            Preload::examine(wasm.clone(), options.code_cache.as_deref())
                .with_context(|| refused.clone())?;
            Some(Folder::claim(name, path, say)?)
        }
    };
    let host = workspace.host(new.settings.cores, stdin, &requests)?;
    let workdir = workspace.workdir().to_owned();
    let load = move || {
        rove_checkpoint::copy_inputs(&new.inputs, &workdir)?;
        Job::load(wasm, new.settings, host).context(refused)
    };
    // Whoever stops a job that has a folder expects a checkpoint, so loading must then finish.
    let is_cancelled = || match &folder {
        Some(folder) => !folder.is_named() && requests.take(INTERRUPT),
        None => requests.take(STOP | INTERRUPT),
    };
    let Some(job) = load_unless(is_cancelled, load)? else {
        say("the job was cancelled");
        return Ok(EXIT_FAILURE);
    };
    user::see_through(job, folder, requests, workspace, &options)
}

pub fn restore(path: &Path, changes: Changes, options: Options) -> Result<u8> {
    options.records.check(Vec::new())?;
    check_duration("every", changes.every)?;
    check_duration("time", changes.time)?;
    let say = options.say;
    let requests = Requests::listen(say)?;
    let failed = format!("cannot restore {path:?}");
    let directory = Directory::open(path)?;
    directory.lock()?;
    let (latest, preload) = Preload::latest(&directory, options.code_cache.as_deref())
        .with_context(|| failed.clone())?;
    tell_of_fallback(&latest, say);
    let mut manifest = latest.manifest;
    changes.apply(&mut manifest, preload.report().malleable)?;
    if let Err(refusal) = check_time_left(manifest.settings.time_limit, manifest.running_time) {
        say(&refusal.cause);
        return Ok(Outcome::TimeLimit.exit_code());
    }

    let name = manifest.settings.name.clone();
    let workspace = Workspace::new(&name, &options)?;
    let host = workspace.host(manifest.settings.cores, stdin_as_stream()?, &requests)?;
    let load = move || {
        let job = Job::restore(preload, &directory, &manifest, host).context(failed)?;
        Ok((job, directory))
    };
    let Some((job, directory)) = load_unless(|| requests.take(STOP | INTERRUPT), load)? else {
        say("stopped before the job went on; its checkpoint is unchanged");
        return Ok(EXIT_STOPPED);
    };
    let folder = Folder::named(&name, directory, say);
    user::see_through(job, Some(folder), requests, workspace, &options)
}

impl Changes {
    fn apply(&self, manifest: &mut Manifest, is_malleable: bool) -> Result<(), BadSetting> {
        let before = manifest.settings.shape();
        manifest.ask_for_ranks(self.ranks, is_malleable)?;
        let settings = &mut manifest.settings;
        // A job that had a core for every thread keeps that, as far as this machine has them.
        if before.cores == before.ranks.saturating_mul(before.threads) {
            settings.cores = settings.ranks.saturating_mul(before.threads);
        }
        let most = available_cores().min(settings.shape().usable_cores());
        settings.cores = self.cores.unwrap_or(settings.cores.min(most).max(1));
        settings.every = (self.every.or(settings.every)).or(Some(CHECKPOINT_PERIOD));
        settings.time_limit = self.time.or(settings.time_limit);
        settings.shape().check_cores()
    }
}

/// Runs `load`, which may compile for minutes, but gives up on it as soon as it is unwanted.
fn load_unless<T: Send + 'static>(
    is_unwanted: impl Fn() -> bool,
    load: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<Option<T>> {
    let (sender, receiver) = mpsc::channel();
    let loader = std::thread::Builder::new().name("load".into());
    (loader.stack_size(8 << 20)).spawn(move || sender.send(load()))?;
    while !is_unwanted() {
        match receiver.recv_timeout(SIGNAL_POLL) {
            Ok(loaded) => return loaded.map(Some),
            Err(mpsc::RecvTimeoutError::Timeout) => {}
            Err(mpsc::RecvTimeoutError::Disconnected) => bail!("loading failed"),
        }
    }
    Ok(None)
}
