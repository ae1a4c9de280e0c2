//! Moves a job's files and checkpoints between its folder and the server.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use reqwest::Method;
use rove_archive::Unpacker;
use rove_checkpoint::{ChunkStore, Digest, Directory, Manifest, manifest_name};
use rove_protocol::link::{self, Assignment, Commit, Order, Origin, SubmittedFile};
use tokio::task::spawn_blocking;

use crate::api::Api;
use crate::folder::Folder;
use crate::limits::CHUNKS_IN_FLIGHT;
use crate::spool::Spool;

/// Fetches what a part's runner needs before it is started: the module, and what a job begins with.
pub async fn fetch_submission(
    api: &Api,
    folder: &Folder,
    assignment: &Assignment,
    order: Order,
) -> Result<()> {
    fetch_file(api, folder, SubmittedFile::Module).await?;
    tokio::fs::create_dir(folder.work()).await?;
    let begins = order.origin == Origin::Beginning;
    if begins && assignment.was_saved {
        // This leaves the part's share of the checkpoint as a `Download` would.
        fetch_archive(api, folder, SubmittedFile::Checkpoint, folder.checkpoint()).await?;
        let path = folder.checkpoint().join(manifest_name(1));
        let whole = tokio::fs::read(&path).await?;
        tokio::fs::remove_file(path).await?;
        lay_out_part(folder, &whole, assignment, order.part).await?;
    } else if begins && order.part == 0 {
        if assignment.has_stdin {
            fetch_file(api, folder, SubmittedFile::Stdin).await?;
        }
        fetch_archive(api, folder, SubmittedFile::Inputs, folder.work()).await?;
    }
    Ok(())
}

async fn fetch_file(api: &Api, folder: &Folder, file: SubmittedFile) -> Result<()> {
    Ok((api.download(&format!("/parts/{file}"), &folder.submitted(file))).await?)
}

async fn fetch_archive(
    api: &Api,
    folder: &Folder,
    file: SubmittedFile,
    into: PathBuf,
) -> Result<()> {
    fetch_file(api, folder, file).await?;
    let archive = folder.submitted(file);
    spawn_blocking(move || {
        let mut unpacker = Unpacker::new(&into)?;
        unpacker.unpack(BufReader::new(File::open(&archive)?))?;
        unpacker.finish()?;
        anyhow::Ok(std::fs::remove_file(archive)?)
    })
    .await?
}

/// Writes the manifest of one part's share of a checkpoint, for the runner.
async fn lay_out_part(
    folder: &Folder,
    whole: &[u8],
    assignment: &Assignment,
    part: usize,
) -> Result<Manifest> {
    let ranks = assignment.parts.get(part).context("it has no ranks")?;
    let mut whole = Manifest::from_bytes(whole)?;
    if whole.settings.ranks != assignment.world {
        whole.resize_world(assignment.world)?;
    }
    // The runner has the module already.
    let manifest = Manifest {
        module: Default::default(),
        ..whole.part(ranks)
    };
    tokio::fs::write(folder.manifest(), manifest.to_bytes()).await?;
    Ok(manifest)
}

/// Fetches one part's share of one checkpoint after another.
pub struct Download<'a> {
    api: &'a Api,
    folder: &'a Folder,
    assignment: &'a Assignment,
    part: usize,
    chunks: Arc<ChunkStore>,
    present: BTreeSet<Digest>,
}

impl<'a> Download<'a> {
    pub fn new(
        api: &'a Api,
        folder: &'a Folder,
        assignment: &'a Assignment,
        part: usize,
    ) -> Result<Self> {
        Ok(Self {
            api,
            folder,
            assignment,
            part,
            chunks: open_chunks(folder)?,
            present: BTreeSet::new(),
        })
    }

    /// Leaves its manifest in the folder, and gives the bytes of chunks that it had to download.
    pub async fn checkpoint(&mut self, number: u64) -> Result<u64> {
        let api = self.api;
        let whole = api.get(&format!("/checkpoints/{number}")).await?;
        let manifest = lay_out_part(self.folder, &whole, self.assignment, self.part).await?;
        let mut wanted = manifest.chunks();
        wanted.retain(|digest| self.present.insert(*digest));
        let (own, store) = (self.folder.clone(), self.chunks.clone());
        let missing = spawn_blocking(move || take_over(&own, &store, wanted)).await?;
        let fetch = |digest: Digest| {
            let chunks = self.chunks.clone();
            async move {
                let encoded = api.get(&format!("/chunks/{digest}")).await?;
                let size = encoded.len() as u64;
                spawn_blocking(move || chunks.write_encoded(&digest, &encoded)).await??;
                anyhow::Ok(size)
            }
        };
        total(stream::iter(missing).map(fetch)).await
    }
}

/// Links the chunks that the job's previous run has saved on this host, which are all those of the
/// ranks that stay. Gives the rest.
fn take_over(
    folder: &Folder,
    store: &ChunkStore,
    mut wanted: BTreeSet<Digest>,
) -> BTreeSet<Digest> {
    let siblings = folder.siblings().into_iter();
    for earlier in siblings.filter_map(|run| Directory::open(run.checkpoint()).ok()) {
        wanted.retain(|digest| {
            let [from, to] = [earlier.chunks(), store].map(|it| it.path().join(digest.to_string()));
            std::fs::hard_link(from, to).is_err()
        });
    }
    wanted
}

/// Runs a few transfers at a time, and adds up their sizes.
async fn total(transfers: impl Stream<Item = impl Future<Output = Result<u64>>>) -> Result<u64> {
    let sizes = transfers.buffer_unordered(CHUNKS_IN_FLIGHT);
    Ok(sizes.try_collect::<Vec<u64>>().await?.iter().sum())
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
    let path = format!("/missing/{}", commit.round.serial);
    let missing: Vec<Digest> = api
        .ask(Method::POST, &path, commit.manifest.clone())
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
    commit.bytes_sent =
        commit.manifest.len() as u64 + total(stream::iter(missing).map(send)).await?;
    spool.flush().await?;
    Ok(api.post("/checkpoints", link::encode(&commit)).await?)
}

/// Without the folder's lock, which is the runner's.
fn open_chunks(folder: &Folder) -> Result<Arc<ChunkStore>> {
    std::fs::create_dir_all(folder.checkpoint()).context("cannot make a folder for checkpoints")?;
    let directory = Directory::open(folder.checkpoint())?;
    Ok(Arc::new(
        ChunkStore::open(directory.chunks().path())?.into_scratch(),
    ))
}
