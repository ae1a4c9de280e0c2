//! Sees one run through on this host, from fetching its part of the job to handing in its result.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use reqwest::Method;
use rove_protocol::Code;
use rove_protocol::link::{
    self, Assignment, Blame, Finish, Goal, Group, Handover, Listener, Order, Origin, Report, Stage,
};
use tokio::sync::{Notify, watch};

use crate::api::{Api, OnFailure};
use crate::breakdown::Breakdown;
use crate::driver::{Driver, Ending};
use crate::folder::Folder;
use crate::health::Health;
use crate::launch::{self, Role};
use crate::limits::{FIRST_RETRY_PAUSE, LEAST_RUNNER_SILENCE};
use crate::outputs::Outputs;
use crate::pipe::{News, Runner, Start, Step};
use crate::spool::Spool;
use crate::{Config, RUNS, code, disk, transfer};

/// What the agent knows once it is connected.
#[derive(Clone)]
pub struct AgentContext {
    pub config: Arc<Config>,
    pub health: Arc<Health>,
    pub address: IpAddr,
    pub lease: Duration,
}

pub struct Reporter {
    pub report: watch::Sender<Report>,
    /// Has the report sent before the next heartbeat.
    pub urgent: Arc<Notify>,
}

impl Reporter {
    pub fn update(&self, change: impl FnOnce(&mut Report)) {
        let awaited = |report: &Report| {
            let status = (report.status.cores, report.status.is_adapting);
            let checkpoints = (report.rounds_over, report.checkpoint_due);
            let moving = (report.prepared, report.stands_still);
            (
                report.stage.clone(),
                report.listener,
                status,
                checkpoints,
                moving,
            )
        };
        self.report.send_modify(|report| {
            let before = awaited(report);
            change(report);
            if awaited(report) != before {
                self.urgent.notify_one();
            }
        });
    }
}

/// Returns when the run is over or its order is dropped, with its process and files gone.
pub async fn supervise(agent: AgentContext, orders: watch::Receiver<Order>, reporter: Reporter) {
    let (config, id) = (&agent.config, orders.borrow().run);
    let folder = tempfile::Builder::new()
        .prefix(&format!("{id}-"))
        .tempdir_in(config.data.join(RUNS))
        .map(tempfile::TempDir::keep);
    let mut runner = None;
    let mut withdrawal = orders.clone();
    let work = async {
        let run = Run {
            folder: match &folder {
                Ok(folder) => Folder(folder.clone()),
                Err(error) => bail!("cannot make the job's folder: {error}"),
            },
            api: Api::new(&config.client, id, OnFailure::GiveUp),
            insistent: Api::new(&config.client, id, OnFailure::Wait),
            reporter: &reporter,
            agent: &agent,
            orders,
            files_bytes: Mutex::default(),
        };
        let command = launch::command(config, Role::Runner)?;
        let spawned = Runner::start(command, agent.lease.max(LEAST_RUNNER_SILENCE))?;
        run.attend(runner.insert(spawned)).await
    };
    let result = tokio::select! {
        biased;
        () = async { drop(withdrawal.wait_for(|_| false).await) } => Ok(()),
        result = work => result,
    };
    if let Some(mut runner) = runner {
        runner.kill().await;
    }
    if let Err(error) = result {
        let Breakdown { blame, cause } = Breakdown::from_error(&error);
        tracing::warn!(job = %id.job, attempt = %id.attempt, "{}", cause.escape_debug());
        let blame = match agent.health.check().await {
            false if blame == Blame::Job => Blame::Host,
            _ => blame,
        };
        reporter.update(|report| (report.stage, report.blame) = (Stage::Broken(cause), blame));
    }
    let _ = tokio::task::spawn_blocking(move || folder.map(|it| disk::remove(&it))).await;
}

pub struct Run<'a> {
    pub folder: Folder,
    /// It gives up on a failing server, and `insistent` does not.
    pub api: Api,
    pub insistent: Api,
    pub reporter: &'a Reporter,
    pub orders: watch::Receiver<Order>,
    /// The size of the work directory, as last seen.
    pub files_bytes: Mutex<Option<u64>>,
    pub agent: &'a AgentContext,
}

