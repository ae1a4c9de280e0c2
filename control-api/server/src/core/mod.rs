//! Every decision of the server. It does no I/O and reads no clock: its owner feeds it, calls
//! [`Core::settle`], and carries out the [`Effects`] before anyone is answered.
//!
//! [`Hosts`], [`Jobs`] and [`Pacing`] own the state, and [`Core`] only routes each input to them. The
//! rules are functions whose signatures say what they can change: one job if they take a [`JobMut`],
//! and nothing if they take a [`GridView`].

mod attempts;
mod ending;
mod failures;
mod grid;
mod halting;
mod hosts;
mod index;
mod job;
mod jobs;
mod limits;
mod migration;
mod placing;
mod planning;
mod preview;
mod record;
mod recovering;
mod requests;
mod resizing;
mod routing;
mod run;
mod setbacks;
mod snapshot;
mod stored;
mod term;
#[cfg(test)]
mod tests;
mod view;

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use rove_checkpoint::Digest;
use rove_planner::Scaling;
use rove_protocol::link::{Commit, Finish, Hello, Notice, Report, ToAgent, ToServer};
use rove_protocol::rest::{self, Demand, EventKind, Offer, Preview, RequestKind, Stream};
use rove_protocol::{Attempt, Code, JobId, Problem};
use serde::{Deserialize, Serialize};

use grid::GridView;
use hosts::Hosts;
pub use hosts::{LinkId, Outbox};
pub use job::Job;
use jobs::JobMut;
pub use jobs::{Jobs, Writes};
use planning::Pacing;
pub use record::{Beginning, Checkpoint, Idempotency, JobRecord, Phase, SavedRank, Submission};
pub use recovering::Findings;
pub use requests::Request;
use run::Activity;
pub use run::{Part, Run};
use snapshot::Survey;
use term::Term;

/// What must outlive the server besides its jobs. The database holds this as JSON.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    /// The highest id that has been given out, if no job has it any more.
    pub last_removed: u64,
    /// The hosts that users have drained.
    pub drained: BTreeSet<String>,
}

#[derive(Debug)]
pub struct Effects {
    pub writes: Writes,
    /// To store in the same transaction, in place of the last.
    pub ledger: Option<Ledger>,
    /// To send once that is stored.
    pub outbox: Outbox,
    /// The planner has made a pass.
    pub planned: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Clock {
    /// How long the server has been able to listen. Leases and deadlines count in this.
    elapsed: Duration,
    /// For the record, and for reservations, which run out whatever the server does.
    now: Timestamp,
}

pub struct Core {
    clock: Clock,
    hosts: Hosts,
    jobs: Jobs,
    pacing: Pacing,
}

impl Core {
    pub fn new(records: Vec<JobRecord>, ledger: Ledger, lease: Duration, now: Timestamp) -> Self {
        let (elapsed, mut jobs) = (Duration::ZERO, Jobs::new(ledger.last_removed));
        let clock = Clock { elapsed, now };
        records.into_iter().for_each(|it| jobs.insert(it, clock));
        Self {
            clock,
            hosts: Hosts::new(ledger.drained, lease),
            jobs,
            pacing: Pacing::default(),
        }
    }

    fn grid(&self) -> GridView<'_> {
        let (jobs, hosts, clock) = (&self.jobs, &self.hosts, self.clock);
        GridView { jobs, hosts, clock }
    }

