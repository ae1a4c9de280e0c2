//! `rove submit`.

use std::fs::{File, Permissions};
use std::io::{self, BufWriter, ErrorKind, Read, Seek};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use reqwest::Method;
use reqwest::multipart::{Form, Part};
use rove_checkpoint::{Directory, Manifest};
use rove_client::Client;
use rove_job::local::stdin::{self, Redirected};
use rove_protocol::limits::{Limits, MAX_STDIN_BYTES};
use rove_protocol::link::name_hint;
use rove_protocol::{JobSpec, rest};
use rove_units::format_size;

use super::connection::ServerFlag;
use super::progress;
use crate::job_flags::JobFlags;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// A WASI command module, as `rove cc` makes; or a checkpoint folder, whose job then goes on
    #[arg(value_name = "MODULE|DIR")]
    module: PathBuf,
    /// Print the job as JSON, in place of its id; of an array, its first job
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: ServerFlag,
    /// The program's arguments
    #[arg(last = true)]
    args: Vec<String>,
    #[command(flatten)]
    flags: JobFlags,
}

/// What is sent, and how long it is: exactly for a file, and roughly for a pipe.
type Source = (File, u64);

impl Args {
    pub async fn run(self) -> Result<()> {
        let is_saved = self.module.is_dir();
        let spec = match is_saved {
            true => self.flags.to_changes(self.args.clone())?,
            false => self.new_spec()?,
        };
        let saved = is_saved.then(|| Saved::open(&self.module, &spec));
        let saved = saved.transpose()?;
        let takes_stdin = saved.as_ref().is_none_or(|it| it.manifest.stdin.is_none());
        if !takes_stdin && self.flags.stdin.is_some() {
            JobSpec::refuse_for_saved_job("stdin", "another --stdin")?;
        }
        let mut parts = Vec::new();
        if !is_saved {
            parts.push(("module", open(&self.module)?));
        }
        if takes_stdin {
            parts.extend(self.stdin()?.map(|source| ("stdin", source)));
        }
        let client = self.server.client()?;
        // Fails fast, and within a time limit, before a long upload that has none.
        let limits: Limits = client.get("/limits").await?;
        if let Some(saved) = saved {
            parts.push(("checkpoint", saved.stream()?));
        } else if !self.flags.inputs.is_empty() {
            parts.push(("inputs", pack(&self.flags.inputs)?));
        }
        let job = send(&client, &spec, parts, &limits).await?;
        // Only now, which has given the pipe's writer time to begin.
        if takes_stdin && self.flags.stdin.is_none() && stdin::has_waiting_data() {
            eprintln!(
                "rove: the job's standard input is empty, though data waits in the pipe to this \
                 command; to send that, submit with `--stdin -`"
            );
        }
        warn_of_unknown_hosts(&client, &spec.host).await;
        self.announce(job)
    }

    fn new_spec(&self) -> Result<JobSpec> {
        let mut spec = self.flags.to_spec(self.args.clone())?;
        super::server::check_spec(&spec)?;
        (spec.name).get_or_insert_with(|| JobSpec::name_after(&self.module));
        Ok(spec)
    }

    /// A pipe is read only if asked: it may never end, or hold the rest of the caller's script.
    fn stdin(&self) -> Result<Option<Source>> {
        let copied = match (&self.flags.stdin, Redirected::find()) {
            (Some(path), _) if !stdin::is_named_by(path) => return open(path).map(Some),
            (_, Some(rest)) if rest.length > MAX_STDIN_BYTES => bail!(
                "standard input is a file above the limit of {}: give it as an --input",
                format_size(MAX_STDIN_BYTES)
            ),
            (_, Some(rest)) => copy(rest),
            (Some(_), None) => stdin::open().and_then(copy),
            (None, None) => return Ok(None),
        };
        let copied = copied.context("cannot send the standard input")?;
        Ok(Some(copied).filter(|(_, length)| *length > 0 || self.flags.stdin.is_some()))
    }

