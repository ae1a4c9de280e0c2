//! One request to jobs that the caller names. Like a request to an array, it is one step.

use std::collections::{BTreeMap, BTreeSet};

use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use bytes::Bytes;
use rove_protocol::arrays::{ArrayChange, Refusal};
use rove_protocol::limits::MAX_ARRAY_JOBS;
use rove_protocol::rest::{JobState, Resume};
use rove_protocol::{Code, JobId, Problem};
use serde::Deserialize;
use utoipa::ToSchema;

use super::arrays::ask_one;
use super::error::Result;
use super::jobs::parse_body;
use super::requests::{NoMode, resume_with};
use super::{App, Caller};
use crate::core::{Core, Request};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Batch {
    request: BatchRequest,
    jobs: BTreeSet<JobId>,
    /// By id, the state in which the caller saw a job. It is refused if it is in another by now.
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, JobState>)]
    states: BTreeMap<JobId, JobState>,
    /// Only for the request `resume`.
    resume: Option<Resume>,
}

#[derive(Debug, Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum BatchRequest {
    Cancel,
    Resume,
    Remove,
}

impl Batch {
    /// None for a removal, which is no event of a job's.
    fn request(&self) -> Result<Option<Request>> {
        Ok(match (self.request, self.resume) {
            (BatchRequest::Resume, wishes) => Some(resume_with(wishes.unwrap_or_default())?),
            (_, Some(_)) => {
                let detail = "`resume` is only for the request of that name";
                return Err(Code::BadRequest.because(detail).at("resume").into());
            }
            (BatchRequest::Cancel, None) => Some(Request::Cancel),
            (BatchRequest::Remove, None) => None,
        })
    }

    /// The route names no job, so `access` cannot check whose they are.
    fn admit(&self, core: &Core, caller: &Caller, id: JobId) -> std::result::Result<(), Problem> {
        let job = core.job(id)?;
        if (caller.only_owner()).is_some_and(|owner| owner != job.submission.owner) {
            return Err(Code::Forbidden.because(format!("job {id} is not {}'s", caller.name)));
        }
        let state = job.state();
        if self.states.get(&id).is_some_and(|seen| *seen != state) {
            let detail = format!("job {id} has changed meanwhile: its state is now {state}");
            return Err(Code::WrongState.because(detail));
        }
        Ok(())
    }
}

/// Cancel, resume or remove the jobs that are named
#[utoipa::path(
    post, path = "/jobs/batch", request_body = Batch,
    responses((status = 202, description = "How it went for each", body = ArrayChange))
)]
pub async fn change_jobs(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    _: Query<NoMode>,
    body: Bytes,
) -> Result<(StatusCode, Json<ArrayChange>)> {
    let batch: Batch = parse_body(&body, r#"{"request": "cancel", "jobs": ["1", "2"]}"#)?;
    if batch.jobs.len() > MAX_ARRAY_JOBS {
        let detail = format!("name at most {MAX_ARRAY_JOBS} jobs at a time");
        return Err(Code::TooLarge.because(detail).at("jobs").into());
    }
    let (request, by) = (batch.request()?, caller.name.clone());
    let is_removal = request.is_none();
    let change = app.owner.call(move |owned| {
        let (core, mut change) = (&mut owned.core, ArrayChange::default());
        for &job in &batch.jobs {
            let outcome = batch.admit(core, &caller, job).and_then(|()| {
                match &request {
                    Some(request) => ask_one(core, job, request, &mut change),
                    None => core.remove(job).map(|()| change.done += 1)?,
                }
                Ok(())
            });
            if let Err(Problem { detail, .. }) = outcome {
                change.refused.push(Refusal { job, detail });
            }
        }
        Ok(change)
    });
    let change = change.await?;
    if is_removal {
        tracing::info!(jobs = change.done, %by, "removed");
    }
    Ok((StatusCode::ACCEPTED, Json(change)))
}
