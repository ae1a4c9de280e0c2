//! The handle through which a job's part on this host is started, paused, saved and watched.

use crate::output::HeldOutput;
use crate::part::Part;
use crate::rank::Rank;
use crate::settings::check_cores;
use crate::{Draft, Error, Event, HostResources, Outcome, Preload};
use crate::{limits, load, profiling, supervisor};
use rove_checkpoint::{Directory, Manifest, Output};
use rove_profile::Summary;
use rove_scheduler::Pause;
use rove_settings::Settings;
use rove_status::{Status, Usage};
use rove_timing::{Trace, Tracer};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

/// Dropping it cancels the job.
pub struct Job {
    part: Arc<Part>,
    output: HeldOutput,
    /// The core time for which each rank had worked before this part began.
    busy_before: Vec<Duration>,
}

impl Job {
    /// Compiles a job, and leaves it paused before its first instruction.
    pub fn load(wasm: Vec<u8>, settings: Settings, host: HostResources) -> Result<Self, Error> {
        let cores = host.cores;
        Self::start(load::fresh(wasm, settings, host)?, cores)
    }

    /// Rebuilds a job from a checkpoint, and leaves it paused. The module comes from `preload`.
    pub fn restore(
        preload: Preload,
        directory: &Directory,
        manifest: &Manifest,
        host: HostResources,
    ) -> Result<Self, Error> {
        let cores = host.cores;
        Self::start(load::restored(preload, directory, manifest, host)?, cores)
    }

    fn start(part: Arc<Part>, cores: u32) -> Result<Self, Error> {
        let output = HeldOutput::default();
        let busy_before = part.ranks.iter().map(|rank| rank.busy()).collect();
        let job = Self {
            part,
            output,
            busy_before,
        };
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
        let (part, ranks) = (&self.part, &self.part.ranks);
        check_cores(&part.manifest.settings, part.placed.len(), cores)?;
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

    /// Shows the output that a paused job keeps back, since it is about to end at its time limit.
    /// It keeps what the reader has not taken after `patience`.
    pub fn show_last_lines(&self, patience: Duration) {
        (self.output).show_last(&self.part, Outcome::TimeLimit, patience);
    }

    /// Ends a [`Job::wait`] on another thread, or else the next one.
    pub fn interrupt(&self) {
        self.part.services.events.interrupt();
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

    pub fn running_time(&self) -> Duration {
        self.part.services.scheduler.clock.now()
    }

    pub fn status(&self) -> Status {
        let (part, now) = (&self.part, self.running_time());
        let window = now.saturating_sub(part.manifest.running_time);
        let load = |(rank, before): (&Arc<Rank>, &Duration)| {
            let busy = rank.busy().saturating_sub(*before);
            (rank.id.0, busy.div_duration_f32(window))
        };
        let ranks = part.ranks.iter().zip(&self.busy_before);
        let measured = ranks.filter(|_| window >= limits::LEAST_LOAD_WINDOW);
        let memories = part.live_ranks().map(|it| it.memory.size());
        Status {
            cores: part.services.scheduler.cores(),
            usage: Usage {
                running_seconds: now.as_secs_f64(),
                memory_bytes: memories.sum(),
                in_parallel_region: part.live_ranks().any(|it| it.openmp.in_parallel_region()),
                progress: part.ranks.iter().find_map(|it| it.progress.lock().read()),
            },
            loads: measured.map(load).collect(),
            is_adapting: part.change().is_some(),
            waits_for_disk: part.services.events.waits_for_disk(),
            ..Status::default()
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
        let program = self.part.manifest.settings.name.clone();
        let now_ns = self.part.services.scheduler.clock.quick_ns();
        Some(tracer.take(program, ledgers, now_ns))
    }

    pub fn settings(&self) -> Settings {
        self.part.settings()
    }

    /// At the home: the files that the job has made or changed, relative to its work directory.
    pub fn changed_files(&self) -> Result<Vec<Output>, Error> {
        let (workdir, inputs) = (self.part.workdir.path()?, &self.part.manifest.inputs);
        let output = |path: PathBuf| Output {
            mode: self.part.services.volume.mode_of(&path),
            path,
        };
        let paths = rove_checkpoint::changed_files(workdir, inputs)?;
        Ok(paths.into_iter().map(output).collect())
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.cancel();
        self.part.services.scheduler.await_workers();
    }
}
