//! The files that a job has made.

use std::path::PathBuf;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::response::Response;
use rove_protocol::archive::{self, Member};
use rove_protocol::{Code, JobId, rest};

use super::App;
use super::bodies::{OCTETS, respond, send_file, send_range};
use super::error::{Result, blocking};
use super::jobs::Id;
use crate::core::Phase;

/// Two blocks of zeros end a tar archive.
static EMPTY_ARCHIVE: [u8; 1024] = [0; 1024];

/// The archive of the accepted attempt, if it made any files.
async fn archive_path(app: &App, id: JobId) -> Result<Option<PathBuf>> {
    let path = app.owner.call(move |owned| {
        let job = owned.core.job(id)?;
        let Phase::Ended(end) = &job.phase else {
            let state = job.state();
            return Err(Code::WrongState.because(format!(
                "job {id} is {state}, and its files come when it ends: use `rove wait {id}` first"
            )));
        };
        Ok(end.delivered.then(|| owned.store.files(id, job.attempt)))
    });
    Ok(path.await?.filter(|path| path.exists()))
}

async fn members(archive: Option<PathBuf>) -> Result<Vec<Member>> {
    let Some(path) = archive else {
        return Ok(Vec::new());
    };
    blocking(move || Ok(archive::list_files(std::fs::File::open(path)?)?)).await
}

pub async fn files(State(app): State<App>, Id(id): Id) -> Result<Json<Vec<rest::File>>> {
    let members = members(archive_path(&app, id).await?).await?;
    let files = members.into_iter().map(|member| rest::File {
        path: member.path.to_string_lossy().into(),
        size: member.size,
    });
    Ok(Json(files.collect()))
}

pub async fn file(
    State(app): State<App>,
    Id(id): Id,
    Path((_, name)): Path<(String, String)>,
) -> Result<Response> {
    let archive = archive_path(&app, id).await?;
    let members = members(archive.clone()).await?;
    match archive.zip(
        members
            .iter()
            .find(|member| member.path.to_string_lossy() == name),
    ) {
        Some((archive, member)) => send_range(&archive, member.start, member.size).await,
        None => Err(Code::NoSuchFile
            .because(format!("job {id} made no file {name:?}"))
            .into()),
    }
}

pub async fn archive(State(app): State<App>, Id(id): Id) -> Result<Response> {
    match archive_path(&app, id).await? {
        Some(path) => send_file(&path).await,
        None => Ok(respond(OCTETS, Body::from(&EMPTY_ARCHIVE[..]))),
    }
}
