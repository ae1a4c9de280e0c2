//! Makes a loaded runner follow its order, and sends the checkpoints that it takes.

use anyhow::{Result, bail};
use futures_util::future::{BoxFuture, OptionFuture};
use futures_util::stream::FuturesOrdered;
use futures_util::{FutureExt, StreamExt};
use rove_job::{Command, Reason};
use rove_protocol::link::{self, Commit, Finish, Goal, Notice, Order, Round, Stage};
use rove_status::Status;

use crate::outputs::Outputs;
use crate::pipe::{News, Runner};
use crate::spool::Spool;
use crate::supervisor::Run;
use crate::transfer;

pub enum Ending {
    Finished(Finish, Outputs),
    Disconnected(String),
}

pub struct Driver<'a> {
    run: &'a Run<'a>,
    spool: &'a Spool,
    runner: &'a mut Runner,
    part: usize,
    /// What the runner has been told.
    cores: u32,
    is_running: bool,
    is_cancelled: bool,
    is_halted: bool,
    /// The size at which its files passed the host's limit. It stands whatever they shrink to, since
    /// the runner does not go on.
    overrun: Option<u64>,
    outputs: Outputs,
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
            part: order.part,
            cores: order.cores,
            is_running: false,
            is_cancelled: false,
            is_halted: false,
            overrun: None,
            outputs: Outputs::default(),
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
                    self.is_saving = false;
                    if let Err(error) = sent {
                        self.save_failed(format!("{error:#}"), false);
                    }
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
        if self.overrun.is_some() && !std::mem::replace(&mut self.is_halted, true) {
            commands.push(Command::Halt);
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
                    let reason = if hold { Reason::Hold } else { Reason::Request };
                    commands.push(Command::Save(reason));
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
            News::Status(status) => self.hear_status(status),
            News::Summarized => {
                let (run, part) = (self.run, self.part);
                (self.summary).get_or_insert_with(|| run.send_summary(part).boxed());
            }
            News::CheckpointDue => self.is_due = true,
            News::Stopped => self.has_stopped = true,
            News::Saved(commit) => self.begin_upload(commit),
            News::SaveFailed { reason, is_lasting } => self.save_failed(reason, is_lasting),
            News::Warning(message) => self.notify(Notice::Warning(message)),
            News::Outputs(names) => self.outputs.add(names)?,
            News::Ended(finish) => {
                let outputs = std::mem::take(&mut self.outputs);
                return Ok(Some(Ending::Finished(finish, outputs)));
            }
            News::Disconnected(cause) => return Ok(Some(Ending::Disconnected(cause))),
            News::Broken(cause) => bail!(cause),
        }
        Ok(None)
    }

    fn hear_status(&mut self, mut status: Status) {
        let bytes = self.overrun.or(*self.run.files_bytes.lock());
        let limit = self.run.agent.config.rules.disk_bytes;
        self.overrun = bytes.filter(|&bytes| bytes > limit);
        status.files_bytes = bytes;
        status.data_bytes = status.data_bytes.saturating_add(bytes.unwrap_or(0));
        (self.run.reporter)
            .update(|report| (report.stage, report.status) = (Stage::Started, status));
    }

    fn begin_upload(&mut self, commit: Commit) {
        // A call for a checkpoint that crossed the command to take this one is answered by it.
        self.is_due = false;
        let commit = Commit {
            part: self.part,
            round: self.round,
            ..commit
        };
        let Run { api, folder, .. } = self.run;
        self.upload = Some(transfer::send_checkpoint(api, folder, self.spool, commit).boxed());
    }

    fn save_failed(&mut self, reason: String, is_lasting: bool) {
        self.is_saving = false;
        self.notify(Notice::CheckpointFailed {
            request: self.round.request,
            reason,
            is_lasting,
        });
    }

    fn notify(&mut self, notice: Notice) {
        let api = &self.run.insistent;
        // It is refused only if the attempt is fenced, and then its order is being withdrawn.
        let sent = api.post("/notices", link::encode(&notice)).map(drop);
        self.notices.push_back(sent.boxed());
    }
}
