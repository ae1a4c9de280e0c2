//! What the server stores for whom, and the jobs that it has set aside.

use std::collections::{BTreeMap, HashSet};

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use rove_checkpoint::Digest;
use rove_protocol::access::Role;
use rove_protocol::storage::{Storage, UserStorage};
use rove_protocol::{JobId, rest};

use super::error::Result;
use super::jobs::view;
use super::requests::NoMode;
use super::{App, Caller};
use crate::core::Job;
use crate::owner::Owned;
use crate::store::{Store, recovery};

/// Adds up jobs, and counts a module or inputs that several of them share once.
#[derive(Default)]
struct Tally {
    jobs: u64,
    bytes: u64,
    parts: HashSet<Digest>,
}

impl Tally {
    fn add(&mut self, store: &Store, job: &Job) {
        let parts = store.submitted.sizes(job.id).into_iter();
        let counted = parts.filter(|(digest, _)| !self.parts.insert(*digest));
        self.bytes += (job.stored_bytes()).saturating_sub(counted.map(|(_, bytes)| bytes).sum());
        self.jobs += 1;
    }
}

/// Of all jobs that the database knows.
pub fn stored_bytes(owned: &Owned) -> u64 {
    let mut all = Tally::default();
    for job in owned.core.jobs().iter() {
        all.add(&owned.store, job);
    }
    all.bytes
}

/// Show what the server stores, by user
#[utoipa::path(get, path = "/storage", responses((status = 200, description = "For the jobs that the caller may see", body = Storage)))]
pub async fn show_storage(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
) -> Result<Json<Storage>> {
    let set_aside = match caller.role {
        Role::Admin => app.store.set_aside.jobs(),
        _ => Vec::new(),
    };
    let counted = app.owner.observe(move |owned| {
        let (mut all, mut by_user) = (Tally::default(), BTreeMap::<&str, Tally>::new());
        for job in owned.core.jobs().iter() {
            let owner = job.submission.owner.as_str();
            if caller.only_owner().is_none_or(|only| only == owner) {
                all.add(&owned.store, job);
                by_user.entry(owner).or_default().add(&owned.store, job);
            }
        }
        let users = by_user.into_iter().map(|(name, tally)| UserStorage {
            name: name.into(),
            jobs: tally.jobs,
            bytes: tally.bytes,
        });
        Ok((all.bytes, users.collect()))
    });
    let (bytes, users) = counted.await?;
    Ok(Json(Storage {
        bytes,
        users,
        retention_seconds: app.store.retention.map(|it| it.as_secs_f64()),
        set_aside,
    }))
}

/// Make a job again of one that is set aside
#[utoipa::path(
    post, path = "/storage/set-aside/{job}/recover", params(("job" = String, Path)),
    responses((status = 200, description = "The job. If it had not ended, it goes on", body = rest::Job))
)]
pub async fn recover_set_aside(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<JobId>,
    _: Query<NoMode>,
) -> Result<Json<rest::Job>> {
    app.store.set_aside.check(id)?;
    let recovery = recovery::prepare_recovery(&app.store, id, &caller.name).await?;
    (app.owner
        .call(|owned| recovery::recover(&owned.store, &mut owned.core, recovery)))
    .await?;
    Ok(Json(view(&app, id).await?))
}

/// Remove all that the store has of a job that is set aside
#[utoipa::path(
    delete, path = "/storage/set-aside/{job}", params(("job" = String, Path)),
    responses((status = 204, description = "It is gone"))
)]
pub async fn remove_set_aside(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<JobId>,
    _: Query<NoMode>,
) -> Result<StatusCode> {
    (app.owner.call(move |owned| {
        owned.store.set_aside.check(id)?;
        owned.core.remove_unknown(id);
        owned.store.set_aside.strike_off(id);
        Ok(())
    }))
    .await?;
    tracing::info!(job = %id, by = %caller.name, "removed");
    Ok(StatusCode::NO_CONTENT)
}
