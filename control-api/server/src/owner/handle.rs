//! How other tasks have the owner run a closure.

use rove_protocol::{Code, JobId, Problem};
use tokio::sync::{mpsc, oneshot, watch};

use super::Owned;
use crate::core::Job;
use crate::limits::OUTAGE_PATIENCE;

pub(super) type Answer = Box<dyn FnOnce() + Send>;
pub(super) type Call = (Scope, Box<dyn FnOnce(&mut Owned) -> Answer + Send>);

/// Which changes must be stored before a call is answered.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    All,
    AllUnlessAway,
    Job(JobId),
}

#[derive(Clone)]
pub struct Handle {
    pub(super) calls: mpsc::Sender<Call>,
    /// Why the database cannot be written.
    pub(super) outage: watch::Receiver<Option<String>>,
}

impl Handle {
    /// While the database is away, the work is refused rather than begun.
    pub async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Owned) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let mut outage = self.outage.clone();
        let is_back = async { drop(outage.wait_for(Option::is_none).await) };
        let _ = tokio::time::timeout(OUTAGE_PATIENCE, is_back).await;
        let cause = outage.borrow().clone();
        match cause {
            Some(cause) => Err(Code::Unavailable.because(format!(
                "the server cannot write its database, so try again later; jobs run on: {cause}"
            ))),
            None => self.send(Scope::All, work).await,
        }
    }

    /// For work that confirms no change to anyone. It is answered even while the database is away.
    pub async fn observe<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Owned) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        self.send(Scope::AllUnlessAway, work).await
    }

    /// Observes one job.
    pub async fn look_at<T: Send + 'static>(
        &self,
        id: JobId,
        look: impl FnOnce(&Owned, &Job) -> T + Send + 'static,
    ) -> Result<T, Problem> {
        (self.observe(move |owned| Ok(look(owned, owned.core.job(id)?)))).await
    }

    /// For work that concerns one job. It waits for that job's changes alone, however long.
    pub async fn call_for<T: Send + 'static>(
        &self,
        id: JobId,
        work: impl FnOnce(&mut Owned) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        self.send(Scope::Job(id), work).await
    }

    async fn send<T: Send + 'static>(
        &self,
        scope: Scope,
        work: impl FnOnce(&mut Owned) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let (reply, answer) = oneshot::channel();
        let work = move |owned: &mut Owned| -> Answer {
            let result = work(owned);
            Box::new(move || drop(reply.send(result)))
        };
        let stopped = || Code::Unavailable.because("the server is stopping");
        let sent = self.calls.send((scope, Box::new(work))).await;
        sent.map_err(|_| stopped())?;
        answer.await.map_err(|_| stopped())?
    }
}
