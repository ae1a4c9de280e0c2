//! `rove submit`.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use rove_checkpoint::{Directory, Manifest};
use rove_client::Client;
use rove_client::upload::{self, Source};
use rove_job::local::stdin::{self, Redirected};
use rove_protocol::limits::{Limits, MAX_STDIN_BYTES};
use rove_protocol::link::name_hint;
use rove_protocol::{JobSpec, rest};
use rove_units::format_size;

use super::connection::ServerFlag;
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

impl Args {
    pub async fn run(self) -> Result<()> {
        let is_saved = self.module.is_dir();
        let spec = match is_saved {
            true => self.flags.to_changes(self.args.clone())?,
            false => self.new_spec()?,
        };
        let saved = is_saved.then(|| open_saved(&self.module, &spec));
        let saved = saved.transpose()?;
        let takes_stdin = saved.as_ref().is_none_or(|(_, it, _)| it.stdin.is_none());
        if !takes_stdin && self.flags.stdin.is_some() {
            JobSpec::refuse_for_saved_job("stdin", "another --stdin")?;
        }
        let mut parts = Vec::new();
        if !is_saved {
            parts.push(("module", upload::open(&self.module)?));
        }
        if takes_stdin {
            parts.extend(self.stdin()?.map(|source| ("stdin", source)));
        }
        let client = self.server.client()?;
        // Fails fast, and within a time limit, before a long upload that has none.
        let limits: Limits = client.get("/limits").await?;
        if let Some((directory, manifest, hold)) = saved {
            parts.push(("checkpoint", upload::stream(directory, manifest, hold)?));
        } else if !self.flags.inputs.is_empty() {
            parts.push(("inputs", upload::pack(&self.flags.inputs)?));
        }
        let job = upload::send(&client, &spec, parts, &limits).await?;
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
            (Some(path), _) if !stdin::is_named_by(path) => return upload::open(path).map(Some),
            (_, Some(rest)) if rest.length > MAX_STDIN_BYTES => bail!(
                "standard input is a file above the limit of {}: give it as an --input",
                format_size(MAX_STDIN_BYTES)
            ),
            (_, Some(rest)) => upload::copy(rest),
            (Some(_), None) => stdin::open().and_then(upload::copy),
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
            let (id, state) = (job.id, job.state);
            eprintln!("rove: job {id} is {state}: {}", terminal::line(&reason));
        }
        Ok(terminal::print(&job.id.to_string())?)
    }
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

/// The checkpoint that `rove restore` would go on from, and a hold on its folder.
fn open_saved(path: &Path, changes: &JobSpec) -> Result<(Directory, Manifest, Option<File>)> {
    let directory = Directory::open(path)?;
    let hold = directory.hold();
    let latest = (directory.latest()).with_context(|| format!("cannot submit {path:?}"))?;
    rove_job::local::tell_of_fallback(&latest, terminal::say);
    let manifest = latest.manifest;
    let limit = changes.time.or(manifest.settings.time_limit);
    rove_settings::check_time_left(limit, manifest.running_time)?;
    Ok((directory, manifest, hold))
}
