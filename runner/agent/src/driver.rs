//! Makes a loaded runner follow its order, and sends the checkpoints that it takes.

use std::sync::atomic::Ordering;

use anyhow::{Result, bail};
use futures_util::future::{BoxFuture, OptionFuture};
use futures_util::stream::FuturesOrdered;
use futures_util::{FutureExt, StreamExt};
use rove_protocol::link::{self, Commit, Finish, Goal, Notice, Order, Round, Stage};

use crate::pipe::{Command, News, Runner};
use crate::spool::Spool;
use crate::supervisor::Run;
use crate::transfer;

pub enum Ending {
    Finished(Finish),
    Disconnected(String),
}

pub struct Driver<'a> {
    run: &'a Run<'a>,
    spool: &'a Spool,
    runner: &'a mut Runner,
    member: usize,
    /// What the runner has been told.
    cores: u32,
    is_running: bool,
    is_cancelled: bool,
    /// The newest that was begun. One is taken and sent at a time, and requests that come meanwhile
    /// share the next.
    round: Round,
    is_saving: bool,
    /// For that round.
    has_stopped: bool,
    is_due: bool,
    upload: Option<BoxFuture<'a, Result<()>>>,
    summary: Option<BoxFuture<'a, ()>>,
    notices: FuturesOrdered<BoxFuture<'a, ()>>,
}

impl<'a> Driver<'a> {
    /// The runner was loaded under `order`.
    pub fn new(run: &'a Run, spool: &'a Spool, runner: &'a mut Runner, order: Order) -> Self {
        Self {
            run,
            spool,
            runner,
            member: order.member,
            cores: order.cores,
            is_running: false,
            is_cancelled: false,
            round: Round::default(),
            is_saving: false,
            has_stopped: false,
            is_due: false,
            upload: None,
            summary: None,
            notices: FuturesOrdered::new(),
        }
    }

    pub async fn drive(mut self) -> Result<Ending> {
        let mut orders = self.run.orders.clone();
        loop {
            let order = *orders.borrow_and_update();
            for command in self.commands(order) {
                self.runner.send(&command).await?;
            }
            self.run.reporter.update(|report| {
                report.rounds_over = self.round.serial - u64::from(self.is_saving);
                report.checkpoint_due = self.is_due;
                report.stands_still = self.has_stopped && !self.is_running;
            });
            tokio::select! {
                // An order that is withdrawn ends the whole supervisor.
                Ok(()) = orders.changed() => {}
                news = self.runner.next() => if let Some(ending) = self.hear(news?)? {
                    self.upload = None;
                    // It must not overtake the last one.
                    OptionFuture::from(self.summary.take()).await;
                    while self.notices.next().await.is_some() {}
                    return Ok(ending);
                },
                Some(sent) = OptionFuture::from(self.upload.as_mut()) => {
                    self.upload = None;
                    self.checkpoint_over(sent.map_err(|error| format!("{error:#}")));
                }
                Some(()) = OptionFuture::from(self.summary.as_mut()) => self.summary = None,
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
        let next = self.next_round(order);
        match order.goal {
            Goal::Load => {}
            Goal::Cancel if self.is_cancelled => {}
            Goal::Cancel => {
                self.is_cancelled = true;
                commands.push(Command::Cancel);
            }
            Goal::Hold if next.is_none() => {}
            Goal::Run | Goal::Hold => {
                if !std::mem::replace(&mut self.is_running, true) {
                    commands.push(Command::Run);
                }
                if let Some(round) = next.filter(|_| !self.is_saving) {
                    let hold = round.hold && order.goal == Goal::Hold;
                    (self.round, self.has_stopped) = (Round { hold, ..round }, false);
                    (self.is_due, self.is_saving, self.is_running) = (false, true, !hold);
                    commands.push(Command::Save { hold });
                }
            }
        }
        commands
    }

    fn next_round(&self, order: Order) -> Option<Round> {
        if let Some(called) = order.round {
            return (called.serial > self.round.serial).then_some(called);
        }
        let hold = order.goal == Goal::Hold;
        let is_wanted = order.request > self.round.request || (self.is_due && !hold);
        is_wanted.then_some(Round {
            serial: self.round.serial + 1,
            request: order.request,
            hold,
        })
    }

    fn hear(&mut self, news: News) -> Result<Option<Ending>> {
        match news {
            News::Alive | News::Prepared | News::Listening(_) | News::Ready => {}
            News::Status(mut status) => {
                let files_bytes = self.run.files_bytes.load(Ordering::Relaxed);
                status.data_bytes = status.data_bytes.saturating_add(files_bytes);
                (self.run.reporter)
                    .update(|report| (report.stage, report.status) = (Stage::Started, status));
            }
            News::Summarized => {
                let (run, member) = (self.run, self.member);
                (self.summary).get_or_insert_with(|| run.send_summary(member).boxed());
            }
            News::CheckpointDue => self.is_due = true,
            News::Stopped => self.has_stopped = true,
            News::Saved(commit) => self.begin_upload(commit),
            News::SaveFailed(reason) => self.checkpoint_over(Err(reason)),
            News::Warning(message) => self.notify(Notice::Warning(message)),
            News::Ended(finish) => return Ok(Some(Ending::Finished(finish))),
            News::Disconnected(cause) => return Ok(Some(Ending::Disconnected(cause))),
            News::Broken(cause) => bail!(cause),
        }
        Ok(None)
    }

    fn begin_upload(&mut self, commit: Commit) {
        // A call for a checkpoint that crossed the command to take this one is answered by it.
        self.is_due = false;
        let commit = Commit {
            member: self.member,
            round: self.round,
            ..commit
        };
        let Run { api, folder, .. } = self.run;
        self.upload = Some(transfer::send_checkpoint(api, folder, self.spool, commit).boxed());
    }

    fn checkpoint_over(&mut self, result: Result<(), String>) {
        self.is_saving = false;
        if let Err(reason) = result {
            let request = self.round.request;
            self.notify(Notice::CheckpointFailed { request, reason });
        }
    }

    fn notify(&mut self, notice: Notice) {
        let api = &self.run.insistent;
        // It is refused only if the attempt is fenced, and then its order is being withdrawn.
        let sent = api.post("/notices", link::encode(&notice)).map(drop);
        self.notices.push_back(sent.boxed());
    }
}
