//! How agents store and fetch checkpoints.

use std::io::ErrorKind;

use axum::extract::{Path, State};
use bytes::Bytes;
use rove_checkpoint::{Digest, Manifest, Rank};
use rove_protocol::link::{self, Commit, Round};
use rove_protocol::rest::Usage;
use rove_protocol::{Code, Problem};
use tokio::runtime::Handle;

use super::App;
use super::agents::{After, Caller, decode};
use super::error::{Result, blocking, internal};
use crate::core::SavedRank;
use crate::owner::Owned;
use crate::store::Checkpoints;

fn refused_checkpoint(error: rove_checkpoint::Error) -> Problem {
    match error {
        rove_checkpoint::Error::Io { .. } => internal(error),
        _ => Code::BadRequest.because(error),
    }
}

fn parse_digest(text: &str) -> Result<Digest> {
    Ok(text.parse().map_err(refused_checkpoint)?)
}

pub async fn manifest(
    State(app): State<App>,
    caller: Caller,
    Path((.., number)): After<u64>,
) -> Result<Vec<u8>> {
    let newest = caller.read(&app, |job, _| job.checkpoint.clone()).await?;
    let Some(checkpoint) = newest.filter(|newest| newest.number == number) else {
        return Err(Code::NoSuchFile
            .because(format!("checkpoint {number} is not kept"))
            .into());
    };
    read_stored(app, caller, move |checkpoints| {
        let bytes = match std::fs::read(checkpoints.manifest_path(checkpoint.manifest)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            read => read.map_err(internal)?,
        };
        Manifest::from_bytes(&bytes).map_err(refused_checkpoint)?;
        Ok(bytes)
    })
    .await
}

/// Reads a piece of the checkpoint that an attempt starts from. Damage makes the job fall back.
async fn read_stored(
    app: App,
    Caller { id, attempt }: Caller,
    read: impl FnOnce(&Checkpoints) -> std::result::Result<Vec<u8>, Problem> + Send + 'static,
) -> Result<Vec<u8>> {
    let store = app.store.clone();
    let read = blocking(move || Ok(read(&store.checkpoints(id)?.read()))).await?;
    if let Err(
        damage @ Problem {
            code: Code::BadRequest,
            ..
        },
    ) = &read
    {
        let detail = damage.detail.clone();
        // The attempt is fenced if another of its requests has found damage too.
        let _ = app
            .owner
            .call(move |owned| owned.core.fall_back(id, attempt, &detail))
            .await;
    }
    Ok(read?)
}

pub async fn chunk(
    State(app): State<App>,
    caller: Caller,
    Path((.., digest)): After<String>,
) -> Result<Vec<u8>> {
    let digest = parse_digest(&digest)?;
    caller.read(&app, |_, _| ()).await?;
    let read = move |it: &Checkpoints| it.chunks.read_encoded(&digest).map_err(refused_checkpoint);
    read_stored(app, caller, read).await
}

/// Begins the upload of a member's part of a checkpoint. The first to come removes what failed
/// uploads have left, or a disk that was once too full for a checkpoint would stay so.
pub async fn missing(
    State(app): State<App>,
    caller: Caller,
    Path((.., serial)): After<u64>,
    body: Bytes,
) -> Result<Vec<u8>> {
    caller.may_write(&app).await?;
    blocking(move || {
        let manifest = Manifest::from_bytes(&body).map_err(refused_checkpoint)?;
        let checkpoints = app.store.checkpoints(caller.id)?;
        let checkpoints = checkpoints.write();
        let round = checkpoints.round(caller.attempt, serial);
        if !round.exists() {
            collect(&app, caller, &checkpoints, &manifest);
            std::fs::create_dir(round)?;
        }
        Ok(link::encode(&checkpoints.missing(&manifest)))
    })
    .await
}

/// The caller holds the write lock, so the committed checkpoints cannot change meanwhile. A fenced
/// attempt collects nothing, since its successor may be uploading.
fn collect(app: &App, Caller { id, attempt }: Caller, checkpoints: &Checkpoints, next: &Manifest) {
    let committed = app.owner.call(move |owned| {
        let job = owned.core.job(id)?;
        let kept = job.checkpoint.iter().chain(&job.fallback);
        let digests: Vec<Digest> = kept.map(|it| it.manifest).collect();
        Ok((job.attempt == attempt && !job.state().has_ended()).then_some(digests))
    });
    if let Ok(Some(committed)) = Handle::current().block_on(committed)
        && let Err(error) = checkpoints.collect(&committed, next)
    {
        tracing::warn!("cannot remove old checkpoints of job {id}: {error:#}");
    }
}

