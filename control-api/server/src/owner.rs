//! The one task that owns the core. Others send it closures, and are answered only when what the
//! closure changed is stored.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::Timestamp;
use rove_protocol::link::ToAgent;
use rove_protocol::{Code, JobId, Problem};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::MissedTickBehavior;

use crate::core::{Core, LinkId};
use crate::database::Database;
use crate::store::Store;

const TICK: Duration = Duration::from_millis(50);
/// A longer gap means that the server itself stood still, which must cost no agent its lease.
const LONGEST_STEP: Duration = Duration::from_millis(100);
const QUEUE_LENGTH: usize = 1024;

type Answer = Box<dyn FnOnce() + Send>;
type Call = Box<dyn FnOnce(&mut Owned) -> Answer + Send>;

pub struct Owned {
    pub core: Core,
    pub store: Arc<Store>,
    /// Dropping a sender hangs up on its agent.
    pub links: HashMap<LinkId, mpsc::UnboundedSender<ToAgent>>,
    followers: HashMap<JobId, watch::Sender<()>>,
}

impl Owned {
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

#[derive(Clone)]
pub struct Handle(mpsc::Sender<Call>);

impl Handle {
    /// For work that confirms no change to anyone.
    pub async fn observe<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Owned) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        self.call(work).await
    }

    /// For work that concerns one job alone.
    pub async fn call_for<T: Send + 'static>(
        &self,
        _: JobId,
        work: impl FnOnce(&mut Owned) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        self.call(work).await
    }

    pub async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Owned) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let (reply, answer) = oneshot::channel();
        let call: Call = Box::new(move |owned| {
            let result = work(owned);
            Box::new(move || drop(reply.send(result)))
        });
        let stopped = || Code::Internal.because("the server is stopping");
        self.0.send(call).await.map_err(|_| stopped())?;
        answer.await.map_err(|_| stopped())?
    }
}

pub struct Owner {
    owned: Owned,
    database: Database,
    calls: mpsc::Receiver<Call>,
}

impl Owner {
    pub fn new(core: Core, store: Arc<Store>, database: Database) -> (Self, Handle) {
        let (sender, calls) = mpsc::channel(QUEUE_LENGTH);
        let owned = Owned {
            core,
            store,
            links: HashMap::new(),
            followers: HashMap::new(),
        };
        (
            Self {
                owned,
                database,
                calls,
            },
            Handle(sender),
        )
    }

    /// Serves until `stop`. It blocks on files, so give it a thread of its own.
    ///
    /// A change that cannot be stored ends it: the next start takes up what was stored, whereas
    /// going on would promise what is not.
    pub async fn run(mut self, stop: impl Future<Output = ()>) -> Result<()> {
        let mut stop = std::pin::pin!(stop);
        let mut ticks = tokio::time::interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut last_step = Instant::now();
        loop {
            let call = tokio::select! {
                () = &mut stop => break,
                Some(call) = self.calls.recv() => Some(call),
                _ = ticks.tick() => None,
            };
            let elapsed = std::mem::replace(&mut last_step, Instant::now()).elapsed();
            self.owned
                .core
                .advance(elapsed.min(LONGEST_STEP), Timestamp::now());
            let answer = call.map(|call| call(&mut self.owned));
            if answer.is_none() {
                self.owned.core.expire();
                self.owned
                    .followers
                    .retain(|_, followers| !followers.is_closed());
            }
            self.carry_out_effects().await?;
            if let Some(answer) = answer {
                answer();
            }
        }
        self.database.close().await;
        Ok(())
    }

    async fn carry_out_effects(&mut self) -> Result<()> {
        let effects = self.owned.core.settle();
        let owned = &mut self.owned;
        for (id, lengths) in &effects.cuts {
            let cut = owned.store.cut_logs(*id, lengths);
            cut.with_context(|| format!("cannot cut back the logs of job {id}"))?;
        }
        if !effects.changed.is_empty() {
            let jobs = effects.changed.iter().map(|&id| owned.core.job(id));
            let jobs: Vec<_> = jobs.collect::<Result<_, _>>()?;
            let saved = self
                .database
                .write(&crate::database::Changes::of(
                    jobs,
                    &effects.events,
                    &Default::default(),
                )?)
                .await;
            saved.context("cannot write the database: mend that and start the server again; jobs run on meanwhile")?;
        }
        for (id, event) in &effects.events {
            tracing::info!("job {id}: {}", event.message.escape_debug());
            owned.wake_followers(*id);
        }
        for (link, orders) in effects.orders {
            if let Some(link) = owned.links.get(&link) {
                // If the link has just closed, the next one gets the orders.
                let _ = link.send(ToAgent::Orders(orders));
            }
        }
        for (link, message) in effects.messages {
            if let Some(link) = owned.links.get(&link) {
                let _ = link.send(message);
            }
        }
        for link in effects.hang_ups {
            owned.links.remove(&link);
        }
        for id in effects.ended {
            let store = owned.store.clone();
            tokio::task::spawn_blocking(move || discard(&store, id));
        }
        Ok(())
    }
}

/// A failure only costs space, and the next start tries again.
pub fn discard(store: &Store, id: JobId) {
    if let Err(error) = store.discard(id) {
        tracing::warn!("cannot remove the checkpoint and inputs of job {id}: {error}");
    }
}
