//! Checks each uploaded module in a confined process of its own, whose time and memory are bounded.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::process::Stdio;
use std::sync::Once;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use parking_lot::Mutex;
use rove_protocol::{Code, Problem};
use rove_units::{format_duration, format_size};
use rustix::process::{Resource, Rlimit, setrlimit};
use tokio::process::Command;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::limits::{CHECKS_AT_ONCE, REMEMBERED_MODULES};

/// The one variable that the process gets, since it may not start without it.
const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

/// Whether a module is malleable, or why no host could run it.
pub type Verdict = Result<bool, String>;

/// What the process prints: the guards that its kernel lacks and its verdict, or why it could not
/// confine itself.
type Answer = Result<(Vec<String>, Verdict), String>;

#[derive(Clone, Copy)]
pub struct Bounds {
    pub time: Duration,
    pub memory_bytes: u64,
}

pub struct Checker {
    command: fn(Bounds) -> std::process::Command,
    bounds: Bounds,
    slots: Semaphore,
    /// By SHA-256, whether each is malleable.
    accepted: Mutex<HashMap<[u8; 32], bool>>,
    warning: Once,
}

impl Checker {
    pub fn new(command: fn(Bounds) -> std::process::Command, bounds: Bounds) -> Self {
        Self {
            command,
            bounds,
            slots: Semaphore::new(CHECKS_AT_ONCE),
            accepted: Mutex::default(),
            warning: Once::new(),
        }
    }

    /// Refuses a module that no host could run. The outer error is the server's own.
    pub async fn is_malleable(
        &self,
        path: &Path,
        digest: [u8; 32],
    ) -> Result<Result<bool, Problem>> {
        if let Some(&is_malleable) = self.accepted.lock().get(&digest) {
            return Ok(Ok(is_malleable));
        }
        let is_malleable = match self.ask(path).await.context("cannot check a module")? {
            Ok(is_malleable) => is_malleable,
            Err(cause) => return Ok(Err(Code::BadModule.because(cause).at("module"))),
        };
        let mut accepted = self.accepted.lock();
        if accepted.len() == REMEMBERED_MODULES {
            accepted.clear();
        }
        accepted.insert(digest, is_malleable);
        Ok(Ok(is_malleable))
    }

    async fn ask(&self, path: &Path) -> Result<Verdict> {
        let _slot = self.slots.acquire().await?;
        let deadline = Instant::now() + self.bounds.time;
        let mut command = Command::from((self.command)(self.bounds));
        command.env_clear().kill_on_drop(true);
        command.envs(std::env::var_os(LIBRARY_PATH).map(|path| (LIBRARY_PATH, path)));
        command.stdin(File::open(path)?);
        let child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let output = tokio::time::timeout_at(deadline, child.wait_with_output()).await;
        let Some(output) = output.ok().filter(|_| Instant::now() <= deadline) else {
            return Ok(Err(format!(
                "checking the module took longer than the server's --check-time of {}: \
                 make it smaller, or have that raised",
                format_duration(self.bounds.time)
            )));
        };
        let output = output?;
        let Ok(answer) = serde_json::from_slice::<Answer>(&output.stdout) else {
            return Ok(Err(format!(
                "checking the module broke off ({}), most likely at the server's --check-memory \
                 of {}: make it smaller, or have that raised",
                output.status,
                format_size(self.bounds.memory_bytes)
            )));
        };
        let (gaps, verdict) = answer.map_err(|cause| anyhow!(cause))?;
        self.warning.call_once(|| {
            for gap in gaps {
                tracing::warn!("the process that checks modules is not fully confined: {gap}");
            }
        });
        Ok(verdict)
    }
}

/// The checking process: a module on standard input, and its verdict on standard output. `confine`
/// shuts it in before it reads the module, and names the guards that are missing.
pub fn check_within(
    bounds: Bounds,
    confine: fn() -> Result<Vec<String>>,
    check: fn(&[u8]) -> Verdict,
) -> Result<()> {
    let answer: Answer = match confine() {
        Ok(gaps) => Ok((gaps, check(&read_within(bounds)?))),
        Err(error) => Err(format!("{error:#}")),
    };
    Ok(serde_json::to_writer(io::stdout(), &answer)?)
}

fn read_within(bounds: Bounds) -> Result<Vec<u8>> {
    for (resource, most) in [
        (Resource::Data, bounds.memory_bytes),
        // The server keeps the time. This ends a process whose server has died.
        (Resource::Cpu, bounds.time.as_secs() + 1),
        (Resource::Core, 0),
    ] {
        let most = Some(most.min(rustix::process::getrlimit(resource).maximum.unwrap_or(most)));
        let (current, maximum) = (most, most);
        setrlimit(resource, Rlimit { current, maximum })?;
    }
    let mut wasm = Vec::new();
    io::stdin().read_to_end(&mut wasm)?;
    Ok(wasm)
}
