//! The one task that owns the core. Others send it closures, and are answered only when what the
//! closure changed is stored.
//!
//! It waits for no disk and no network. While one batch of changes is written it gathers the next,
//! so a thousand calls at once cost a few transactions.

mod batch;
mod handle;
mod writer;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use rove_protocol::link::ToAgent;
use rove_protocol::{JobId, rest};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;
use tokio::time::{MissedTickBehavior, timeout};

use self::batch::Batch;
use self::handle::Call;
pub use self::handle::Handle;
use self::writer::Writer;
use crate::core::{Core, Job, LinkId};
use crate::database::{Changes, Database};
use crate::exclusion::Superseded;
use crate::limits::STOP_TIMEOUT;
use crate::store::Store;

const TICK: Duration = Duration::from_millis(50);
/// A longer gap means that the server itself stood still, which must cost no agent its lease.
const LONGEST_STEP: Duration = Duration::from_millis(100);
const QUEUE_LENGTH: usize = 1024;

pub struct Owned {
    pub core: Core,
    pub store: Arc<Store>,
    /// Dropping a sender hangs up on its agent.
    pub links: HashMap<LinkId, mpsc::UnboundedSender<ToAgent>>,
    followers: HashMap<JobId, watch::Sender<()>>,
}

impl Owned {
    /// A job as users see it.
    pub fn view(&self, job: &Job) -> rest::Job {
        self.store.explain(job, self.core.view(job))
    }

    /// Changes whenever the job has a new event or new output.
    pub fn follow(&mut self, id: JobId) -> watch::Receiver<()> {
        self.followers.entry(id).or_default().subscribe()
    }

    pub fn wake_followers(&self, id: JobId) {
        if let Some(followers) = self.followers.get(&id) {
            followers.send_replace(());
        }
    }
}

pub struct Owner {
    owned: Owned,
    database: Database,
    calls: mpsc::Receiver<Call>,
    outage: watch::Sender<Option<String>>,
    /// With the time when that began.
    writing: Option<(Batch, Instant)>,
    next: Batch,
}

impl Owner {
    pub fn new(core: Core, store: Arc<Store>, database: Database) -> (Self, Handle) {
        let (sender, calls) = mpsc::channel(QUEUE_LENGTH);
        let outage = watch::Sender::default();
        let handle = Handle {
            calls: sender,
            outage: outage.subscribe(),
        };
        let owner = Self {
            owned: Owned {
                core,
                store,
                links: HashMap::new(),
                followers: HashMap::new(),
            },
            database,
            calls,
            outage,
            writing: None,
            next: Batch::default(),
        };
        (owner, handle)
    }

    /// Serves until `stop`, or until another server takes over. Planning can take long, so give it
    /// a thread of its own.
    pub async fn run(
        mut self,
        stop: impl Future<Output = ()>,
        mut janitor: JoinHandle<Superseded>,
    ) -> Result<()> {
        let ((to_write, batches), (has_stored, mut stored)) = (mpsc::channel(1), mpsc::channel(1));
        let writer = Writer {
            database: self.database.clone(),
            store: self.owned.store.clone(),
            outage: self.outage.clone(),
        };
        let mut writer = tokio::spawn(writer.run(batches, has_stored));
        let mut stop = std::pin::pin!(stop);
        let mut ticks = tokio::time::interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut last_step, mut calls) = (Instant::now(), Vec::new());
        loop {
            let mut is_tick = false;
            tokio::select! {
                () = &mut stop => break,
                failed = &mut writer => return failed?,
                superseded = &mut janitor => return Err(superseded?.into()),
                Some(()) = stored.recv() => self.finish_write(),
                _ = self.calls.recv_many(&mut calls, QUEUE_LENGTH) => {}
                _ = ticks.tick() => is_tick = true,
            }
            self.advance(std::mem::replace(&mut last_step, Instant::now()).elapsed());
            if is_tick {
                self.owned.core.expire();
                self.owned.followers.retain(|_, it| !it.is_closed());
            }
            self.serve(calls.drain(..));
            self.begin_write(&to_write)?;
        }
        janitor.abort();
        let store = self.owned.store.clone();
        let last_writes = async {
            while self.writing.is_some() && stored.recv().await.is_some() {
                self.finish_write();
                self.begin_write(&to_write)?;
            }
            writer.abort();
            self.database.close().await;
            anyhow::Ok(())
        };
        let all = async { tokio::join!(last_writes, store.logs.ship()) };
        if !matches!(timeout(STOP_TIMEOUT, all).await, Ok((Ok(()), Ok(())))) {
            tracing::warn!("the latest changes or output are not stored; none of it was confirmed");
        }
        Ok(())
    }

    fn is_database_away(&self) -> bool {
        self.outage.borrow().is_some()
    }

    /// Agents wait for the database too, so time for which it holds them up does not count.
    fn advance(&mut self, elapsed: Duration) {
        let is_slow = (self.writing.as_ref()).is_some_and(|(_, it)| it.elapsed() > LONGEST_STEP);
        let elapsed = match is_slow || self.is_database_away() {
            true => Duration::ZERO,
            false => elapsed.min(LONGEST_STEP),
        };
        self.owned.core.advance(elapsed, Timestamp::now());
    }

    fn serve(&mut self, calls: impl Iterator<Item = Call>) {
        let answers: Vec<_> = (calls.map(|(scope, work)| (scope, work(&mut self.owned)))).collect();
        let (start, effects) = (Instant::now(), self.owned.core.settle());
        if effects.planned {
            crate::metrics::count_planning(start.elapsed());
        }
        self.next.add(effects, &mut self.owned);
        let is_away = self.is_database_away();
        let writing = self.writing.as_mut().map(|(batch, _)| batch);
        let mut unstored: Vec<&mut Batch> = [&mut self.next].into_iter().chain(writing).collect();
        for (scope, answer) in answers {
            match unstored.iter_mut().find(|batch| batch.concerns(scope)) {
                Some(newest) => newest.answers.push((scope, answer)),
                None => answer(),
            }
        }
        if is_away {
            unstored.into_iter().for_each(Batch::answer_observers);
        }
    }

    fn begin_write(&mut self, to_write: &mpsc::Sender<Changes>) -> Result<()> {
        if self.writing.is_some() {
            return Ok(());
        }
        let mut batch = std::mem::take(&mut self.next);
        if batch.has_changes() {
            // A writer that has gone is heard of in the next step.
            let _ = to_write.try_send(batch.changes(&self.owned.core)?);
            self.writing = Some((batch, Instant::now()));
        } else {
            batch.carry_out(&mut self.owned);
        }
        Ok(())
    }

    fn finish_write(&mut self) {
        if let Some((batch, _)) = self.writing.take() {
            batch.carry_out(&mut self.owned);
        }
    }
}