    fn edit(&mut self, id: JobId) -> JobMut<'_> {
        self.jobs.edit(id, &self.hosts, self.clock)
    }

    fn edit_each(&mut self, ids: Vec<JobId>, change: impl Fn(&mut JobMut)) {
        ids.into_iter().for_each(|id| change(&mut self.edit(id)));
    }

    fn edit_on_host(&mut self, host: &str, change: impl Fn(&mut JobMut)) {
        self.edit_each(self.jobs.index().on_host(host).collect(), change);
    }

    /// The job, unless the attempt is fenced.
    fn edit_as(&mut self, id: JobId, attempt: Attempt) -> Result<JobMut<'_>, Problem> {
        self.jobs.writer(id, attempt)?;
        Ok(self.edit(id))
    }

    // The owner's loop.

    pub fn advance(&mut self, elapsed: Duration, now: Timestamp) {
        self.clock.elapsed += elapsed;
        self.clock.now = now;
    }

    /// Acts on the leases and deadlines that have run out.
    pub fn expire(&mut self) {
        if self.hosts.expire_leases(self.clock) {
            let index = self.jobs.index();
            let lost = index.hosts().filter(|host| self.hosts.is_lost(host));
            let hit: BTreeSet<JobId> = lost.flat_map(|host| index.on_host(host)).collect();
            self.edit_each(hit.into_iter().collect(), failures::hosts_lost);
        }
        self.hosts.advance_terms(self.clock);
        let due = (self.jobs.timed()).filter(|job| job.live.deadline <= Some(self.clock.elapsed));
        self.edit_each(due.map(|job| job.id).collect(), failures::time_out);
    }

    /// Places what can be placed, and hands over all that has to be done.
    pub fn settle(&mut self) -> Effects {
        self.collect_causes_to_plan();
        let planned = self.pacing.is_due(self.clock);
        if planned {
            self.plan();
        }
        for host in self.jobs.index_mut().take_hosts_with_new_orders() {
            (self.hosts).send_orders(&host, self.jobs.index().orders_for(&host));
        }
        let (last_removed, is_changed) = self.jobs.take_last_removed();
        let ledger = (is_changed | self.hosts.take_drained_change()).then(|| Ledger {
            last_removed,
            drained: self.hosts.drained().clone(),
        });
        Effects {
            writes: self.jobs.take_writes(),
            ledger,
            outbox: self.hosts.take_outbox(),
            planned,
        }
    }

    fn collect_causes_to_plan(&mut self) {
        if self.jobs.index_mut().take_cause_to_plan() | self.hosts.take_cause_to_plan() {
            self.pacing.note_cause();
        }
    }

    fn plan(&mut self) {
        let bytes = |job: &Job| (job.size_bytes() / job.parts().count().max(1) as u64) as f64;
        (self.hosts).set_margins(|host| self.jobs.on_host(host).map(bytes).sum());
        self.hosts.advance_terms(self.clock);
        let closed = (self.hosts.iter())
            .filter_map(|host| Some((host.hello.name.clone(), self.hosts.closure(host)?)));
        for (host, closure) in closed.collect::<Vec<_>>() {
            self.edit_on_host(&host, |job| planning::prepare_to_leave(job, &host, closure));
        }
        // The pass answers these too.
        self.collect_causes_to_plan();
        let survey = Survey::new(self.grid(), None);
        let plan = rove_planner::plan(&survey.snapshot(self.jobs.active()));
        let next_change = survey.next_change();
        planning::carry_out(&mut self.jobs, &self.hosts, self.clock, plan);
        (self.hosts).release_leavers(|host| self.jobs.on_host(host).next().is_none());
        let size = self.jobs.index().active().len() + self.hosts.iter().len();
        self.pacing.note_pass(self.clock, next_change, size as u32);
    }

    // Queries.

    pub fn lease(&self) -> Duration {
        self.hosts.lease()
    }

    pub fn jobs(&self) -> &Jobs {
        &self.jobs
    }

    pub fn job(&self, id: JobId) -> Result<&Job, Problem> {
        self.jobs.get(id)
    }

    pub fn view(&self, job: &Job) -> rest::Job {
        view::job(job, &self.hosts, self.clock)
    }

    /// By name.
    pub fn hosts(&self) -> Vec<rest::Host> {
        let hosts = self.hosts.iter();
        hosts.map(|host| view::host(self.grid(), host)).collect()
    }

    pub fn host(&self, name: &str) -> Result<rest::Host, Problem> {
        let host = self.hosts.get(name);
        let host = host.map_err(|detail| Code::NoSuchHost.because(detail))?;
        Ok(view::host(self.grid(), host))
    }

    pub fn demand(&self, offer: &Offer) -> Result<Demand, Problem> {
        snapshot::demand(self.grid(), offer)
    }

    /// Changes nothing, and refuses what the request itself would.
    pub fn dry_run(&self, id: JobId, request: Request) -> Result<Preview, Problem> {
        preview::dry_run(self.grid(), self.job(id)?, request)
    }

    // What users ask.

    /// Takes a valid spec. Gives the job's id, or that of an array's first job.
    pub fn submit(&mut self, submission: Submission) -> JobId {
        let records = requests::records(self.jobs.next_id(), submission, self.clock.now);
        let first = records[0].id;
        for record in records {
            self.add(record).emit(EventKind::Submitted, "submitted");
        }
        first
    }

    fn add(&mut self, record: JobRecord) -> JobMut<'_> {
        let id = record.id;
        self.jobs.insert(record, self.clock);
        self.edit(id)
    }

    /// Gives the offset of the request's event.
    pub fn request(&mut self, id: JobId, request: Request) -> Result<u64, Problem> {
        let (grid, job) = (self.grid(), self.job(id)?);
        match request {
            Request::Cancel => requests::cancel(&mut self.edit(id)),
            Request::Checkpoint => requests::checkpoint(&mut self.edit(id)),
            Request::Suspend => requests::suspend(&mut self.edit(id)),
            Request::Resume(wishes) => requests::resume(&mut self.edit(id), wishes),
            Request::Migrate { to } => {
                let route = routing::to_hosts(grid, job, to)?;
                Ok(requests::migrate(&mut self.edit(id), route))
            }
            Request::Resize { cores } => {
                let shares = routing::to_cores(grid, job, cores)?;
                Ok(resizing::resize(&mut self.edit(id), cores, shares))
            }
            Request::Adapt { ranks, cores } => {
                let shares = routing::to_ranks(grid, job, ranks, cores)?;
                Ok(resizing::adapt(&mut self.edit(id), ranks, cores, shares))
            }
        }
    }

    /// Forgets a job that has ended.
    pub fn remove(&mut self, id: JobId) -> Result<(), Problem> {
        requests::check(self.job(id)?, RequestKind::Remove)?;
        self.jobs.remove(id);
        Ok(())
    }

    /// Has the host's jobs leave it, and keeps others off it until [`Self::undrain`].
    pub fn drain(&mut self, name: &str) -> Result<(), Problem> {
        self.host(name)?;
        self.hosts.set_drained(name, true);
        Ok(())
    }

    /// Also takes a drained host that has not connected since the server started.
    pub fn undrain(&mut self, name: &str) -> Result<(), Problem> {
        if !self.hosts.drained().contains(name) {
            return self.host(name).map(drop);
        }
        self.hosts.set_drained(name, false);
        Ok(())
    }

    // What agents say.

    /// Admits an agent, or gives the message that turns it away.
    pub fn connect(&mut self, link: LinkId, hello: Hello) -> Result<(), ToAgent> {
        let (name, instance) = (hello.name.clone(), hello.instance.clone());
        self.hosts.connect(link, hello, self.clock)?;
        self.end_back_offs();
        self.edit_on_host(&name, |job| failures::host_is_back(job, &name, &instance));
        self.jobs.index_mut().resend_orders(name);
        Ok(())
    }

    /// A host has come or is well again, and may do better than those that have failed.
    fn end_back_offs(&mut self) {
        let waiting = self.jobs.timed().filter(|job| job.backs_off());
        self.edit_each(waiting.map(|job| job.id).collect(), failures::try_again);
    }

    /// The host keeps its jobs until its lease ends.
    pub fn disconnect(&mut self, name: &str, link: LinkId) {
        self.hosts.disconnect(name, link);
    }

    /// The host can store nothing more, so its jobs need not wait out its lease.
    pub fn cut_off(&mut self, name: &str, link: LinkId) {
        self.dismiss(name, link, false);
    }

    fn dismiss(&mut self, name: &str, link: LinkId, said_goodbye: bool) {
        if self.hosts.dismiss(name, link, said_goodbye) {
            self.edit_on_host(name, |job| failures::agent_is_gone(job, name, None));
        }
    }

    /// Takes what an agent says after its first message.
    pub fn receive(&mut self, name: &str, link: LinkId, message: ToServer) {
        match message {
            ToServer::Hello(_) => {}
            ToServer::Reports(reports) => self.hear(name, link, reports),
            ToServer::Health(fault) => {
                let is_well = fault.is_none();
                if self.hosts.set_fault(name, link, fault) && is_well {
                    self.end_back_offs();
                }
            }
            ToServer::Leaving { time_left } => {
                (self.hosts).begin_leaving(name, link, Term::leaving(self.clock.now, time_left));
            }
            ToServer::Answering(listener) => self.hosts.set_listener(name, link, listener),
            ToServer::Measured(measured) => self.hosts.set_measured(name, link, measured),
            ToServer::Goodbye => self.dismiss(name, link, true),
        }
    }

    fn hear(&mut self, name: &str, link: LinkId, reports: Vec<Report>) {
        if self.hosts.renew_lease(name, link, self.clock) {
            for report in reports {
                attempts::hear(&mut self.jobs, &self.hosts, self.clock, name, report);
            }
            if (self.grid().capacity_of(name)).is_some_and(|host| host.excess_memory > 0) {
                self.pacing.note_cause();
            }
        }
    }

    // What attempts ask.

    /// Accepts a checkpoint of all parts, whose chunks, manifest and output are stored.
    pub fn commit(
        &mut self,
        (id, attempt): (JobId, Attempt),
        commit: &Commit,
        manifest: Digest,
        ranks: Vec<SavedRank>,
    ) -> Result<(), Problem> {
        attempts::commit(&mut self.edit_as(id, attempt)?, commit, manifest, ranks)
    }

    pub fn notice(&mut self, id: JobId, attempt: Attempt, notice: Notice) -> Result<(), Problem> {
        attempts::notice(&mut self.edit_as(id, attempt)?, notice);
        Ok(())
    }

    /// Accepts a part's one result.
    pub fn finish(&mut self, by: (JobId, Attempt), part: usize, it: Finish) -> Result<(), Problem> {
        ending::finish(&mut self.edit_as(by.0, by.1)?, part, it)
    }

    /// The checkpoint from which an attempt was to start is damaged. A migration's target is fenced,
    /// so it just fails, and its source goes on.
    pub fn fall_back(&mut self, id: JobId, attempt: Attempt, cause: &str) -> Result<(), Problem> {
        failures::fall_back(&mut self.edit_as(id, attempt)?, cause);
        Ok(())
    }

    /// A chunk has come from an attempt of a known job, or gone to it.
    pub fn note_transfer(&mut self, id: JobId, attempt: Attempt) {
        attempts::note_transfer(&mut self.edit(id), attempt);
    }

    /// One of a known job's logs has this length now.
    pub fn enforce_log_limit(&mut self, id: JobId, stream: Stream, length: u64, limit: u64) {
        halting::enforce_log_limit(&mut self.edit(id), stream, length, limit);
    }

    /// Tells the planner a known job's predicted speedup over one core, by cores.
    pub fn set_scaling(&mut self, id: JobId, speedups: Vec<(u32, f64)>) {
        planning::set_scaling(&mut self.edit(id), Scaling::new(speedups));
    }

    // What the store has found.

    pub fn set_stored_bytes(&mut self, id: JobId, bytes: u64) {
        self.jobs.set_stored_bytes(id, bytes);
    }

    /// No new job gets this id, or a lower one.
    pub fn retire_ids_through(&mut self, id: JobId) {
        self.jobs.retire_ids_through(id);
    }

    /// Has the store's blobs of a job removed, though the core does not know it.
    pub fn remove_unknown(&mut self, id: JobId) {
        self.jobs.remove(id);
    }

    /// Takes a job that was set aside. No agent has had orders for it since.
    pub fn reinstate(&mut self, record: JobRecord) {
        recovering::reinstate(&mut self.add(record));
    }

    pub fn reinstate_unrecorded(&mut self, id: JobId, submission: Submission) {
        let job = &mut self.add(JobRecord::new(id, submission, self.clock.now));
        job.emit(EventKind::Submitted, "submitted");
        ending::fail(job, "its record was lost, so it is not known how it ended");
    }

    /// True if the findings have changed the job.
    pub fn catch_up(&mut self, id: JobId, findings: Findings) -> bool {
        recovering::catch_up(&mut self.edit(id), findings)
    }
}
