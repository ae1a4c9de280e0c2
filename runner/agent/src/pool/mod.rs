//! Keeps as many agents in a batch system's queue as the server has work for.
//!
//! The batch system is the only record of a pool's agents, so a restarted pool just goes on. Agents
//! leave by themselves, when they are idle or their reservation ends.

mod admission;
mod batch;
mod plan;
mod script;
pub mod slurm;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use backon::ExponentialBackoff;
use reqwest::Method;
use rove_client::{Client, Error};
use rove_protocol::rest::{Demand, Offer};
use rove_units::format_duration;

pub use batch::{BatchSystem, Reservation, State};
use plan::Planner;

use crate::limits::{GREETING_TIMEOUT, KEPT_AGENT_LOGS};

pub struct Config {
    pub client: Client,
    /// Its agents are named `NAME-ID`.
    pub name: String,
    /// Absolute, and seen by every node.
    pub data: PathBuf,
    pub offer: Offer,
    /// Of agents, queued or running.
    pub most: usize,
    pub period: Duration,
    /// Rove, as the nodes find it.
    pub program: PathBuf,
    pub agent_flags: Vec<String>,
}

/// Fails only if it cannot begin, or if the server turns it away.
pub async fn serve<B: BatchSystem>(config: Config, batch: B) -> Result<Infallible> {
    let data = &config.data;
    let cannot_use = || format!("cannot use the data folder {data:?}");
    let Some(_lock) = crate::lock_folder(data, "pool.lock").with_context(cannot_use)? else {
        bail!("another pool is using {data:?}: give this one its own --name");
    };
    admission::check(&config.client, config.period).await?;
    let token = admission::write_token(&config.client, data).with_context(cannot_use)?;
    let name = format!("{}-{}", script::quote(&config.name), B::OWN_ID);
    let script = script::agent(&config.program, &token, &name, &config.agent_flags)?;

    let found = batch.list().await?;
    let alive = found.iter().filter(|it| is_alive(&it.state)).count();
    tracing::info!("pool {} is up, and takes up {alive} agents", config.name);
    let mut pool = Pool {
        known: found.into_iter().map(|it| (it.id, it.state)).collect(),
        connected: 0,
        planner: Planner::default(),
        pauses: None,
        resumes: Instant::now(),
        config,
        batch,
        script,
    };
    let mut last_trouble = String::new();
    loop {
        let trouble = match pool.step().await {
            Ok(()) => String::new(),
            Err(error) if is_refusal(&error) => return Err(error),
            Err(error) => format!("{error:#}"),
        };
        if trouble != last_trouble && !trouble.is_empty() {
            tracing::warn!("{trouble}; trying on");
        }
        last_trouble = trouble;
        tokio::time::sleep(pool.config.period).await;
    }
}

fn is_refusal(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(Error::Refused(problem)) if problem.status < 500)
}

fn is_alive(state: &State) -> bool {
    matches!(state, State::Queued(_) | State::Running)
}

struct Pool<B> {
    config: Config,
    batch: B,
    script: String,
    /// As last listed.
    known: BTreeMap<u64, State>,
    /// The newest reservation whose agent has reached the server.
    connected: u64,
    planner: Planner,
    /// `None` unless something has failed since an agent last reached the server.
    pauses: Option<ExponentialBackoff>,
    /// Nothing is submitted before.
    resumes: Instant,
}

impl<B: BatchSystem> Pool<B> {
    async fn step(&mut self) -> Result<()> {
        let demand = self.demand().await?;
        // A shared controller is not asked while there is nothing to do.
        if demand.agents == 0 && !self.known.values().any(is_alive) {
            return Ok(());
        }
        let reservations = self.batch.list().await?;
        let prefix = format!("{}-", self.config.name);
        let id = |host: &String| host.strip_prefix(&prefix)?.parse().ok();
        let connected: Vec<u64> = demand.hosts.iter().filter_map(id).collect();
        if let Some(&newest) = connected.iter().max().filter(|&&id| id > self.connected) {
            (self.connected, self.pauses) = (newest, None);
        }
        self.take_note(&reservations);

        let (wanted, most) = (demand.agents as usize, self.config.most);
        let plan = (self.planner).plan(wanted, most, &reservations, |id| connected.contains(&id));
        for id in plan.cancel {
            self.batch.cancel_queued(id).await?;
            tracing::info!(
                reservation = id,
                "cancelled an agent that is no longer wanted"
            );
        }
        // After a failure, one agent tries the way for the rest.
        let is_trying = |it: &Reservation| is_alive(&it.state) && !connected.contains(&it.id);
        let count = match self.pauses {
            None => plan.submit,
            _ if Instant::now() < self.resumes || reservations.iter().any(is_trying) => 0,
            _ => plan.submit.min(1),
        };
        for _ in 0..count {
            if let Err(error) = self.submit(&demand).await {
                self.back_off(&format!("{error:#}"));
                break;
            }
        }
        Ok(())
    }

