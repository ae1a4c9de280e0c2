//! Moves a job's files and checkpoints between its folder and the server.

use std::fs::File;
use std::io::BufReader;
use std::sync::Arc;

use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::Method;
use rove_checkpoint::{ChunkStore, Digest, Directory, Manifest};
use rove_protocol::archive::Unpacker;
use rove_protocol::link::{self, Brief, Commit, Part};
use tokio::task::spawn_blocking;

use crate::api::Api;
use crate::folder::Folder;
use crate::limits::CHUNKS_IN_FLIGHT;
use crate::spool::Spool;

/// Fetches what was submitted, and fills the work directory.
pub async fn fetch_submission(api: &Api, folder: &Folder) -> Result<Brief> {
    let brief: Brief = api.ask(Method::GET, "/brief", Vec::new()).await?;
    let stdin = brief.has_stdin.then_some(Part::Stdin);
    for part in [Part::Module, Part::Inputs].into_iter().chain(stdin) {
        api.download(&format!("/parts/{part}"), &folder.part(part))
            .await?;
    }
    let (archive, work) = (folder.part(Part::Inputs), folder.work());
    spawn_blocking(move || {
        let mut unpacker = Unpacker::new(&work)?;
        unpacker.unpack(BufReader::new(File::open(&archive)?))?;
        unpacker.finish()?;
        anyhow::Ok(std::fs::remove_file(archive)?)
    })
    .await??;
    Ok(brief)
}

/// Fetches a checkpoint, and gives the lengths of its logs.
pub async fn fetch_checkpoint(api: &Api, folder: &Folder, number: u64) -> Result<[u64; 2]> {
    let bytes = api.get(&format!("/checkpoints/{number}")).await?;
    let manifest = Manifest::from_bytes(&bytes)?;
    tokio::fs::write(folder.manifest(), bytes).await?;
    tokio::fs::create_dir(folder.work()).await?;
    let chunks = open_chunks(folder)?;
    let fetch = |digest: Digest| {
        let chunks = chunks.clone();
        async move {
            let encoded = api.get(&format!("/chunks/{digest}")).await?;
            anyhow::Ok(spawn_blocking(move || chunks.write_encoded(&digest, &encoded)).await??)
        }
    };
    let fetches = stream::iter(manifest.chunks()).map(fetch);
    fetches
        .buffer_unordered(CHUNKS_IN_FLIGHT)
        .try_collect::<()>()
        .await?;
    Ok(manifest.ranks[0].output)
}

/// Sends the chunks that the server lacks, then the output, and commits. `commit` comes without
/// its manifest. The runner must take no other checkpoint meanwhile.
pub async fn send_checkpoint(
    api: &Api,
    folder: &Folder,
    spool: &Spool,
    mut commit: Commit,
) -> Result<()> {
    commit.manifest = tokio::fs::read(folder.manifest()).await?;
    let missing: Vec<Digest> = api
        .ask(Method::POST, "/missing", commit.manifest.clone())
        .await?;
    let chunks = open_chunks(folder)?;
    let send = |digest: Digest| {
        let chunks = chunks.clone();
        async move {
            let encoded = spawn_blocking(move || chunks.read_encoded(&digest)).await??;
            let size = encoded.len() as u64;
            api.call(Method::PUT, &format!("/chunks/{digest}"), encoded)
                .await?;
            anyhow::Ok(size)
        }
    };
    let sends = stream::iter(missing)
        .map(send)
        .buffer_unordered(CHUNKS_IN_FLIGHT);
    let sizes: Vec<u64> = sends.try_collect().await?;
    commit.bytes_sent = commit.manifest.len() as u64 + sizes.iter().sum::<u64>();
    spool.flush().await?;
    Ok(api.post("/checkpoints", link::encode(&commit)).await?)
}

/// Without the folder's lock, which is the runner's.
fn open_chunks(folder: &Folder) -> Result<Arc<ChunkStore>> {
    std::fs::create_dir_all(folder.checkpoint()).context("cannot make a folder for checkpoints")?;
    let directory = Directory::open(folder.checkpoint())?;
    Ok(Arc::new(ChunkStore::open(directory.chunks().path())?))
}
