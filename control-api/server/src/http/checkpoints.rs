//! How agents store and fetch checkpoints.

use std::sync::Arc;

use axum::extract::{Path, State};
use bytes::Bytes;
use rove_checkpoint::{Digest, Error, Manifest};
use rove_protocol::link::{self, Commit, Round};
use rove_protocol::{Code, Problem};
use rove_status::Usage;

use super::App;
use super::agents::{After, Caller, decode};
use super::error::{Result, blocking};
use crate::core::SavedRank;
use crate::logs::is_logged;
use crate::store::{Checkpoints, Logs, RoundId, kept};

fn refused_checkpoint(error: Error) -> Problem {
    Code::BadRequest.because(error)
}

/// For one chunk, which shows that the caller is getting on. A migration's target may only read.
async fn for_transfer(app: &App, caller: Caller, writes: bool) -> Result<Arc<Checkpoints>> {
    let Caller { id, attempt } = caller;
    let checkpoints = app.owner.call_for(id, move |owned| {
        match writes {
            true => owned.core.jobs().writer(id, attempt)?,
            false => owned.core.jobs().reader(id, attempt)?.0,
        };
        owned.core.note_transfer(id, attempt);
        Ok(owned.store.checkpoints(id))
    });
    Ok(checkpoints.await?)
}

fn parse_digest(text: &str) -> Result<Digest> {
    Ok(text.parse().map_err(refused_checkpoint)?)
}

fn parse_manifest(bytes: &[u8]) -> Result<Manifest> {
    Ok(Manifest::from_bytes(bytes).map_err(refused_checkpoint)?)
}

pub async fn manifest(
    State(app): State<App>,
    caller: Caller,
    Path((.., number)): After<u64>,
) -> Result<Bytes> {
    let found = caller.as_reader(&app, move |store, job, _| {
        let checkpoint = kept(job).find(|it| it.number == number)?;
        Some((store.checkpoints(job.id), checkpoint.manifest))
    });
    let not_kept = || Code::NoSuchFile.because(format!("checkpoint {number} is not kept"));
    let (checkpoints, digest) = found.await?.ok_or_else(not_kept)?;
    let read = checkpoints.manifest(digest).await?;
    fall_back_from_damage(&app, caller, read.map(|(_, bytes)| bytes)).await
}

pub async fn chunk(
    State(app): State<App>,
    caller: Caller,
    Path((.., digest)): After<String>,
) -> Result<Bytes> {
    let digest = parse_digest(&digest)?;
    let checkpoints = for_transfer(&app, caller, false);
    let read = checkpoints.await?.chunk(digest).await?;
    fall_back_from_damage(&app, caller, read).await
}

/// For a piece of the checkpoint that an attempt starts from.
async fn fall_back_from_damage(
    app: &App,
    Caller { id, attempt }: Caller,
    read: std::result::Result<Bytes, Error>,
) -> Result<Bytes> {
    if let Err(damage) = &read {
        let cause = damage.to_string();
        // The attempt is fenced if another of its requests has found damage too.
        let fell = (app.owner).call_for(id, move |it| it.core.fall_back(id, attempt, &cause));
        let _ = fell.await;
    }
    Ok(read.map_err(refused_checkpoint)?)
}

/// Begins the upload of one part's share of a checkpoint.
pub async fn missing(
    State(app): State<App>,
    caller: Caller,
    Path((.., serial)): After<u64>,
    body: Bytes,
) -> Result<Vec<u8>> {
    let checkpoints = caller.as_writer(&app, |store, job| store.checkpoints(job.id));
    let checkpoints = checkpoints.await?;
    let chunks = blocking(move || Ok(parse_manifest(&body)?.chunks()));
    let pin = checkpoints.pin(None, Some(chunks.await?));
    checkpoints.join_round((caller.attempt, serial), pin.clone());
    Ok(link::encode(&checkpoints.missing(&pin).await?))
}

/// A chunk is named by its content and counts only once a commit names it, so it needs no fence.
pub async fn put_chunk(
    State(app): State<App>,
    caller: Caller,
    Path((.., digest)): After<String>,
    body: Bytes,
) -> Result<()> {
    let digest = parse_digest(&digest)?;
    let checkpoints = for_transfer(&app, caller, true).await?;
    match checkpoints.put_chunk(digest, body).await? {
        true => Ok(()),
        false => Err(refused_checkpoint(Error::DamagedChunk(digest)).into()),
    }
}

/// Stores one part's share. The last one commits the checkpoint.
pub async fn commit(State(app): State<App>, caller: Caller, body: Bytes) -> Result<()> {
    let share: Commit = decode(&body)?;
    let round: RoundId = (caller.attempt, share.round.serial);
    let open = caller.as_writer(&app, move |store, job| {
        let is_over = (job.checkpoint.as_ref()).is_some_and(|it| (it.attempt, it.serial) >= round);
        let count = job.run().filter(|_| !is_over)?.parts.len();
        Some((store.checkpoints(job.id), store.logs.of(job), count))
    });
    // The request is a repeated one.
    let Some((checkpoints, logs, count)) = open.await? else {
        return Ok(());
    };
    if share.part >= count {
        let detail = format!("the attempt has no part {}", share.part);
        return Err(Code::BadRequest.because(detail).into());
    }
    let Some(parts) = (checkpoints.put_part(round, (share.part, count), body)).await? else {
        return Ok(());
    };
    let mut committed = checkpoints.committed.lock().await;
    if *committed < Some(round) {
        commit_whole(&app, caller, &checkpoints, &logs, parts).await?;
        *committed = Some(round);
        checkpoints.close_round(round);
    }
    Ok(())
}

async fn commit_whole(
    app: &App,
    Caller { id, attempt }: Caller,
    checkpoints: &Checkpoints,
    logs: &Arc<Logs>,
    parts: Vec<Bytes>,
) -> Result<()> {
    let merged = blocking(move || {
        let (commit, manifest) = merge(&parts)?;
        let (bytes, chunks) = (manifest.to_bytes(), manifest.chunks());
        Ok((commit, chunks, manifest.ranks, Digest::of(&bytes), bytes))
    });
    let (commit, chunks, ranks, digest, bytes) = merged.await?;
    // Held until the core has the checkpoint, so that nothing is collected after the check.
    let pin = checkpoints.pin(Some(digest), Some(chunks));
    if let Some(digest) = checkpoints.missing(&pin).await?.first() {
        let detail = format!("chunk {digest} is not stored");
        return Err(Code::Incomplete.because(detail).into());
    }
    let (stored, ()) =
        tokio::try_join!(logs.sync(), checkpoints.put_manifest(digest, bytes.into()))?;
    if !is_logged(&ranks, &stored) {
        let detail = "the checkpoint's output is not stored";
        return Err(Code::Incomplete.because(detail).into());
    }
    let ranks = ranks.iter().map(SavedRank::from).collect();
    let committed = (app.owner).call_for(id, move |it| {
        it.core.commit((id, attempt), &commit, digest, ranks)
    });
    Ok(committed.await?)
}

fn merge(parts: &[Bytes]) -> Result<(Commit, Manifest)> {
    let parts: Vec<Commit> = parts.iter().map(|it| decode(it)).collect::<Result<_>>()?;
    let manifests = parts.iter().map(|part| parse_manifest(&part.manifest));
    let manifest =
        Manifest::merge(manifests.collect::<Result<_>>()?).map_err(refused_checkpoint)?;
    let commit = Commit {
        part: 0,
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
