use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use rove_engine::{Job, Preload};
use rove_protocol::JobSpec;

use super::folder::Folder;
use super::signals::Requests;
use super::streams::stdin_of_new_job;
use super::supervisor::{Supervisor, load_unless};
use super::workspace::{Workspace, code_cache};
use super::{SharedFlags, available_cores, limits, read_module, say};
use crate::EXIT_FAILURE;
use crate::job_flags::JobFlags;

#[derive(clap::Args)]
pub struct RunArgs {
    /// A WASI command module
    module: PathBuf,
    /// The program's arguments
    #[arg(last = true)]
    args: Vec<String>,
    /// Keep checkpoints in this new or empty folder; Ctrl-C then saves the job too [default: NAME.checkpoint, removed on success]
    #[arg(long, value_name = "DIR")]
    checkpoint: Option<PathBuf>,
    /// Never save the job: signals cancel it, and its time limit ends it for good
    #[arg(long, conflicts_with_all = ["checkpoint", "every", "stop_after"])]
    no_checkpoint: bool,
    #[command(flatten)]
    shared: SharedFlags,
    #[command(flatten)]
    job: JobFlags,
}

impl RunArgs {
    pub fn run(self) -> Result<ExitCode> {
        self.job.refuse_server_flags()?;
        let mut spec = self.job.to_spec(self.args)?;
        if !self.no_checkpoint {
            spec.every.get_or_insert(limits::CHECKPOINT_PERIOD);
        }
        let shape = spec.shape(available_cores())?;
        spec.name = Some(JobSpec::name_after(&self.module));
        let settings = spec.settings(shape, std::process::id().into());
        rove_engine::check_settings(&settings)?;

        let inputs = self.job.inputs.iter().chain(&self.job.stdin);
        (self.shared.records).check(&inputs.chain([&self.module]).collect::<Vec<_>>())?;

        // These may be pipes that never end, so signals still have their usual effect.
        let wasm = read_module(&self.module)?;
        let stdin = stdin_of_new_job(self.job.stdin.as_deref())?;

        let requests = Requests::listen()?;
        let workspace = Workspace::new(&settings.name, self.shared.output)?;
        let refused = format!("cannot run {:?}", self.module);
        if self.checkpoint.is_some() {
            // A refused module should leave no folder behind.
            Preload::examine(wasm.clone(), code_cache().as_deref())
                .with_context(|| refused.clone())?;
        }
        let folder = match &self.checkpoint {
            Some(path) => Some(Folder::claim(&settings.name, path)?),
            None => (!self.no_checkpoint).then(|| Folder::own(&settings.name)),
        };
        let host = workspace.host(shape.cores, stdin, &requests)?;
        let load = move || {
            rove_checkpoint::copy_inputs(&self.job.inputs, &host.workdir)?;
            Job::load(wasm, settings, host).context(refused)
        };
        // Whoever stops a job that has a folder expects a checkpoint, so loading must then finish.
        let is_cancelled = || match &folder {
            Some(folder) => !folder.is_named() && requests.take_interrupt(),
            None => requests.take_either(),
        };
        let Some(job) = load_unless(is_cancelled, load)? else {
            say("the job was cancelled");
            return Ok(EXIT_FAILURE.into());
        };
        Supervisor::new(job, folder, requests, self.shared.stop_after)
            .run(workspace, &self.shared.records)
    }
}
