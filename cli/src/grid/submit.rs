//! `rove submit`.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use reqwest::multipart::{Form, Part};
use rove_protocol::limits::{Limits, MAX_STDIN_BYTES};
use rove_protocol::{JobSpec, archive, format_size, rest};

use super::connection::ServerFlag;
use super::progress;
use crate::job_flags::JobFlags;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// A WASI command module, as `rove cc` makes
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
        let mut spec = self.flags.to_spec(self.args)?;
        super::server::check_spec(&spec).map_err(crate::Usage)?;
        spec.name
            .get_or_insert_with(|| JobSpec::name_after(&self.module));
        let mut files = vec![("module", open(&self.module)?)];
        if let Some(path) = &self.flags.stdin {
            files.push(("stdin", open(path)?));
        }
        let client = self.server.client()?;
        // Fails fast, and within a time limit, before a long upload that has none.
        let limits: Limits = client.get("/limits").await?;
        if !self.flags.inputs.is_empty() {
            files.push(("inputs", pack(&self.flags.inputs)?));
        }
        let mut form = Form::new().text("spec", serde_json::to_string(&spec)?);
        let bar = progress::bar("sending", Some(0));
        for (name, mut file) in files {
            file.rewind()?;
            let length = file.metadata()?.len();
            check_size(name, length, &limits)?;
            bar.inc_length(length);
            let bar = bar.clone();
            let body = rove_client::file_body(file, move |bytes| bar.inc(bytes));
            form = form.part(name, Part::stream_with_length(body, length));
        }
        let job = client
            .json(client.api(Method::POST, "/jobs").multipart(form))
            .await;
        bar.finish_and_clear();
        let job: rest::Job = job?;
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

fn open(path: &Path) -> Result<File> {
    let open = || {
        let file = File::open(path)?;
        if file.metadata()?.is_file() {
            return Ok(file);
        }
        // A pipe's length shows only at its end. No server takes more than this of either part.
        let mut copy = tempfile::tempfile()?;
        io::copy(&mut file.take(MAX_STDIN_BYTES + 1), &mut copy)?;
        io::Result::Ok(copy)
    };
    open().with_context(|| format!("cannot send {path:?}"))
}

fn check_size(part: &str, length: u64, limits: &Limits) -> Result<()> {
    let limit = match part {
        "module" => limits.module_bytes,
        "stdin" => limits.stdin_bytes,
        _ => limits.inputs_bytes,
    };
    ensure!(
        length <= limit,
        "cannot send the {part}: the limit is {}, by the server's --max-{part}",
        format_size(limit)
    );
    Ok(())
}

/// By way of a copy, so that inputs follow the same rules as under `rove run`.
fn pack(inputs: &[PathBuf]) -> Result<File> {
    let cannot_pack = "cannot pack the inputs in TMPDIR";
    let folder = tempfile::tempdir().context(cannot_pack)?;
    rove_checkpoint::copy_inputs(inputs, folder.path())?;
    let packed = tempfile::tempfile().context(cannot_pack)?;
    archive::pack_folder(folder.path(), BufWriter::new(&packed)).context(cannot_pack)?;
    Ok(packed)
}
