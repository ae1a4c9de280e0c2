//! Requests to all the jobs of an array. Each is one step, so no job starts in the room that
//! another has just left.

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use bytes::Bytes;
use rove_protocol::arrays::{ArrayChange, Refusal, Underway};
use rove_protocol::rest::{JobState, Resume};
use rove_protocol::{Code, JobId, Problem};

use super::error::Result;
use super::requests::{NoMode, parse_resume};
use super::{App, Caller};
use crate::core::{Core, Job, Request};

type Answer = Result<(StatusCode, Json<ArrayChange>)>;

pub fn first_member(core: &Core, array: JobId) -> std::result::Result<&Job, Problem> {
    let missing = || Code::NoSuchJob.because(format!("there is no array {array}: see `rove ls`"));
    core.jobs().members(array).next().ok_or_else(missing)
}

/// The jobs of an array to which a request applies. A resume undoes a suspension, and leaves the jobs
/// that were cancelled meanwhile. Only with none suspended does it take up those that have ended.
fn concerned(core: &Core, array: JobId, request: &Request) -> Vec<JobId> {
    let is_suspended = |job: &Job| job.state() == JobState::Suspended;
    let any_is_suspended = core.jobs().members(array).any(is_suspended);
    let concerned = core.jobs().members(array).filter(|job| match request {
        Request::Resume(_) if any_is_suspended => is_suspended(job),
        Request::Resume(_) => job.is_resumable(),
        // A job that the planner has suspended still wants a host, and would go on by itself.
        Request::Suspend if is_suspended(job) => job.wants_a_host(),
        _ => !job.state().has_ended(),
    });
    concerned.map(|job| job.id).collect()
}

/// Makes a request of one job among many, and notes how it went.
pub fn ask_one(core: &mut Core, job: JobId, request: &Request, change: &mut ArrayChange) {
    let is_done = |state: JobState| match request {
        Request::Cancel => state.has_ended(),
        Request::Suspend => state == JobState::Suspended,
        _ => state != JobState::Suspended,
    };
    match core.request(job, request.clone()) {
        Ok(_) if core.job(job).is_ok_and(|it| is_done(it.state())) => change.done += 1,
        Ok(request) => change.underway.push(Underway { job, request }),
        Err(Problem { detail, .. }) => change.refused.push(Refusal { job, detail }),
    }
}

async fn ask(app: &App, array: JobId, request: Request) -> Answer {
    let change = app.owner.call(move |owned| {
        let core = &mut owned.core;
        first_member(core, array)?;
        let mut change = ArrayChange::default();
        for job in concerned(core, array, &request) {
            ask_one(core, job, &request, &mut change);
        }
        Ok(change)
    });
    Ok((StatusCode::ACCEPTED, Json(change.await?)))
}

/// Remove an array whose jobs have all ended
#[utoipa::path(
    delete, path = "/arrays/{array}", params(("array" = String, Path)),
    responses((status = 204, description = "They are gone"))
)]
pub async fn remove_array(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Path(array): Path<JobId>,
    _: Query<NoMode>,
) -> Result<StatusCode> {
    let removed = app.owner.call(move |owned| {
        let core = &mut owned.core;
        first_member(core, array)?;
        let members = || core.jobs().members(array);
        if let Some(job) = members().find(|job| !job.state().has_ended()) {
            let (id, state) = (job.id, job.state());
            return Err(Code::WrongState.because(format!(
                "job {id} of array {array} is {state}: use `rove cancel {array}` first"
            )));
        }
        let jobs: Vec<JobId> = members().map(|job| job.id).collect();
        jobs.into_iter().try_for_each(|job| core.remove(job))
    });
    removed.await?;
    tracing::info!(%array, by = %caller.name, "removed");
    Ok(StatusCode::NO_CONTENT)
}

/// End an array's jobs
#[utoipa::path(
    post, path = "/arrays/{array}/cancel", params(("array" = String, Path)),
    responses((status = 202, description = "How it went for each", body = ArrayChange))
)]
pub async fn cancel_array(
    State(app): State<App>,
    Path(array): Path<JobId>,
    _: Query<NoMode>,
) -> Answer {
    ask(&app, array, Request::Cancel).await
}

/// Suspend an array's jobs
#[utoipa::path(
    post, path = "/arrays/{array}/suspend", params(("array" = String, Path)),
    responses((status = 202, description = "How it went for each", body = ArrayChange))
)]
pub async fn suspend_array(
    State(app): State<App>,
    Path(array): Path<JobId>,
    _: Query<NoMode>,
) -> Answer {
    ask(&app, array, Request::Suspend).await
}

/// Let an array's suspended jobs go on, or else those that have failed or were cancelled
#[utoipa::path(
    post, path = "/arrays/{array}/resume", params(("array" = String, Path)),
    request_body = Option<Resume>,
    responses((status = 202, description = "How it went for each", body = ArrayChange))
)]
pub async fn resume_array(
    State(app): State<App>,
    Path(array): Path<JobId>,
    _: Query<NoMode>,
    body: Bytes,
) -> Answer {
    ask(&app, array, parse_resume(&body)?).await
}
