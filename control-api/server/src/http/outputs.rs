//! Where a job's files are taken from: its result, or else a checkpoint.

use std::io;
use std::sync::Arc;

use rove_checkpoint::{Digest, Manifest};
use rove_protocol::rest::{Event, EventKind, JobState};
use rove_protocol::{Code, JobId, Problem};
use tokio::time::{Instant, timeout_at};

use super::error::{Result, internal};
use super::{App, jobs};
use crate::core::{Job, Request};
use crate::limits::STEADINESS_PATIENCE;
use crate::store::{
    ARCHIVE_END, Checkpoints, Download, Entry, Files, Pin, SavedFiles, Store, kept,
};

pub enum Outputs {
    None,
    Delivered(Files, Vec<Entry>),
    /// With the checkpoint's number.
    Saved(SavedFiles, u64),
}

/// A checkpoint that stays in the store while it is read.
pub struct Pinned {
    pub checkpoints: Arc<Checkpoints>,
    pub pin: Arc<Pin>,
    digest: Digest,
    number: u64,
}

impl Pinned {
    /// Only in the owner's task.
    pub fn of(store: &Store, job: &Job, number: u64) -> std::result::Result<Self, Problem> {
        let id = job.id;
        let Some(checkpoint) = kept(job).find(|it| it.number == number && job.keeps(number)) else {
            return Err(Code::NoSuchFile.because(format!(
                "job {id} has no checkpoint {number} now: it keeps its newest two, until it succeeds"
            )));
        };
        let (checkpoints, digest) = (store.checkpoints(id), checkpoint.manifest);
        Ok(Self {
            pin: checkpoints.pin(Some(digest), None),
            checkpoints,
            digest,
            number,
        })
    }

    pub async fn manifest(&self) -> Result<(Manifest, bytes::Bytes)> {
        let number = self.number;
        let damaged = |error| internal(format!("checkpoint {number} cannot be read: {error}"));
        Ok((self.checkpoints.manifest(self.digest).await?).map_err(damaged)?)
    }
}

impl Outputs {
    /// Those of the checkpoint with this number, or else the newest that the store has.
    pub async fn find(app: &App, id: JobId, checkpoint: Option<u64>) -> Result<Self> {
        let candidates = app.owner.call_for(id, move |owned| {
            let (store, job) = (&owned.store, owned.core.job(id)?);
            let number = checkpoint.or(job.checkpoint_number().filter(|_| job.may_run_again()));
            let pinned = number.map(|number| Pinned::of(store, job, number));
            let end = job.end().filter(|_| checkpoint.is_none());
            let has_result = end.is_some_and(|end| end.delivered || end.resumable);
            let files = has_result.then(|| store.results.files(id, job.attempt));
            Ok((files, job.may_run_again(), pinned.transpose()?))
        });
        let (files, may_run_again, pinned) = candidates.await?;
        // An attempt that is cancelled while it loads hands in a result, but has no files yet.
        if let Some(files) = files
            && (!may_run_again || files.are_stored().await?)
        {
            let entries = files.entries().await?;
            return Ok(Self::Delivered(files, entries));
        }
        let Some(pinned) = pinned else {
            return Ok(Self::None);
        };
        let (manifest, _) = pinned.manifest().await?;
        let known = &app.store.content_digests;
        let files = SavedFiles::read(pinned.checkpoints, pinned.pin, manifest, known).await?;
        Ok(Self::Saved(files, pinned.number))
    }

    pub fn checkpoint(&self) -> Option<u64> {
        match self {
            Self::Saved(_, number) => Some(*number),
            _ => None,
        }
    }

    /// Each file's path and size.
    pub fn list(&self) -> Vec<(&[u8], u64)> {
        match self {
            Self::None => Vec::new(),
            Self::Delivered(_, entries) => entries.iter().map(|it| (it.path(), it.size)).collect(),
            Self::Saved(saved, _) => {
                let files = saved.files.iter();
                files
                    .map(|it| (&it.path.0[..], it.content.length))
                    .collect()
            }
        }
    }

    /// By its place in the list.
    pub async fn download(self, index: usize) -> io::Result<Download> {
        match self {
            Self::None => Err(io::ErrorKind::NotFound.into()),
            Self::Delivered(files, entries) => files.download(&entries[index]).await,
            Self::Saved(saved, _) => Ok(saved.download(index)),
        }
    }

    /// As a tar archive.
    pub async fn download_all(self) -> io::Result<Download> {
        let download = match self {
            Self::None => None,
            Self::Delivered(files, _) => files.download_all().await?,
            Self::Saved(saved, _) => Some(saved.download_all()?),
        };
        Ok(download.unwrap_or_else(|| Download::of(&ARCHIVE_END)))
    }
}

/// Has a running job take a checkpoint, and returns when that has succeeded or cannot.
pub async fn save_now(app: &App, id: JobId) -> Result<()> {
    let Some(mine) = ask_for_checkpoint(app, id).await? else {
        return Ok(());
    };
    let settles = |event: &Event| match event.kind {
        EventKind::Checkpointed { request, .. } | EventKind::CheckpointFailed { request } => {
            request >= mine
        }
        EventKind::Interrupted | EventKind::Suspended { .. } | EventKind::Ended { .. } => true,
        EventKind::Migrated { .. } | EventKind::MigrationFailed => true,
        _ => false,
    };
    let mut read = mine + 1;
    loop {
        let asked =
            (app.owner).call_for(id, move |it| Ok((it.core.job(id)?.events, it.follow(id))));
        let (events, mut news) = asked.await?;
        if events > read
            && jobs::events(app, id, read, u64::MAX)
                .await?
                .iter()
                .any(settles)
        {
            return Ok(());
        }
        read = events;
        news.changed().await.map_err(internal)?;
    }
}

/// Gives the offset of the request's event, if the job runs and comes to take one.
async fn ask_for_checkpoint(app: &App, id: JobId) -> Result<Option<u64>> {
    let deadline = Instant::now() + STEADINESS_PATIENCE;
    let runs = |job: &Job| matches!(job.state(), JobState::Running | JobState::Migrating);
    if !app.owner.look_at(id, move |_, job| runs(job)).await? {
        return Ok(None);
    }
    // The checkpoint would wait for the store, however long.
    app.store.check_presence().await?;
    loop {
        let asked = app.owner.call(move |owned| {
            if !runs(owned.core.job(id)?) {
                return Ok(Ok(None));
            }
            let request = owned.core.request(id, Request::Checkpoint);
            Ok(request.map(Some).map_err(|_| owned.follow(id)))
        });
        match asked.await? {
            Ok(request) => return Ok(request),
            // It is in the middle of another change.
            Err(mut news) => {
                if timeout_at(deadline, news.changed()).await.is_err() || Instant::now() > deadline
                {
                    return Ok(None);
                }
            }
        }
    }
}