/// A chunk is named by its content and counts only once a commit names it, so it needs no fence.
pub async fn put_chunk(
    State(app): State<App>,
    caller: Caller,
    Path((.., digest)): After<String>,
    body: Bytes,
) -> Result<()> {
    let digest = parse_digest(&digest)?;
    caller.may_write(&app).await?;
    blocking(move || {
        let checkpoints = app.store.checkpoints(caller.id)?;
        Ok(checkpoints
            .read()
            .chunks
            .write_encoded(&digest, &body)
            .map_err(refused_checkpoint)?)
    })
    .await
}

/// Stores a member's part. The last one commits the checkpoint.
pub async fn commit(State(app): State<App>, caller: Caller, body: Bytes) -> Result<()> {
    caller.may_write(&app).await?;
    let members = caller.read(&app, |_, run| run.members.len()).await?;
    blocking(move || {
        let part: Commit = decode(&body)?;
        // Held throughout, so that nothing is collected between check and commit.
        let checkpoints = app.store.checkpoints(caller.id)?;
        let checkpoints = checkpoints.write();
        let round = checkpoints.round(caller.attempt, part.round.serial);
        // The request is a repeated one, and its round is over.
        if !round.exists() {
            return Ok(());
        }
        match checkpoints.put_part(&round, (part.member, members), &body)? {
            Some(parts) => commit_whole(&app, caller, &checkpoints, &parts),
            None => Ok(()),
        }
    })
    .await
}

fn commit_whole(
    app: &App,
    caller: Caller,
    checkpoints: &Checkpoints,
    parts: &[Vec<u8>],
) -> Result<()> {
    let Caller { id, attempt } = caller;
    let (commit, manifest) = merge(parts)?;
    if let Some(digest) = checkpoints.missing(&manifest).first() {
        return Err(Code::Incomplete
            .because(format!("chunk {digest} is not stored"))
            .into());
    }
    let stored = app.store.sync_logs(id)?;
    let is_stored = |(index, rank): (u32, &Rank)| {
        let mut streams = stored.iter().zip(rank.output);
        streams.all(|(lengths, needed)| needed <= lengths.get(&index).copied().unwrap_or(0))
    };
    if !(0..).zip(&manifest.ranks).all(is_stored) {
        return Err(Code::Incomplete
            .because("the checkpoint's output is not stored")
            .into());
    }
    let digest = checkpoints.put_manifest(&manifest.to_bytes())?;
    let ranks = manifest.ranks.iter().map(|rank| SavedRank {
        output: rank.output,
        has_exited: rank.exit.is_some(),
    });
    let ranks = ranks.collect();
    let commit = move |owned: &mut Owned| owned.core.commit((id, attempt), &commit, digest, ranks);
    Handle::current().block_on(app.owner.call(commit))?;
    collect(app, caller, checkpoints, &manifest);
    Ok(())
}

fn merge(parts: &[Vec<u8>]) -> Result<(Commit, Manifest)> {
    let parts: Vec<Commit> = parts
        .iter()
        .map(|part| decode(part))
        .collect::<Result<_>>()?;
    let manifests = parts
        .iter()
        .map(|part| Manifest::from_bytes(&part.manifest));
    let manifests = manifests.collect::<std::result::Result<_, _>>();
    let manifest = manifests
        .and_then(Manifest::merge)
        .map_err(refused_checkpoint)?;
    let commit = Commit {
        member: 0,
        round: Round {
            hold: parts.iter().all(|part| part.round.hold),
            ..parts[0].round
        },
        usage: Usage::of_parts(parts.iter().map(|part| &part.usage)),
        bytes_sent: parts.iter().map(|part| part.bytes_sent).sum(),
        hot_bytes: parts.iter().map(|part| part.hot_bytes).sum(),
        pause_seconds: (parts.iter().map(|part| part.pause_seconds)).fold(0.0, f64::max),
        manifest: Vec::new(),
    };
    Ok((commit, manifest))
}
