//! `rove submit`.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use reqwest::multipart::{Form, Part};
use rove_protocol::limits::{MAX_FILES_BYTES, MAX_MODULE_BYTES, MAX_STDIN_BYTES};
use rove_protocol::{JobSpec, archive, format_size, rest};

use super::connection::ServerFlag;
use crate::job_flags::JobFlags;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// A WASI command module, as `rove cc` makes
    module: PathBuf,
    /// Print the whole job as JSON, in place of its id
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
        let mut form = Form::new()
            .text("spec", serde_json::to_string(&spec)?)
            .part("module", read(&self.module, MAX_MODULE_BYTES)?);
        if let Some(path) = &self.flags.stdin {
            form = form.part("stdin", read(path, MAX_STDIN_BYTES)?);
        }
        let client = self.server.client()?;
        if !self.flags.inputs.is_empty() {
            let packed = part(pack(&self.flags.inputs)?, MAX_FILES_BYTES);
            form = form.part("inputs", packed.context("cannot send the inputs")?);
        }
        // Fails fast, and within a time limit, before a long upload that has none.
        client.get::<Vec<rest::Host>>("/hosts").await?;
        let job: rest::Job = client
            .json(client.api(Method::POST, "/jobs").multipart(form))
            .await?;
        if self.json {
            return Ok(terminal::print_json(&job)?);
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

fn read(path: &Path, limit: u64) -> Result<Part> {
    let open = || {
        let mut file = File::open(path)?;
        // A pipe's length shows only at its end.
        if !file.metadata()?.is_file() {
            let mut copy = tempfile::tempfile()?;
            io::copy(&mut file.take(limit + 1), &mut copy)?;
            file = copy;
        }
        part(file, limit)
    };
    open().with_context(|| format!("cannot send {path:?}"))
}

fn part(mut file: File, limit: u64) -> Result<Part> {
    file.rewind()?;
    let length = file.metadata()?.len();
    ensure!(length <= limit, "the limit is {}", format_size(limit));
    Ok(Part::stream_with_length(
        tokio::fs::File::from_std(file),
        length,
    ))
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
