//! The handle through which a job's part on this host is started, paused, saved and watched.

use crate::output::HeldOutput;
use crate::part::Part;
use crate::rank::Rank;
use crate::settings::check_cores;
use crate::{Draft, Error, Event, HostResources, Outcome, Preload, Progress};
use crate::{limits, load, profiling, supervisor};
use rove_checkpoint::{Committed, Directory, Manifest, Settings};
use rove_profile::Summary;
use rove_scheduler::Pause;
use rove_timing::{Trace, Tracer};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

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
    part: Arc<Part>,
    output: HeldOutput,
}

impl Job {
    /// Compiles a job, and leaves it paused before its first instruction.
    pub fn load(wasm: Vec<u8>, settings: Settings, host: HostResources) -> Result<Self, Error> {
        let cores = host.cores;
        Self::start(load::fresh(wasm, settings, host)?, cores)
    }

    /// Rebuilds a job from a checkpoint, and leaves it paused.
    pub fn restore(
        directory: &Directory,
        manifest: &Manifest,
        host: HostResources,
    ) -> Result<Self, Error> {
        let preload =
            Preload::examine(directory.read_module(manifest)?, host.code_cache.as_deref())?;
        Self::restore_onto(preload, directory, manifest, host)
    }

    /// Likewise, with what was made ready. The checkpoint's own copy of the module is not read.
    pub fn restore_onto(
        preload: Preload,
        directory: &Directory,
        manifest: &Manifest,
        host: HostResources,
    ) -> Result<Self, Error> {
        let cores = host.cores;
        Self::start(load::saved(preload, directory, manifest, host)?, cores)
    }

    fn start(part: Arc<Part>, cores: u32) -> Result<Self, Error> {
        let output = HeldOutput::default();
        let job = Self { part, output };
        supervisor::start(&job.part)?;
        job.part.set_cores(cores)?;
        Ok(job)
    }

    /// Returns at once. Threads go on when every part has been resumed.
    pub fn resume(&self) {
        let _transition = self.part.transition.lock();
        let services = &*self.part.services;
        services.links.resume(services);
    }

    /// Returns once every thread of every part stands still; false if the job has ended instead.
    /// It must be called on each part.
    pub fn pause(&self) -> bool {
        let _transition = self.part.transition.lock();
        let services = &self.part.services;
        let is_quiescent = services.links.pause(|| {
            let pause = services.scheduler.pause();
            if pause == Pause::Forced {
                services.events.warn(format!(
                    "the program put a checkpoint off for more than {} s, so it was taken regardless",
                    limits::DEFERRAL.as_secs()
                ));
            }
            pause != Pause::Ended
        });
        // The last rank's exit may have been in flight, and have ended the job just before the markers.
        is_quiescent && services.scheduler.is_paused()
    }

    /// Changes this host's cores, in the middle of whatever the job is doing.
    pub fn resize(&self, cores: u32) -> Result<(), Error> {
        let _transition = self.part.transition.lock();
        let Part { origin, ranks, .. } = &*self.part;
        check_cores(&origin.manifest.settings, origin.placed.len(), cores)?;
        ranks.iter().for_each(|rank| profiling::settle_stay(rank));
        self.part.set_cores(cores)?;
        for rank in ranks {
            rank.progress.lock().forget_speed();
        }
        Ok(())
    }

    /// The engine only counts running time. Whoever drives the job keeps it to its limit.
    pub fn end_at_time_limit(&self) {
        self.part.services.scheduler.end(Outcome::TimeLimit);
    }

    pub fn cancel(&self) {
        self.output.give_up();
        self.part.services.scheduler.end(Outcome::Cancelled);
        self.part.services.volume.disconnect();
    }

    /// The next event, or `None` after `timeout` or [`Job::interrupt`]. Once the job has ended, every
    /// call says so. Output that is kept back leaves here, so call it several times a second.
    pub fn wait(&self, timeout: Duration) -> Option<Event> {
        if let Some(_transition) = self.part.transition.try_lock() {
            self.output.show_overdue(&self.part);
        }
        match self.part.services.events.wait(timeout)? {
            Event::Ended(outcome) => {
                let shown = (self.output).show_last(&self.part, outcome, timeout);
                shown.map(Event::Ended)
            }
            event => Some(event),
        }
    }

    /// Ends a [`Job::wait`] on another thread, or else the next one.
    pub fn interrupt(&self) {
        self.part.services.events.interrupt();
    }

    /// Saves a paused part. Whatever the result, the job is as it was.
    pub fn checkpoint(&self, directory: &Directory) -> Result<(Manifest, Committed), Error> {
        Draft::begin(&self.part, directory).capture()?.commit()
    }

    /// Stores what it can while the job runs, or until `enough` says so, and returns when every
    /// part has done the same, or has paused. [`Job::pause`] must follow.
    pub fn copy_ahead<'a>(
        &'a self,
        directory: &'a Directory,
        enough: &dyn Fn() -> bool,
    ) -> Draft<'a> {
        Draft::begin(&self.part, directory).copy_ahead(enough)
    }

    pub fn status(&self) -> Status {
        let (part, services, change) = (&self.part, &self.part.services, self.part.change());
        let rank_status = |rank: &Arc<Rank>| {
            let ended = rank.has_exited();
            RankStatus {
                rank: rank.index,
                busy: rank.busy(),
                memory_bytes: u64::from(!ended) * rank.memory.size(),
                ended,
            }
        };
        let ranks: Vec<RankStatus> = part.ranks.iter().map(rank_status).collect();
        Status {
            running_time: services.scheduler.clock.now(),
            cores: services.scheduler.cores(),
            threads: services.scheduler.thread_count(),
            memory_bytes: ranks.iter().map(|rank| rank.memory_bytes).sum(),
            in_parallel_region: part.live_ranks().any(|it| it.openmp.in_parallel_region()),
            progress: part.ranks.iter().find_map(|it| it.progress.lock().read()),
            ranks,
            world_size: change.map_or(part.origin.manifest.settings.ranks, |change| change.from),
            changing_world: change.is_some(),
            waits_for_disk: services.disk_waits.are_under_way(),
        }
    }

    /// Where this part's ranks have spent their time, since the job began. It may be called at any
    /// time, and costs a running thread some microseconds.
    pub fn summary(&self) -> Summary {
        profiling::summarize(&self.part)
    }

    /// Keeps a timeline of about `most_events` at most. For a job that has not yet been resumed.
    pub fn record_trace(&self, most_events: u32) {
        let tracer = &self.part.services.survey.tracer;
        tracer.get_or_init(|| Arc::new(Tracer::new(most_events)));
    }

    /// Hands over the timeline of a job that has ended or stands still.
    pub fn take_trace(&self) -> Option<Trace> {
        let tracer = self.part.services.survey.tracer.get()?;
        profiling::collect_reports(&self.part);
        let ledgers = self.part.ranks.iter().map(|rank| &*rank.ledger);
        let program = self.part.origin.manifest.settings.name.clone();
        let now_ns = self.part.services.scheduler.clock.quick_ns();
        Some(tracer.take(program, ledgers, now_ns))
    }

    pub fn settings(&self) -> Settings {
        self.part.settings()
    }

    /// At the home: the files that the job has made or changed, relative to its work directory.
    pub fn changed_files(&self) -> Result<Vec<PathBuf>, Error> {
        let (origin, inputs) = (&self.part.origin, &self.part.origin.manifest.inputs);
        Ok(rove_checkpoint::changed_files(&origin.workdir, inputs)?)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.cancel();
        self.part.services.scheduler.await_workers();
    }
}