    fn announce(&self, job: rest::Job) -> Result<()> {
        if self.json {
            return Ok(terminal::print_json(&job)?);
        }
        if let Some(array) = job.array {
            let last = job.id.0 + u64::from(array.size) - 1;
            eprintln!("rove: array {} has the jobs {} to {last}", array.id, job.id);
            return Ok(terminal::print(&array.id.to_string())?);
        }
        if let Some(reason) = job.reason.filter(|_| job.hosts.is_empty()) {
            eprintln!(
                "rove: job {} is {}: {}",
                job.id,
                job.state,
                terminal::line(&reason)
            );
        }
        Ok(terminal::print(&job.id.to_string())?)
    }
}

async fn send(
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
        let body = rove_client::file_body(file, move |bytes| bar.inc(bytes));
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

/// Such a host may yet join, so the job is not refused. Nor does a failure here undo its submission.
async fn warn_of_unknown_hosts(client: &Client, names: &[String]) {
    if names.is_empty() {
        return;
    }
    let Ok(hosts) = client.get::<Vec<rest::Host>>("/hosts").await else {
        return;
    };
    let known = || hosts.iter().map(|host| host.name.as_str());
    for name in names.iter().filter(|name| known().all(|it| it != *name)) {
        let hint = name_hint(name, known());
        let warning = format!("the server knows no host {name}{hint}");
        eprintln!("rove: {}", terminal::line(&warning));
    }
}

fn whole(mut file: File) -> io::Result<Source> {
    file.rewind()?;
    let length = file.metadata()?.len();
    Ok((file, length))
}

/// A pipe's length shows only at its end. No server takes more than this of a module or stdin.
fn copy(from: impl Read) -> io::Result<Source> {
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut from.take(MAX_STDIN_BYTES + 1), &mut copy)?;
    whole(copy)
}

fn open(path: &Path) -> Result<Source> {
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
fn pack(inputs: &[PathBuf]) -> Result<Source> {
    let cannot_pack = "cannot pack the inputs in TMPDIR";
    let private = Permissions::from_mode(0o700);
    let folder = tempfile::Builder::new().permissions(private).tempdir();
    let folder = folder.context(cannot_pack)?;
    rove_checkpoint::copy_inputs(inputs, folder.path())?;
    let packed = tempfile::tempfile().context(cannot_pack)?;
    rove_archive::pack_folder(folder.path(), BufWriter::new(&packed)).context(cannot_pack)?;
    Ok(whole(packed)?)
}

/// The checkpoint that `rove restore` would go on from.
struct Saved {
    directory: Directory,
    manifest: Manifest,
    /// The folder's job may still be running.
    _hold: Option<File>,
}

impl Saved {
    fn open(path: &Path, changes: &JobSpec) -> Result<Saved> {
        let directory = Directory::open(path)?;
        let _hold = directory.hold();
        let latest = (directory.latest()).with_context(|| format!("cannot submit {path:?}"))?;
        rove_job::local::tell_of_fallback(&latest, terminal::say);
        let manifest = latest.manifest;
        let limit = changes.time.or(manifest.settings.time_limit);
        rove_settings::check_time_left(limit, manifest.running_time)?;
        Ok(Saved {
            directory,
            manifest,
            _hold,
        })
    }

    /// Packs it into a pipe, since TMPDIR may have no room for a copy. The server refuses an archive
    /// that breaks off, which has no manifest.
    fn stream(self) -> Result<Source> {
        let (store, chunks) = (self.directory.chunks(), self.manifest.chunks());
        let length = chunks.iter().filter_map(|it| store.encoded_size(it)).sum();
        let (reader, writer) = io::pipe()?;
        std::thread::Builder::new().spawn(move || self.pack(writer))?;
        Ok((OwnedFd::from(reader).into(), length))
    }

    fn pack(self, to: io::PipeWriter) {
        let files = self.directory.files_of(&self.manifest);
        let files = files.map(|file| file.map_err(io::Error::other));
        if let Err(cause) = rove_archive::pack_contents(files, &to)
            && cause.kind() != ErrorKind::BrokenPipe
        {
            eprintln!("rove: cannot send the checkpoint: {cause}");
        }
    }
}
