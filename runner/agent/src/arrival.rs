//! Gets a run's ranks onto this host: from their beginning, from a checkpoint, or ahead of a move.

use anyhow::{Context, Result, bail};
use rove_protocol::link::{Assignment, Order, Origin};

use crate::pipe::{News, Runner, Step};
use crate::supervisor::Run;
use crate::transfer::Download;

impl Run<'_> {
    /// Hands a started runner each checkpoint that its order names, until it has the last. Gives
    /// the news that comes after.
    pub async fn supply(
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
        let mut download = Download::new(&self.api, &self.folder, assignment, order.part)?;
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
}
