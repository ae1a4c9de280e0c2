//! Fetches a job's files or one of its checkpoints into a folder.

use std::fs::{self, File};
use std::io::BufReader;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use reqwest::{Method, Response};
use rove_archive::Unpacker;
use rove_protocol::storage::{CHECKPOINT_HEADER, list_of_files};
use rove_protocol::{JobId, rest};
use tempfile::TempDir;

use crate::{Client, progress};

/// Where an archive is unpacked, within its temporary folder.
const TREE: &str = "tree";
/// The two blocks of zeros that end an archive.
const EMPTY_ARCHIVE_BYTES: u64 = 1024;

/// Gives the number of the checkpoint that they come from too, unless they are a result. One
/// request gives all of it, since a job that runs would answer each differently.
pub async fn fetch_files(
    client: &Client,
    id: JobId,
    output: &Path,
) -> Result<(Vec<rest::File>, Option<u64>)> {
    let request = client.api(Method::GET, &format!("/jobs/{id}/files.tar"));
    let response = client.send(request).await?;
    let checkpoint = response.headers().get(CHECKPOINT_HEADER);
    let checkpoint = checkpoint.and_then(|it| it.to_str().ok()?.parse().ok());
    if response.content_length() == Some(EMPTY_ARCHIVE_BYTES) {
        return Ok((Vec::new(), checkpoint));
    }
    let fetched = async {
        fs::create_dir_all(output)?;
        let (aside, paths) = fetch_aside(client, response, output).await?;
        let (tree, mut files) = (aside.path().join(TREE), Vec::new());
        let mut outputs = Vec::new();
        for path in &paths {
            let metadata = fs::metadata(tree.join(path))?;
            files.push((path.as_os_str().as_bytes(), metadata.len()));
            let (path, mode) = (path.clone(), metadata.mode() & 0o777);
            outputs.push(rove_checkpoint::Output { path, mode });
        }
        rove_checkpoint::export(&tree, &outputs, output)?;
        anyhow::Ok(list_of_files(&files))
    };
    let fetched = fetched.await;
    let files = fetched.with_context(|| format!("cannot fetch the files into {output:?}"))?;
    Ok((files, checkpoint))
}

/// Takes the content of the archive's one folder. A checkpoint must not be mixed with another.
pub async fn fetch_checkpoint(
    client: &Client,
    id: JobId,
    number: u64,
    output: &Path,
) -> Result<()> {
    let is_in_use = fs::read_dir(output).is_ok_and(|mut entries| entries.next().is_some());
    ensure!(
        !is_in_use,
        "it is not empty: name another folder with --output"
    );
    fs::create_dir_all(output)?;
    let directory = rove_checkpoint::Directory::open(output)?;
    directory.make_private();
    let path = format!("/jobs/{id}/checkpoints/{number}");
    let response = client.send(client.api(Method::GET, &path)).await?;
    let (aside, _) = fetch_aside(client, response, output).await?;
    let top = fs::read_dir(aside.path().join(TREE))?.next();
    for entry in fs::read_dir(top.context("the archive is empty")??.path())? {
        let entry = entry?;
        fs::rename(entry.path(), output.join(entry.file_name()))?;
    }
    directory.make_private();
    Ok(())
}

/// Unpacks an archive into a temporary folder within `output`, so that a bad or broken download
/// replaces nothing. Gives the archive's paths too.
async fn fetch_aside(
    client: &Client,
    response: Response,
    output: &Path,
) -> Result<(TempDir, Vec<PathBuf>)> {
    let aside = tempfile::Builder::new()
        .prefix(".rove-fetch")
        .tempdir_in(output)?;
    let archive = aside.path().join("archive");
    let bar = progress::bar("fetching", response.content_length());
    client
        .save(response, &archive, |bytes| bar.inc(bytes))
        .await?;
    let mut unpacker = Unpacker::new(&aside.path().join(TREE))?;
    unpacker.unpack(BufReader::new(File::open(&archive)?))?;
    fs::remove_file(archive)?;
    Ok((aside, unpacker.finish()?))
}
