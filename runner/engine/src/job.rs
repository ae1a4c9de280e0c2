//! The handle through which a job's part on this host is started, paused, saved and watched.

use crate::lines::Lines;
use crate::load::{self, Loaded};
use crate::part::Part;
use crate::rank::Rank;
use crate::settings::check_cores;
use crate::{Error, Event, Group, Outcome, Preload, Progress, limits, profiling};
use parking_lot::Mutex;
use rove_checkpoint::{Directory, Manifest, Settings, WorldChange};
use rove_profile::Summary;
use rove_scheduler::Pause;
use rove_timing::{Trace, Tracer};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

/// A rank's stdout and stderr.
pub type Outputs = [Box<dyn Write + Send>; 2];

/// What the machine gives a job.
pub struct Host {
    /// It holds the inputs for a new job, and nothing for a restored one.
    pub workdir: PathBuf,
    pub cores: u32,
    pub code_cache: Option<PathBuf>,
    /// For rank 0. A restored job that began with [`Stdin::Bytes`] goes on with those instead.
    pub stdin: Stdin,
    /// Called once for each rank that runs here.
    pub outputs: Box<dyn FnMut(u32) -> io::Result<Outputs> + Send>,
    /// Whether stdout and stderr look like terminals to a new job.
    pub terminal: [bool; 2],
    /// `None` if every rank runs here.
    pub group: Option<Group>,
}

pub enum Stdin {
    Empty,
    /// Kept in checkpoints.
    Bytes(Vec<u8>),
    /// Likewise, but read in place and from its start, without moving its offset.
    File(File),
    /// A pipe or a terminal.
    Stream(OwnedFd),
}

/// Of this host's part.
#[derive(Clone, Debug)]
pub struct Status {
    pub running_time: Duration,
    pub cores: u32,
    /// Logical threads that are alive.
    pub threads: u32,
    pub memory_bytes: u64,
    pub in_parallel_region: bool,
    /// The lowest rank's that has reported any.
    pub progress: Option<Progress>,
    pub ranks: Vec<RankStatus>,
    /// The old size, until every rank here has adapted to the new one.
    pub world_size: u32,
    pub changing_world: bool,
    /// A rank here waits for room for its files or its output. The files may be on another host.
    pub waits_for_disk: bool,
}

#[derive(Clone, Debug)]
pub struct RankStatus {
    pub rank: u32,
    /// Core time spent working rather than waiting, since the rank began.
    pub busy: Duration,
    pub memory_bytes: u64,
    pub ended: bool,
}

/// Dropping it cancels the job.
pub struct Job {
    pub(crate) part: Arc<Part>,
    /// Those here that had not exited when the part began.
    pub(crate) ranks: Vec<Arc<Rank>>,
    pub(crate) origin: Origin,
    /// Held while the job is paused, saved, resumed or resized, which must not overlap.
    pub(crate) steering: Mutex<()>,
    lines: Lines,
}

/// What every checkpoint of a part repeats.
pub(crate) struct Origin {
    /// What the part began from.
    pub manifest: Manifest,
    pub placed: Vec<u32>,
    pub wasm: Vec<u8>,
    pub stdin: Option<File>,
    pub workdir: PathBuf,
}

impl Job {
    /// Compiles a job, and leaves it paused before its first instruction.
    pub fn load(wasm: Vec<u8>, settings: Settings, host: Host) -> Result<Self, Error> {
        let cores = host.check_cores(&settings, settings.ranks as usize)?;
        Self::start(load::fresh(wasm, settings, host)?, cores)
    }

    /// Rebuilds a job from a checkpoint, and leaves it paused.
    pub fn restore(directory: &Directory, manifest: &Manifest, host: Host) -> Result<Self, Error> {
        let preload =
            Preload::examine(directory.read_module(manifest)?, host.code_cache.as_deref())?;
        Self::restore_onto(preload, directory, manifest, host)
    }

    /// Likewise, with what was made ready. The checkpoint's own copy of the module is not read.
    pub fn restore_onto(
        preload: Preload,
        directory: &Directory,
        manifest: &Manifest,
        host: Host,
    ) -> Result<Self, Error> {
        let cores = host.check_cores(&manifest.settings, manifest.ranks.len())?;
        Self::start(load::saved(preload, directory, manifest, host)?, cores)
    }

    fn start(
        Loaded {
            part,
            ranks,
            origin,
        }: Loaded,
        cores: u32,
    ) -> Result<Self, Error> {
        let (ranks, threads): (Vec<_>, Vec<_>) = ranks.into_iter().unzip();
        let job = Self {
            part,
            ranks,
            origin,
            steering: Mutex::new(()),
            lines: Lines::default(),
        };
        job.part.start(job.origin.manifest.settings.time_limit)?;
        job.ranks
            .iter()
            .zip(threads)
            .try_for_each(|(rank, threads)| threads.admit_to(rank))?;
        job.part.set_cores(cores)?;
        Ok(job)
    }

    /// Returns at once. Threads go on when every part has been resumed.
    pub fn resume(&self) {
        let _steering = self.steering.lock();
        self.part.links.resume(&*self.part);
    }

    /// Returns once every thread of every part stands still; false if the job has ended instead.
    /// It must be called on each part.
    pub fn pause(&self) -> bool {
        let _steering = self.steering.lock();
        let is_quiescent = self.part.links.pause(|| {
            let pause = self.part.scheduler.pause();
            if pause == Pause::Forced {
                self.part.events.warn(format!(
                    "the program put a checkpoint off for more than {} s, so it was taken regardless",
                    limits::DEFERRAL.as_secs()
                ));
            }
            pause != Pause::Ended
        });
        // The last rank's exit may have been in flight, and have ended the job just before the markers.
        is_quiescent && self.part.scheduler.is_paused()
    }