    async fn demand(&self) -> Result<Demand, Error> {
        let Config { client, offer, .. } = &self.config;
        let request = client.api(Method::GET, "/demand").query(offer);
        client.json(request.timeout(GREETING_TIMEOUT)).await
    }

    async fn submit(&mut self, demand: &Demand) -> Result<()> {
        let id = self.batch.submit(&self.script).await?;
        self.known.insert(id, State::Queued(String::new()));
        tracing::info!(
            reservation = id,
            waiting_jobs = demand.waiting_jobs,
            leaving_jobs = demand.leaving_jobs,
            growable_jobs = demand.growable_jobs,
            "submitted an agent"
        );
        Ok(())
    }

    /// Reports what has changed since the last list.
    fn take_note(&mut self, reservations: &[Reservation]) {
        let mut before = std::mem::take(&mut self.known);
        let mut failure = None;
        for Reservation { id, state } in reservations {
            self.known.insert(*id, state.clone());
            if before.remove(id).as_ref() == Some(state) {
                continue;
            }
            match state {
                State::Queued(why) => tracing::info!(reservation = id, "an agent waits: {why}"),
                State::Running => tracing::info!(reservation = id, "an agent has started"),
                State::Ended => {
                    tracing::info!(reservation = id, "an agent has ended");
                    prune_logs(&self.config.data, reservations);
                }
                State::Failed(how) => {
                    let words = last_words(&self.config.data, *id);
                    failure = Some(format!(
                        "the agent of reservation {id} failed ({how}): {words}"
                    ));
                }
            }
        }
        // Were it submitted under another name, the pool would otherwise go on submitting for ever.
        let just_submitted = State::Queued(String::new());
        if let Some((id, _)) = before.iter().find(|(_, state)| **state == just_submitted) {
            failure = Some(format!(
                "reservation {id} is not listed as the pool's: check its options"
            ));
        }
        if let Some(failure) = failure {
            self.back_off(&failure);
        }
    }

    fn back_off(&mut self, trouble: &str) {
        let pauses = (self.pauses).get_or_insert_with(|| plan::pauses(self.config.period));
        let pause = Duration::from_millis(pauses.next().unwrap_or_default().as_millis() as u64);
        self.resumes = Instant::now() + pause;
        tracing::warn!("{trouble}; next try in {}", format_duration(pause));
    }
}

fn log_file(data: &Path, id: u64) -> PathBuf {
    data.join(format!("{id}.log"))
}

fn last_words(data: &Path, id: u64) -> String {
    let file = log_file(data, id);
    let Ok(log) = fs::read(&file) else {
        return format!("it left no {file:?}: can the nodes see the pool's --data?");
    };
    let log = String::from_utf8_lossy(&log);
    let last = log.lines().last().unwrap_or_default();
    format!("{last:?}, at the end of {file:?}")
}

fn prune_logs(data: &Path, listed: &[Reservation]) {
    let id = |entry: fs::DirEntry| {
        entry
            .file_name()
            .to_str()?
            .strip_suffix(".log")?
            .parse()
            .ok()
    };
    let entries = fs::read_dir(data).into_iter().flatten().flatten();
    let mut ids: Vec<u64> = entries.filter_map(id).collect();
    ids.retain(|&id| listed.iter().all(|it| it.id != id));
    ids.sort_unstable();
    for &id in ids.iter().rev().skip(KEPT_AGENT_LOGS) {
        let _ = fs::remove_file(log_file(data, id));
    }
}
