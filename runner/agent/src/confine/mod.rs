//! The second line of defence around a guest, for when the WebAssembly sandbox fails. Each process that the
//! agent starts shuts itself in before it looks at anything of a job's.

mod access;
mod calls;
mod resources;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rove_protocol::link::Assignment;
use serde::{Deserialize, Serialize};

use crate::folder::Folder;
use crate::launch::{Role, command};
use crate::limits::{CHECK_TIMEOUT, COMPILER_MEMORY};

/// Carries the [`Rules`] from the agent to its processes.
pub(crate) const RULES_VARIABLE: &str = "ROVE_RUNNER_RULES";

/// The folder in which this process may move files about, once Landlock holds it.
static WORK: OnceLock<PathBuf> = OnceLock::new();

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    /// Nothing runs without both Landlock and seccomp.
    Required,
    /// Whichever of them the kernel has.
    Auto,
    /// Resource limits only.
    Off,
}

/// What the operator has set for every job.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Rules {
    pub mode: Mode,
    pub disk_bytes: u64,
    /// Processor time, over all threads.
    pub compile_time: Duration,
}

/// What one process is given.
pub struct Sandbox<'a> {
    pub folder: &'a Path,
    /// Within `folder`. Only here may it make symbolic links, or move and remove folders, so the
    /// files that the agent reads from `folder` cannot be made to lead elsewhere.
    pub work: Option<&'a Path>,
    pub uses_tcp: bool,
    pub memory_bytes: Option<u64>,
}

/// What the kernel could not enforce, each with its consequence.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gaps {
    /// Those that [`Mode::Required`] refuses.
    pub guards: Vec<String>,
    pub ports: Option<String>,
}

impl Rules {
    pub(crate) fn inherited() -> Result<Self> {
        let text = std::env::var(RULES_VARIABLE).context("only an agent can start a runner")?;
        serde_json::from_str(&text).context("the agent is of another release than its runner")
    }

    /// Binds the calling thread and those that it starts, so the process must have no others yet.
    /// It closes every descriptor but the standard three.
    pub fn confine(&self, sandbox: &Sandbox) -> Result<Gaps> {
        resources::limit(self.disk_bytes, sandbox.memory_bytes).context("cannot set limits")?;
        let mut gaps = Gaps::default();
        if self.mode == Mode::Off {
            return Ok(gaps);
        }
        if access::restrict(Some(sandbox), &mut gaps).context("cannot apply Landlock")?
            && let Some(work) = sandbox.work
        {
            WORK.get_or_init(|| work.into());
        }
        calls::filter(sandbox.uses_tcp, &mut gaps).context("cannot apply seccomp")?;
        if self.mode == Mode::Required && !gaps.guards.is_empty() {
            bail!(
                "runners cannot be confined here, as --confine required demands: {}",
                gaps.guards.join("; ")
            );
        }
        Ok(gaps)
    }
}

/// Confines the runner of one part of a job.
pub(crate) fn enter(folder: &Folder, assignment: &Assignment) -> Result<()> {
    let sandbox = Sandbox {
        folder: &folder.0,
        work: Some(&folder.work()),
        uses_tcp: assignment.parts.len() > 1,
        // The kernel would count the 512 MiB that each guest thread maps and hardly touches.
        memory_bytes: None,
    };
    Rules::inherited()?.confine(&sandbox).map(drop)
}

/// Confines a process that needs only its standard streams, such as the server's module checker.
/// Like [`Rules::confine`], it must come before any thread. Gives the guards that the kernel lacks.
pub fn to_standard_streams() -> Result<Vec<String>> {
    resources::limit(0, None).context("cannot set limits")?;
    let mut gaps = Gaps::default();
    access::restrict(None, &mut gaps).context("cannot apply Landlock")?;
    calls::filter(false, &mut gaps).context("cannot apply seccomp")?;
    Ok(gaps.guards)
}

/// From now on, this process can listen nowhere new, and call only these TCP ports.
pub fn only_call(ports: impl IntoIterator<Item = u16>) -> Result<()> {
    match WORK.get() {
        Some(work) => access::restrict_ports(work, ports).context("cannot apply Landlock"),
        None => Ok(()),
    }
}

pub(crate) fn compiler_sandbox(folder: &Path) -> Sandbox<'_> {
    Sandbox {
        folder,
        work: None,
        uses_tcp: false,
        memory_bytes: Some(COMPILER_MEMORY),
    }
}

/// The whole life of the process by which an agent learns what holds for its runners. The agent
/// cannot ask the kernel itself, since a launcher may stand between.
pub fn try_out(folder: &Path) -> Result<()> {
    let gaps = Rules::inherited()?.confine(&compiler_sandbox(folder));
    let verdict: Result<Gaps, String> = gaps.map_err(|error| format!("{error:#}"));
    println!("{}", serde_json::to_string(&verdict)?);
    Ok(())
}

/// Whether both Landlock and seccomp hold for runners. It logs what they lack, and fails unless they
/// can be started under the operator's rules.
pub(crate) async fn check(config: &crate::Config, folder: &Path) -> Result<bool> {
    let gaps = find_gaps(config, folder).await?;
    for gap in gaps.guards.iter().chain(&gaps.ports) {
        tracing::warn!("runners are not fully confined: {gap}");
    }
    let is_confined = config.rules.mode != Mode::Off && gaps.guards.is_empty();
    if is_confined {
        tracing::info!("runners are confined by Landlock and seccomp");
    } else if config.rules.mode == Mode::Off {
        tracing::warn!("runners are not confined, because of --confine off");
    }
    Ok(is_confined)
}

/// Starts a process as a runner is started, and waits for its end. It logs nothing.
pub(crate) async fn find_gaps(config: &crate::Config, folder: &Path) -> Result<Gaps> {
    let cannot_start = || match config.launcher.as_slice() {
        [] => "cannot start a runner (under an emulator, give --launcher)".into(),
        words => format!(
            "cannot start a runner with --launcher {:?}",
            words.join(" ")
        ),
    };
    let trial = command(config, Role::Trial)?.arg(folder).output();
    let output = tokio::time::timeout(CHECK_TIMEOUT, trial).await;
    let output = output
        .with_context(cannot_start)?
        .with_context(cannot_start)?;
    let said = String::from_utf8_lossy(&output.stderr);
    let (status, said) = (output.status, said.trim());
    ensure!(status.success(), "{}: {status} {said}", cannot_start());
    let verdict: Result<Gaps, String> = serde_json::from_slice(&output.stdout)
        .map_err(|_| anyhow::anyhow!("{}: it does not run its arguments", cannot_start()))?;
    verdict.map_err(anyhow::Error::msg)
}
