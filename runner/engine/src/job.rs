//! The handle through which a job is started, paused, saved, resized and watched.

use crate::load::{self, Loaded};
use crate::rank::Rank;
use crate::scheduler::Pause;
use crate::{Error, Event, Outcome, Progress, limits, snapshot};
use parking_lot::Mutex;
use rove_checkpoint::{Committed, Digest, Directory, Inputs, Manifest, Settings};
use std::fs::File;
use std::io::Write;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

/// What the machine gives a job.
pub struct Host {
    /// It holds the inputs for a new job, and nothing for a restored one.
    pub workdir: PathBuf,
    pub cores: u32,
    pub code_cache: Option<PathBuf>,
    /// A restored job that began with [`Stdin::Bytes`] goes on with those instead.
    pub stdin: Stdin,
    pub stdout: Box<dyn Write + Send>,
    pub stderr: Box<dyn Write + Send>,
    /// Whether stdout and stderr look like terminals to a new job.
    pub terminal: [bool; 2],
}

pub enum Stdin {
    Empty,
    /// Kept in checkpoints.
    Bytes(Vec<u8>),
    /// A pipe or a terminal.
    Stream(OwnedFd),
}

#[derive(Clone, Debug)]
pub struct Status {
    pub running_time: Duration,
    pub cores: u32,
    /// Logical threads that are alive.
    pub threads: u32,
    pub memory_bytes: u64,
    pub in_parallel_region: bool,
    pub progress: Option<Progress>,
}

/// Dropping it cancels the job.
pub struct Job {
    rank: Arc<Rank>,
    origin: Origin,
    /// Held while the job is paused, saved, resumed or resized, which must not overlap.
    steering: Mutex<()>,
}

/// What every checkpoint of a job repeats.
pub(crate) struct Origin {
    pub settings: Settings,
    pub wasm: Vec<u8>,
    pub digest: Digest,
    pub stdin: Option<File>,
    pub workdir: PathBuf,
    pub inputs: Inputs,
}

/// Refuses settings that no host could run, such as a bad `OMP_SCHEDULE`.
pub fn check_settings(settings: &Settings) -> Result<(), Error> {
    load::environment(settings).map(drop)
}

impl Job {
    /// Compiles a job, and leaves it paused before its first instruction.
    pub fn load(wasm: Vec<u8>, settings: Settings, host: Host) -> Result<Self, Error> {
        let cores = check_cores(&settings, host.cores)?;
        Self::start(load::fresh(wasm, settings, host)?, cores)
    }

    /// Rebuilds a job from a checkpoint, and leaves it paused.
    pub fn restore(directory: &Directory, manifest: &Manifest, host: Host) -> Result<Self, Error> {
        let cores = check_cores(&manifest.settings, host.cores)?;
        Self::start(load::saved(directory, manifest, host)?, cores)
    }

    fn start(
        Loaded {
            rank,
            threads,
            origin,
        }: Loaded,
        cores: u32,
    ) -> Result<Self, Error> {
        let job = Self {
            rank: Arc::new(rank),
            origin,
            steering: Mutex::new(()),
        };
        let (rank, time_limit) = (Arc::clone(&job.rank), job.origin.settings.time_limit);
        std::thread::Builder::new()
            .name("supervisor".into())
            .spawn(move || rank.events.end(rank.scheduler.supervise(time_limit)))
            .map_err(Error::system("start the job's supervisor"))?;
        threads.admit_to(&job.rank)?;
        job.rank.set_cores(cores)?;
        Ok(job)
    }

    pub fn resume(&self) {
        let _steering = self.steering.lock();
        self.rank.scheduler.resume();
    }

    /// Returns once every thread stands still; false if the job has ended instead.
    pub fn pause(&self) -> bool {
        let _steering = self.steering.lock();
        let pause = self.rank.scheduler.pause();
        if pause == Pause::Forced {
            self.rank.events.warn(format!(
                "the program put a checkpoint off for more than {} s, so it was taken regardless",
                limits::DEFERRAL.as_secs()
            ));
        }
        pause != Pause::Ended
    }

    /// Saves a job that is paused, or that its time limit has ended. Whatever the result, the job
    /// is as it was.
    pub fn checkpoint(&self, directory: &Directory) -> Result<(Manifest, Committed), Error> {
        let _steering = self.steering.lock();
        if !self.rank.scheduler.is_paused() {
            return Err(Error::NotPaused);
        }
        let (origin, writer) = (&self.origin, directory.writer()?);
        let manifest = Manifest {
            ranks: vec![snapshot::save(&self.rank, &writer)?],
            settings: self.settings(),
            module_digest: origin.digest,
            module: writer.put_bytes(&origin.wasm)?,
            running_time: self.rank.scheduler.clock.now(),
            stdin: origin
                .stdin
                .as_ref()
                .map(|file| writer.put_file(file))
                .transpose()?,
            files: writer.put_tree(&origin.workdir)?,
            inputs: origin.inputs.clone(),
        };
        let committed = writer.commit(&manifest)?;
        Ok((manifest, committed))
    }

    /// Changes the number of cores, in the middle of whatever the job is doing.
    pub fn resize(&self, cores: u32) -> Result<(), Error> {
        let _steering = self.steering.lock();
        self.rank
            .set_cores(check_cores(&self.origin.settings, cores)?)
    }

    pub fn cancel(&self) {
        self.rank.scheduler.end(Outcome::Cancelled);
    }

    /// The next event, or `None` after `timeout` or [`Job::interrupt`]. Once the job has ended, every
    /// call says so.
    pub fn wait(&self, timeout: Duration) -> Option<Event> {
        self.rank.events.wait(timeout)
    }

    /// Ends a [`Job::wait`] on another thread, or else the next one.
    pub fn interrupt(&self) {
        self.rank.events.interrupt();
    }

    pub fn status(&self) -> Status {
        let rank = &self.rank;
        Status {
            running_time: rank.scheduler.clock.now(),
            cores: rank.scheduler.cores(),
            threads: rank.scheduler.thread_count(),
            memory_bytes: rank.memory.cells().len() as u64,
            in_parallel_region: rank.openmp.in_parallel_region(),
            progress: rank.progress.lock().read(),
        }
    }

    pub fn settings(&self) -> Settings {
        Settings {
            cores: self.rank.scheduler.cores(),
            ..self.origin.settings.clone()
        }
    }

    /// The files that the job has made or changed, relative to its work directory.
    pub fn changed_files(&self) -> Result<Vec<PathBuf>, Error> {
        Ok(rove_checkpoint::changed_files(
            &self.origin.workdir,
            &self.origin.inputs,
        )?)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.cancel();
        self.rank.scheduler.await_workers();
        self.rank.drop_threads();
    }
}

fn check_cores(settings: &Settings, cores: u32) -> Result<u32, Error> {
    if !(1..=limits::THREADS).contains(&cores) {
        return Err(Error::OutOfRange {
            what: "cores",
            asked: cores,
            most: limits::THREADS,
        });
    }
    if cores > settings.threads && !settings.elastic {
        return Err(Error::MoreCoresThanThreads {
            cores,
            threads: settings.threads,
        });
    }
    Ok(cores)
}
