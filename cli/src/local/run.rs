use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use rove_checkpoint::Directory;
use rove_engine::{Job, Preload, Stdin};
use rove_protocol::JobSpec;

use super::signals::Requests;
use super::streams::inherited_stdin;
use super::supervisor::{Supervisor, unless_stopped};
use super::workspace::{Workspace, code_cache};
use super::{SharedFlags, available_cores, read_file, read_module, say};
use crate::job_flags::JobFlags;
use crate::{EXIT_FAILURE, Usage};

#[derive(clap::Args)]
pub struct RunArgs {
    /// A WASI command module
    module: PathBuf,
    /// The program's arguments
    #[arg(last = true)]
    args: Vec<String>,
    /// Keep checkpoints in this new or empty folder; SIGTERM and SIGINT then save the job
    #[arg(long, value_name = "DIR")]
    checkpoint: Option<PathBuf>,
    #[command(flatten)]
    shared: SharedFlags,
    #[command(flatten)]
    job: JobFlags,
}

impl RunArgs {
    pub fn run(self) -> Result<ExitCode> {
        self.job.refuse_server_flags()?;
        let mut spec = self.job.to_spec(self.args)?;
        for (flag, value) in [
            ("--every", spec.every),
            ("--stop-after", self.shared.stop_after),
        ] {
            if value.is_some() && self.checkpoint.is_none() {
                bail!(Usage(format!(
                    "{flag} needs a folder to save the job in: add --checkpoint DIR"
                )));
            }
        }
        let shape = (spec.shape(available_cores())).map_err(|error| Usage(error.to_string()))?;
        spec.name = Some(JobSpec::name_after(&self.module));
        let settings = rove_agent::settings(&spec, shape, std::process::id().into());
        rove_engine::check_settings(&settings).map_err(|error| Usage(error.to_string()))?;

        let inputs = self.job.inputs.iter().chain(&self.job.stdin);
        (self.shared.records).check(&inputs.chain([&self.module]).collect::<Vec<_>>())?;

        // These may be pipes that never end, so signals still have their usual effect.
        let wasm = read_module(&self.module)?;
        let stdin = match &self.job.stdin {
            Some(path) => Stdin::Bytes(read_file(
                "the input",
                path,
                rove_checkpoint::limits::BUFFER_BYTES,
            )?),
            None => inherited_stdin(self.checkpoint.is_some())?,
        };

        let requests = Requests::listen()?;
        let workspace = Workspace::new(&settings.name, self.shared.output)?;
        let refused = format!("cannot run {:?}", self.module);
        if self.checkpoint.is_some() {
            // A refused module should leave no folder behind.
            Preload::examine(wasm.clone(), code_cache().as_deref())
                .with_context(|| refused.clone())?;
        }
        let directory = self.checkpoint.as_deref().map(claim).transpose()?;
        let host = workspace.host(shape.cores, stdin)?;
        let load = move || {
            rove_checkpoint::copy_inputs(&self.job.inputs, &host.workdir)?;
            Job::load(wasm, settings, host).context(refused)
        };
        let job = match directory {
            // Whoever stops this job expects a checkpoint, so loading must finish.
            Some(_) => Some(load()?),
            None => unless_stopped(&requests, load)?,
        };
        let Some(job) = job else {
            say("the job was cancelled");
            return Ok(EXIT_FAILURE.into());
        };
        Supervisor::new(job, directory, requests, self.shared.stop_after)
            .run(workspace, &self.shared.records)
    }
}

fn claim(path: &Path) -> Result<Directory> {
    let directory = Directory::create(path)?;
    if !directory.sequences()?.is_empty() {
        bail!(
            "{path:?} already holds a checkpoint; go on from it with `rove restore`, \
             remove it, or choose another folder"
        );
    }
    Ok(directory)
}
