//! Sends a job to the server: its module and inputs, or its checkpoint.

use std::fs::{File, Permissions};
use std::io::{self, BufWriter, ErrorKind, Read, Seek};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use futures_util::TryStreamExt;
use reqwest::multipart::{Form, Part};
use reqwest::{Body, Method};
use rove_checkpoint::{Directory, Manifest};
use rove_protocol::limits::{Limits, MAX_STDIN_BYTES};
use rove_protocol::{JobSpec, rest};
use rove_units::format_size;
use tokio_util::io::ReaderStream;

use crate::{Client, progress};

const PIECE_BYTES: usize = 256 << 10;

/// What is sent, and how long it is: exactly for a file, and roughly for a pipe.
pub type Source = (File, u64);

pub async fn send(
    client: &Client,
    spec: &JobSpec,
    parts: Vec<(&'static str, Source)>,
    limits: &Limits,
) -> Result<rest::Job> {
    let mut form = Form::new().text("spec", serde_json::to_string(spec)?);
    let bar = progress::bar("sending", Some(0));
    for (name, (file, length)) in parts {
        check_size(name, length, limits)?;
        bar.inc_length(length);
        let (bar, is_file) = (bar.clone(), file.metadata()?.is_file());
        let body = file_body(file, move |bytes| bar.inc(bytes));
        let part = match is_file {
            true => Part::stream_with_length(body, length),
            false => Part::stream(body),
        };
        form = form.part(name, part);
    }
    let request = client.api(Method::POST, "/jobs").multipart(form);
    let job = client.json(request).await;
    bar.finish_and_clear();
    Ok(job?)
}

/// A body that tells `advance` the size of each piece that it hands on.
pub fn file_body(file: std::fs::File, advance: impl Fn(u64) + Send + 'static) -> Body {
    let pieces = ReaderStream::with_capacity(tokio::fs::File::from_std(file), PIECE_BYTES);
    Body::wrap_stream(pieces.inspect_ok(move |piece| advance(piece.len() as u64)))
}

fn whole(mut file: File) -> io::Result<Source> {
    file.rewind()?;
    let length = file.metadata()?.len();
    Ok((file, length))
}

/// A pipe's length shows only at its end. No server takes more than this of a module or stdin.
pub fn copy(from: impl Read) -> io::Result<Source> {
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut from.take(MAX_STDIN_BYTES + 1), &mut copy)?;
    whole(copy)
}

pub fn open(path: &Path) -> Result<Source> {
    let opened = File::open(path).and_then(|file| match file.metadata()?.is_file() {
        true => whole(file),
        false => copy(file),
    });
    opened.with_context(|| format!("cannot send {path:?}"))
}

fn check_size(part: &str, length: u64, limits: &Limits) -> Result<()> {
    let (limit, flag) = match part {
        "module" => (limits.module_bytes, "--max-module"),
        "stdin" => (limits.stdin_bytes, "--max-stdin"),
        _ => (limits.inputs_bytes, "--max-inputs"),
    };
    ensure!(
        length <= limit,
        "cannot send the {part}: the limit is {}, by the server's {flag}",
        format_size(limit)
    );
    Ok(())
}

/// By way of a copy, so that inputs follow the same rules as under `rove run`.
pub fn pack(inputs: &[PathBuf]) -> Result<Source> {
    let cannot_pack = "cannot pack the inputs in TMPDIR";
    let private = Permissions::from_mode(0o700);
    let folder = tempfile::Builder::new().permissions(private).tempdir();
    let folder = folder.context(cannot_pack)?;
    rove_checkpoint::copy_inputs(inputs, folder.path())?;
    let packed = tempfile::tempfile().context(cannot_pack)?;
    rove_archive::pack_folder(folder.path(), BufWriter::new(&packed)).context(cannot_pack)?;
    Ok(whole(packed)?)
}

/// Packs a checkpoint into a pipe, since TMPDIR may have no room for a copy. The server refuses an
/// archive that breaks off, which has no manifest. `hold` is kept until it is sent, since the
/// folder's job may still be running.
pub fn stream(directory: Directory, manifest: Manifest, hold: Option<File>) -> Result<Source> {
    let (store, chunks) = (directory.chunks(), manifest.chunks());
    let length = chunks.iter().filter_map(|it| store.encoded_size(it)).sum();
    let (reader, writer) = io::pipe()?;
    std::thread::Builder::new().spawn(move || {
        let files = directory.files_of(&manifest);
        let files = files.map(|file| file.map_err(io::Error::other));
        if let Err(cause) = rove_archive::pack_contents(files, &writer)
            && cause.kind() != ErrorKind::BrokenPipe
        {
            eprintln!("rove: cannot send the checkpoint: {cause}");
        }
        drop(hold);
    })?;
    Ok((OwnedFd::from(reader).into(), length))
}
