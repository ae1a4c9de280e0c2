//! Makes one run follow its order, from fetching the job to handing in its result.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use futures_util::future::{BoxFuture, OptionFuture};
use futures_util::stream::FuturesOrdered;
use futures_util::{FutureExt, StreamExt};
use rove_protocol::link::{self, Commit, Finish, Goal, Notice, Order, Report, Stage};
use rove_protocol::rest::Usage;
use tokio::sync::{Notify, watch};

use crate::api::{Api, OnFailure};
use crate::folder::Folder;
use crate::pipe::{Command, News, Runner, Start};
use crate::spool::Spool;
use crate::{Config, RUNS, transfer};

pub struct Reporter {
    pub report: watch::Sender<Report>,
    /// Has the report sent before the next heartbeat.
    pub urgent: Arc<Notify>,
}

impl Reporter {
    fn update(&self, change: impl FnOnce(&mut Report)) {
        self.report.send_modify(|report| {
            let before = (report.stage.clone(), report.cores);
            change(report);
            if (&report.stage, report.cores) != (&before.0, before.1) {
                self.urgent.notify_one();
            }
        });
    }
}

/// Returns when the run is over or its order is dropped, with its process and files gone.
pub async fn supervise(config: Arc<Config>, orders: watch::Receiver<Order>, reporter: Reporter) {
    let id = orders.borrow().run;
    let folder = tempfile::Builder::new()
        .prefix(&format!("{id}-"))
        .tempdir_in(config.data.join(RUNS));
    let mut runner = None;
    let mut withdrawal = orders.clone();
    let work = async {
        let folder = match &folder {
            Ok(folder) => Folder(folder.path().into()),
            Err(error) => bail!("cannot make the job's folder: {error}"),
        };
        attend(
            &config,
            &folder,
            runner.insert(Runner::spawn()?),
            orders,
            &reporter,
        )
        .await
    };
    tokio::select! {
        biased;
        () = async { drop(withdrawal.wait_for(|_| false).await) } => {}
        result = work => if let Err(error) = result {
            tracing::warn!("job {}, attempt {}: {}", id.job, id.attempt, format!("{error:#}").escape_debug());
            reporter.update(|report| report.stage = Stage::Broken(format!("{error:#}")));
        }
    }
    if let Some(mut runner) = runner {
        runner.kill().await;
    }
    let _ = tokio::task::spawn_blocking(move || drop(folder)).await;
}

async fn attend(
    config: &Config,
    folder: &Folder,
    runner: &mut Runner,
    mut orders: watch::Receiver<Order>,
    reporter: &Reporter,
) -> Result<()> {
    let order = *orders.borrow();
    let api = Api::new(&config.client, order.run, OnFailure::GiveUp);
    let insistent = Api::new(&config.client, order.run, OnFailure::Wait);
    let cancelled = async { drop(orders.wait_for(|order| order.goal == Goal::Cancel).await) };
    let loaded = tokio::select! {
        loaded = load(config, &api, &insistent, folder, runner, order) => loaded?,
        () = cancelled => Err(Finish::cancelled()),
    };
    let finish = match loaded {
        Err(finish) => finish,
        Ok(spool) => {
            reporter.update(|report| report.stage = Stage::Ready);
            let driver = Driver {
                apis: (&api, &insistent),
                folder,
                spool: &spool,
                runner,
                reporter,
                cores: order.cores,
                is_running: false,
                is_cancelled: false,
                checkpoints: Checkpoints::default(),
                upload: None,
                notices: FuturesOrdered::new(),
            };
            let finish = tokio::select! {
                finish = driver.drive(orders) => finish?,
                Err(error) = spool.stream() => return Err(error),
            };
            spool.flush().await?;
            send_files(&insistent, folder, finish).await
        }
    };
    Ok(insistent.post("/result", link::encode(&finish)).await?)
}

/// Fetches the job and has the runner load it. A job that cannot be loaded anywhere ends here.
async fn load(
    config: &Config,
    api: &Api,
    insistent: &Api,
    folder: &Folder,
    runner: &mut Runner,
    order: Order,
) -> Result<Result<Spool, Finish>> {
    let (brief, output) = match order.run.checkpoint {
        None => {
            let brief = transfer::fetch_submission(api, folder).await;
            (Some(brief.context("cannot fetch the job")?), [0, 0])
        }
        Some(number) => {
            let output = transfer::fetch_checkpoint(api, folder, number).await;
            (
                None,
                output.with_context(|| format!("cannot fetch checkpoint {number}"))?,
            )
        }
    };
    let spool = Spool::create(insistent.clone(), folder, output)?;
    let start = Start {
        folder: folder.clone(),
        brief,
        cores: order.cores,
        code_cache: config.code_cache.clone(),
    };
    runner.send(&start).await?;
    match runner.next().await? {
        News::Ready => Ok(Ok(spool)),
        News::Ended(finish) => Ok(Err(finish)),
        News::Broken(cause) => bail!(cause),
        news => bail!("its runner began with {news:?}"),
    }
}

