//! The runs that the server has ordered, each under its supervisor.

use std::collections::BTreeMap;
use std::sync::Arc;

use rove_protocol::link::{Order, Report, RunId, Stage};
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;

use crate::supervisor::{AgentContext, Reporter, supervise};

#[derive(Default)]
pub struct Runs {
    /// Kept until their orders end, so that a run that is over is never started again.
    runs: BTreeMap<RunId, Handle>,
    supervisors: JoinSet<()>,
    urgent: Arc<Notify>,
}

struct Handle {
    order: watch::Sender<Order>,
    report: watch::Receiver<Report>,
}

impl Runs {
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    pub fn obey(&mut self, orders: Vec<Order>, agent: &AgentContext) {
        let mut withdrawn = std::mem::take(&mut self.runs);
        for order in orders {
            let run = withdrawn
                .remove(&order.run)
                .unwrap_or_else(|| self.start(order, agent));
            run.order.send_replace(order);
            self.runs.insert(order.run, run);
        }
        for id in withdrawn.keys() {
            tracing::info!(job = %id.job, attempt = %id.attempt, "over");
        }
    }

    fn start(&mut self, order: Order, agent: &AgentContext) -> Handle {
        tracing::info!(job = %order.run.job, attempt = %order.run.attempt, "loading");
        let (order_sender, orders) = watch::channel(order);
        let (report, reports) = watch::channel(Report::loading(order));
        let urgent = self.urgent.clone();
        (self.supervisors).spawn(supervise(
            agent.clone(),
            orders,
            Reporter { report, urgent },
        ));
        Handle {
            order: order_sender,
            report: reports,
        }
    }

    /// Returns when the server should not wait for the next heartbeat. Can be cancelled.
    pub async fn until_urgent(&mut self) {
        loop {
            tokio::select! {
                () = self.urgent.notified() => return,
                Some(_) = self.supervisors.join_next() => {}
            }
        }
    }

    pub fn reports(&self) -> Vec<Report> {
        self.runs.values().map(Handle::report).collect()
    }

    /// Returns once every process and folder is gone.
    pub async fn stop(&mut self) {
        self.runs.clear();
        while self.supervisors.join_next().await.is_some() {}
    }
}

impl Handle {
    fn report(&self) -> Report {
        let has_returned = self.report.has_changed().is_err();
        let mut report = self.report.borrow().clone();
        // The server ignores this of a run whose result it has. Any other must not be waited for.
        if has_returned && !matches!(report.stage, Stage::Broken(_) | Stage::Disconnected(_)) {
            report.stage = Stage::Broken("its supervisor has stopped".into());
        }
        report
    }
}