impl Run<'_> {
    async fn attend(&self, runner: &mut Runner) -> Result<()> {
        let order = *self.orders.borrow();
        let spool = Spool::create(&self.insistent, &self.folder)?;
        let refusal = tokio::select! {
            refusal = self.load(runner, order) => refusal?,
            _ = self.until(|order| order.goal == Goal::Cancel) => Some(Finish::cancelled()),
        };
        let finish = match refusal {
            // It is no result of the job's, which goes on where it is.
            Some(finish) if order.goal == Goal::Load => bail!(finish.reason.unwrap_or_default()),
            Some(finish) => finish,
            None => {
                self.reporter.update(|report| report.stage = Stage::Ready);
                let unmeasurable = disk::measure(&self.folder, runner.pid(), &self.files_bytes);
                let ending = tokio::select! {
                    ending = Driver::new(self, &spool, runner, order).drive() => ending?,
                    Err(error) = spool.stream() => return Err(error),
                    finish = unmeasurable => {
                        runner.kill().await;
                        let usage = self.reporter.report.borrow().status.usage.clone();
                        Ending::Finished(Finish { usage, ..finish }, Outputs::default())
                    }
                };
                spool.flush().await?;
                match ending {
                    Ending::Finished(finish, outputs) => {
                        self.send_summary(order.part).await;
                        (outputs.send(&self.insistent, self.folder.work(), finish)).await?
                    }
                    Ending::Disconnected(cause) => {
                        (self.reporter).update(|report| report.stage = Stage::Disconnected(cause));
                        return Ok(());
                    }
                }
            }
        };
        let path = format!("/results/{}", order.part);
        let printed = spool.lengths().await;
        let handover = link::encode(&Handover { finish, printed });
        loop {
            match self.insistent.post(&path, handover.clone()).await {
                // The server has crashed since the flush, and lost the end of a log.
                Err(error) if error.code() == Some(Code::Incomplete) => {
                    tokio::time::sleep(FIRST_RETRY_PAUSE).await;
                    spool.flush().await?;
                }
                result => return Ok(result?),
            }
        }
    }

    /// A job can do without it.
    pub async fn send_summary(&self, part: usize) {
        let (path, summary) = (format!("/summary/{part}"), self.folder.summary());
        if summary.exists()
            && let Err(error) = self.api.upload(&path, &summary).await
        {
            tracing::debug!("cannot send a summary: {error}");
        }
    }

    /// Never returns if the order is withdrawn first, since that ends the whole supervisor.
    async fn until(&self, wanted: impl FnMut(&Order) -> bool) -> Order {
        let order = self.orders.clone().wait_for(wanted).await.map(|it| *it);
        match order {
            Ok(order) => order,
            Err(_) => std::future::pending().await,
        }
    }

    /// Fetches the job and has the runner load it. Gives the result of one that no host could load.
    async fn load(&self, runner: &mut Runner, order: Order) -> Result<Option<Finish>> {
        let assignment = self.api.ask(Method::GET, "/brief", Vec::new()).await;
        let assignment = assignment.context("cannot fetch the job")?;
        let fetched = transfer::fetch_submission(&self.api, &self.folder, &assignment, order);
        fetched.await.context("cannot fetch the job")?;
        match code::prepare(&self.agent.config, &self.folder).await? {
            None => {}
            Some(late) if order.origin == Origin::Beginning => {
                return Ok(Some(Finish::failed(late)));
            }
            // Another host has compiled it, and the job has work to lose.
            Some(late) => bail!(late),
        }
        let start = Start {
            folder: self.folder.clone(),
            restores: order.origin != Origin::Beginning || assignment.was_saved,
            assignment,
            part: order.part,
            host: self.agent.config.name.clone(),
            speed: self.agent.config.speed,
            address: self.agent.address,
            cores: order.cores,
        };
        runner.send(&start).await?;
        let mut news = self.supply(runner, &start.assignment, order).await?;
        if let News::Listening(address) = news {
            news = tokio::select! {
                // It has nothing to say before it knows the group, but it may die.
                news = runner.next() => news?,
                group = self.gather(address, order) => {
                    runner.send(&group?).await?;
                    runner.next().await?
                }
            };
        }
        match news {
            News::Ready => Ok(None),
            News::Ended(finish) => Ok(Some(finish)),
            News::Broken(cause) => bail!(cause),
            news => bail!("its runner began with {news:?}"),
        }
    }

    /// Hands a started runner each checkpoint that its order names, until it has the last. Gives
    /// the news that comes after.
    async fn supply(
        &self,
        runner: &mut Runner,
        assignment: &Assignment,
        order: Order,
    ) -> Result<News> {
        if order.origin == Origin::Beginning {
            return match runner.next().await? {
                // It was submitted as a checkpoint, which has been fetched.
                News::Prepared => {
                    runner.send(&Step::Restore).await?;
                    runner.next().await
                }
                news => Ok(news),
            };
        }
        let mut download =
            transfer::Download::new(&self.api, &self.folder, assignment, order.part)?;
        let mut prepared = Origin::Upcoming { preview: None };
        loop {
            match runner.next().await? {
                News::Prepared => (self.reporter).update(|it| it.prepared = Some(prepared)),
                news => return Ok(news),
            }
            let origin = tokio::select! {
                order = self.until(|order| order.origin != prepared) => order.origin,
                // It has nothing to say meanwhile, but it may die.
                news = runner.next() => return news,
            };
            let (number, step) = match origin {
                Origin::Checkpoint(number) => (number, Step::Restore),
                Origin::Upcoming {
                    preview: Some(number),
                } => (number, Step::Preload),
                _ => bail!("its order has changed to {origin:?}"),
            };
            let fetched = download.checkpoint(number).await;
            let bytes = fetched.with_context(|| format!("cannot take up checkpoint {number}"))?;
            self.reporter.update(|report| report.bytes_fetched += bytes);
            runner.send(&step).await?;
            prepared = origin;
        }
    }

    /// Tells the server where the runner listens, and waits until every part has.
    async fn gather(&self, address: SocketAddr, order: Order) -> Result<Group> {
        let secret = crate::new_secret()?;
        let encrypted = self.agent.config.encrypts_links;
        (self.reporter).update(|report| {
            report.listener = Some(Listener {
                address,
                secret,
                encrypted,
            })
        });
        loop {
            self.until(|order| order.gathered).await;
            let asked = (self.insistent).ask(Method::POST, "/group", link::encode(&order.run));
            match asked.await? {
                Some(group) => return Ok(group),
                // A restarted server has yet to hear from every part again.
                None => tokio::time::sleep(FIRST_RETRY_PAUSE).await,
            }
        }
    }
}