/// Running the job again would not make its files acceptable, so a refusal is its result.
async fn send_files(api: &Api, folder: &Folder, finish: Finish) -> Finish {
    if !folder.outputs().exists() {
        return finish;
    }
    match api.upload("/files", &folder.outputs()).await {
        Ok(()) => finish,
        Err(error) => Finish {
            usage: finish.usage,
            ..Finish::failed(format!("its files cannot be stored: {error}"))
        },
    }
}

/// One is taken and sent at a time. Requests that come meanwhile share the next.
#[derive(Default)]
struct Checkpoints {
    is_due: bool,
    is_busy: bool,
    /// Of the newest that was begun.
    serial: u64,
    request: u64,
    hold: bool,
}

struct Driver<'a> {
    /// One that gives up on a failing server, and one that does not.
    apis: (&'a Api, &'a Api),
    folder: &'a Folder,
    spool: &'a Spool,
    runner: &'a mut Runner,
    reporter: &'a Reporter,
    /// What the runner has been told.
    cores: u32,
    is_running: bool,
    is_cancelled: bool,
    checkpoints: Checkpoints,
    upload: Option<BoxFuture<'a, Result<()>>>,
    notices: FuturesOrdered<BoxFuture<'a, ()>>,
}

impl Driver<'_> {
    async fn drive(mut self, mut orders: watch::Receiver<Order>) -> Result<Finish> {
        loop {
            let order = *orders.borrow_and_update();
            for command in self.commands(order) {
                self.runner.send(&command).await?;
            }
            tokio::select! {
                changed = orders.changed() => changed?,
                news = self.runner.next() => if let Some(finish) = self.hear(news?)? {
                    self.upload = None;
                    while self.notices.next().await.is_some() {}
                    return Ok(finish);
                },
                Some(sent) = OptionFuture::from(self.upload.as_mut()) => {
                    self.upload = None;
                    self.checkpoint_over(sent.map_err(|error| format!("{error:#}")));
                }
                Some(()) = self.notices.next() => {}
            }
        }
    }

    /// What brings the runner into line with the order.
    fn commands(&mut self, order: Order) -> Vec<Command> {
        let mut commands = Vec::new();
        if std::mem::replace(&mut self.cores, order.cores) != order.cores {
            commands.push(Command::Resize(order.cores));
        }
        let checkpoints = &mut self.checkpoints;
        let is_requested = order.request > checkpoints.request;
        match order.goal {
            Goal::Load => {}
            Goal::Cancel if self.is_cancelled => {}
            Goal::Cancel => {
                self.is_cancelled = true;
                commands.push(Command::Cancel);
            }
            Goal::Hold if !is_requested => {}
            Goal::Run | Goal::Hold => {
                if !std::mem::replace(&mut self.is_running, true) {
                    commands.push(Command::Run);
                }
                if (is_requested || checkpoints.is_due) && !checkpoints.is_busy {
                    let hold = order.goal == Goal::Hold;
                    *checkpoints = Checkpoints {
                        is_due: false,
                        is_busy: true,
                        serial: checkpoints.serial + 1,
                        request: order.request,
                        hold,
                    };
                    self.is_running = !hold;
                    commands.push(Command::Save { hold });
                }
            }
        }
        commands
    }

    fn hear(&mut self, news: News) -> Result<Option<Finish>> {
        match news {
            News::Ready => {}
            News::Status { cores, usage } => self.reporter.update(|report| {
                (report.stage, report.cores, report.usage) = (Stage::Started, cores, usage);
            }),
            News::CheckpointDue => self.checkpoints.is_due = true,
            News::Saved(usage) => self.begin_upload(usage),
            News::SaveFailed(reason) => self.checkpoint_over(Err(reason)),
            News::Warning(message) => self.notify(Notice::Warning(message)),
            News::Ended(finish) => return Ok(Some(finish)),
            News::Broken(cause) => bail!(cause),
        }
        Ok(None)
    }

    fn begin_upload(&mut self, usage: Usage) {
        let commit = Commit {
            serial: self.checkpoints.serial,
            request: self.checkpoints.request,
            held: self.checkpoints.hold,
            usage,
            bytes_sent: 0,
            manifest: Vec::new(),
        };
        let upload = transfer::send_checkpoint(self.apis.0, self.folder, self.spool, commit);
        self.upload = Some(upload.boxed());
    }

    fn checkpoint_over(&mut self, result: Result<(), String>) {
        self.checkpoints.is_busy = false;
        if let Err(reason) = result {
            let request = self.checkpoints.request;
            self.notify(Notice::CheckpointFailed { request, reason });
        }
    }

    fn notify(&mut self, notice: Notice) {
        let api = self.apis.1;
        // It is refused only if the attempt is fenced, and then its order is being withdrawn.
        let sent = api.post("/notices", link::encode(&notice)).map(drop);
        self.notices.push_back(sent.boxed());
    }
}
