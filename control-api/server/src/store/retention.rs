//! Removes jobs some time after their end, if the operator has asked for that.

use std::time::Duration;

use jiff::Timestamp;
use rove_protocol::{JobId, Problem};
use rove_units::format_duration;

use super::Store;
use crate::core::{Job, Phase};
use crate::owner::{Handle, Owned};
use crate::storage::limits::{CHORE_PERIOD, RETENTION_PERIOD};

impl Store {
    /// Never returns.
    pub(super) async fn apply_retention(&self, owner: &Handle) {
        let Some(retention) = self.retention else {
            return std::future::pending().await;
        };
        loop {
            tokio::time::sleep((retention / 10).clamp(CHORE_PERIOD, RETENTION_PERIOD)).await;
            // While the database is away, they stay until the next look.
            let removed = owner.call(move |owned| remove_expired(owned, retention));
            for id in removed.await.unwrap_or_default() {
                let retention = format_duration(retention);
                tracing::info!(job = %id, "removed, {retention} after its end (--retention)");
            }
        }
    }
}

fn remove_expired(owned: &mut Owned, retention: Duration) -> Result<Vec<JobId>, Problem> {
    let now = Timestamp::now();
    let is_old =
        |time| Duration::try_from(now.duration_since(time)).is_ok_and(|it| it >= retention);
    let recovered = &mut owned.store.set_aside.lock().recovered;
    recovered.retain(|_, time| !is_old(*time));
    let has_expired = |job: &&Job| {
        matches!(&job.phase, Phase::Ended(end) if is_old(end.time))
            && !recovered.contains_key(&job.id)
    };
    let expired: Vec<JobId> = owned
        .core
        .jobs()
        .filter(has_expired)
        .map(|job| job.id)
        .collect();
    expired.iter().try_for_each(|&id| owned.core.remove(id))?;
    Ok(expired)
}
