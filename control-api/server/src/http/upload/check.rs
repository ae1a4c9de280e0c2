//! `POST /jobs/check`. A browser hears no refusal while it is still sending, and cannot tell why a
//! connection broke. So it asks here, before an upload and after one that got no answer.

use axum::extract::State;
use axum::http::HeaderMap;
use axum::{Extension, Json};
use bytes::Bytes;
use rove_protocol::{JobSpec, Problem, rest};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{idempotency_key, spec};
use crate::http::error::{Result, blocking};
use crate::http::jobs::{parse_body, view};
use crate::http::{App, Caller, Routes, disk};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(check_upload))
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
struct PlannedUpload {
    #[schema(value_type = JobSpec)]
    spec: spec::Fields,
    /// The size of all its parts together.
    bytes: u64,
}

#[derive(Serialize, ToSchema)]
struct UploadCheck {
    /// The job that an upload with this key has made, or the first of its array.
    job: Option<rest::Job>,
    /// One for each field of the spec that would be refused, and one if the disk has no room.
    problems: Vec<Problem>,
}

/// Tells whether an upload would be refused for its spec or for lack of room, and whether its key has made a job
#[utoipa::path(
    post,
    path = "/jobs/check",
    params(("Idempotency-Key" = Option<String>, Header, description = "The upload's key")),
    request_body = PlannedUpload,
    responses((status = 200, description = "What was found. Nothing has changed", body = UploadCheck))
)]
async fn check_upload(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Json<UploadCheck>> {
    let planned: PlannedUpload = parse_body(&body, r#"{"spec": {"cores": 2}, "bytes": 1000}"#)?;
    let key = idempotency_key(&headers)?.map(|key| (caller.name.clone(), key));
    let made =
        (app.owner).observe(move |owned| Ok(key.and_then(|key| owned.core.jobs().made_by(&key))));
    let job = match made.await? {
        Some(id) => Some(view(&app, id).await?),
        None => None,
    };
    let problems = blocking(move || {
        let mut problems = spec::problems(&app, &caller, planned.spec);
        problems.extend(disk::check_room(&app, planned.bytes, app.disk.min_free_bytes).err());
        Ok(problems)
    });
    let problems = problems.await?;
    Ok(Json(UploadCheck { job, problems }))
}