    /// Changes this host's cores, in the middle of whatever the job is doing.
    pub fn resize(&self, cores: u32) -> Result<(), Error> {
        let _steering = self.steering.lock();
        let origin = &self.origin;
        self.ranks
            .iter()
            .for_each(|rank| profiling::settle_stay(rank));
        self.part.set_cores(check_cores(
            &origin.manifest.settings,
            origin.placed.len(),
            cores,
        )?)?;
        self.ranks
            .iter()
            .for_each(|rank| rank.progress.lock().forget_speed());
        Ok(())
    }

    pub fn cancel(&self) {
        self.lines.give_up();
        self.part.scheduler.end(Outcome::Cancelled);
        self.part.volume.disconnect();
    }

    /// The next event, or `None` after `timeout` or [`Job::interrupt`]. Once the job has ended, every
    /// call says so. Output that is kept back leaves here, so call it several times a second.
    pub fn wait(&self, timeout: Duration) -> Option<Event> {
        if let Some(_steering) = self.steering.try_lock() {
            self.lines.show_overdue(&self.part, &self.ranks);
        }
        match self.part.events.wait(timeout)? {
            Event::Ended(outcome) => {
                let shown = (self.lines).show_last(&self.part, &self.ranks, outcome, timeout);
                shown.map(Event::Ended)
            }
            event => Some(event),
        }
    }

    /// Ends a [`Job::wait`] on another thread, or else the next one.
    pub fn interrupt(&self) {
        self.part.events.interrupt();
    }

    fn live_ranks(&self) -> impl Iterator<Item = &Arc<Rank>> {
        self.ranks
            .iter()
            .filter(|rank| !rank.has_exited.load(SeqCst))
    }

    /// The change of the world's size, while some rank here has not adapted to it.
    pub(crate) fn change(&self) -> Option<WorldChange> {
        let is_adapting = |rank: &Arc<Rank>| {
            rank.index >= self.origin.manifest.settings.ranks
                || self.part.mpi.summary(rank.index).change.is_some()
        };
        self.origin
            .manifest
            .change
            .filter(|_| self.live_ranks().any(is_adapting))
    }

    pub fn status(&self) -> Status {
        let (scheduler, change) = (&self.part.scheduler, self.change());
        let rank_status = |rank: &Arc<Rank>| {
            let ended = rank.has_exited.load(SeqCst);
            let memory_bytes = if ended {
                0
            } else {
                rank.memory.cells().len() as u64
            };
            RankStatus {
                rank: rank.index,
                busy: rank.busy(),
                memory_bytes,
                ended,
            }
        };
        let ranks: Vec<RankStatus> = self.ranks.iter().map(rank_status).collect();
        Status {
            running_time: scheduler.clock.now(),
            cores: scheduler.cores(),
            threads: scheduler.thread_count(),
            memory_bytes: ranks.iter().map(|rank| rank.memory_bytes).sum(),
            in_parallel_region: self
                .live_ranks()
                .any(|rank| rank.openmp.in_parallel_region()),
            progress: self
                .ranks
                .iter()
                .find_map(|rank| rank.progress.lock().read()),
            ranks,
            world_size: change.map_or(self.origin.manifest.settings.ranks, |change| change.from),
            changing_world: change.is_some(),
            waits_for_disk: self.part.disk_waits.are_under_way(),
        }
    }

    /// Where this part's ranks have spent their time, since the job began. It may be called at any
    /// time, and costs a running thread some microseconds.
    pub fn summary(&self) -> Summary {
        profiling::summarize(&self.part, &self.ranks, &self.origin.manifest)
    }

    /// Keeps a timeline of about `most_events` at most. For a job that has not yet been resumed.
    pub fn record_trace(&self, most_events: u32) {
        let tracer = &self.part.survey.tracer;
        tracer.get_or_init(|| Arc::new(Tracer::new(most_events)));
    }

    /// Hands over the timeline of a job that has ended or stands still.
    pub fn take_trace(&self) -> Option<Trace> {
        let tracer = self.part.survey.tracer.get()?;
        self.part.collect_reports();
        let ledgers = self.ranks.iter().map(|rank| &*rank.ledger);
        let program = self.origin.manifest.settings.name.clone();
        let now_ns = self.part.scheduler.clock.quick_ns();
        Some(tracer.take(program, ledgers, now_ns))
    }

    pub fn settings(&self) -> Settings {
        Settings {
            cores: self.part.scheduler.cores(),
            ..self.origin.manifest.settings.clone()
        }
    }

    /// At the home: the files that the job has made or changed, relative to its work directory.
    pub fn changed_files(&self) -> Result<Vec<PathBuf>, Error> {
        Ok(rove_checkpoint::changed_files(
            &self.origin.workdir,
            &self.origin.manifest.inputs,
        )?)
    }
}

impl Host {
    fn check_cores(&self, settings: &Settings, all_ranks: usize) -> Result<u32, Error> {
        let part = self
            .group
            .as_ref()
            .and_then(|group| group.parts.get(group.me));
        check_cores(
            settings,
            part.map_or(all_ranks, |part| part.ranks.len()).max(1),
            self.cores,
        )
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.cancel();
        self.part.scheduler.await_workers();
        self.part.drop_threads();
    }
}
