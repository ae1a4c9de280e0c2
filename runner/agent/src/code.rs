//! Gets a job its machine code, so that no job can choose what another runs.
//!
//! Only the agent touches the host's cache, and a runner gets a copy of its own entry. A new entry
//! comes from a process that has seen nothing but the module, and is filed under the digest that the
//! agent took. So a module that subverts the compiler spoils only its own code.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rove_checkpoint::Digest;
use rove_protocol::link::SubmittedFile;
use rove_units::format_duration;
use tokio::io::AsyncWriteExt;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::task::spawn_blocking;

use crate::Config;
use crate::breakdown::OomWatch;
use crate::confine::{Rules, compiler_sandbox};
use crate::folder::Folder;
use crate::launch::{Role, command};
use crate::limits::COMPILER_PATIENCE;

/// Fills [`Folder::code`] for the module that has been fetched, which must be done before the runner
/// is told of the folder. Gives the reason if the module takes too long.
pub(crate) async fn prepare(config: &Config, folder: &Folder) -> Result<Option<String>> {
    let module = tokio::fs::read(folder.submitted(SubmittedFile::Module)).await?;
    let (digest, module) = spawn_blocking(move || (Digest::of(&module), module)).await?;
    let (own, shared) = (Some(folder.code()), &config.code_cache);
    let _turn = turn(digest).await;
    if copy(digest, shared, &own).await? {
        return Ok(None);
    }
    let limit = config.rules.compile_time;
    let compiled = run_compiler(config, folder, &module);
    let compiled = tokio::time::timeout(limit + COMPILER_PATIENCE, compiled).await;
    if !compiled.context("its compiler hung")?? {
        return Ok(Some(format!(
            "compiling its module took more than the limit of {} on host {}: make the module \
             smaller, or raise the agent's --compile-time",
            format_duration(limit),
            config.name
        )));
    }
    copy(digest, &own, shared).await?;
    Ok(None)
}

/// Jobs that start together with one module, as those of an array do, compile it once.
async fn turn(module: Digest) -> OwnedMutexGuard<()> {
    static QUEUES: parking_lot::Mutex<BTreeMap<Digest, Weak<Mutex<()>>>> =
        parking_lot::Mutex::new(BTreeMap::new());
    let queue: Arc<Mutex<()>> = {
        let mut queues = QUEUES.lock();
        queues.retain(|_, queue| queue.strong_count() > 0);
        let known = queues.get(&module).and_then(Weak::upgrade);
        let queue = known.unwrap_or_default();
        queues.insert(module, Arc::downgrade(&queue));
        queue
    };
    queue.lock_owned().await
}

async fn copy(module: Digest, from: &Option<PathBuf>, to: &Option<PathBuf>) -> Result<bool> {
    let Some((from, to)) = from.clone().zip(to.clone()) else {
        return Ok(false);
    };
    Ok(spawn_blocking(move || rove_engine::copy_code(&module, &from, &to)).await?)
}

/// False if it ran out of time.
async fn run_compiler(config: &Config, folder: &Folder, module: &[u8]) -> Result<bool> {
    let folder = &folder.code();
    crate::make_private_folder(folder).context("cannot make a folder for its code")?;
    let oom_watch = OomWatch::new();
    let mut compiler = command(config, Role::Compiler)?
        .arg(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .context("cannot start a compiler")?;
    // If it has gone, its status says why.
    let _ = (compiler.stdin.take().context("no pipe")?.write_all(module)).await;
    let status = compiler.wait().await?;
    let is_late = status.signal() == Some(libc::SIGPROF);
    ensure!(
        is_late || status.success(),
        oom_watch.examine("compiler", status)
    );
    Ok(!is_late)
}

/// The whole life of a compiler process, which reads the module from stdin.
pub fn compile(folder: &Path) -> Result<()> {
    let rules = Rules::inherited()?;
    die_after(rules.compile_time)?;
    rules.confine(&compiler_sandbox(folder))?;
    let mut module = Vec::new();
    io::stdin().read_to_end(&mut module)?;
    // The runner meets the same error, and knows whether it is the job's or the host's.
    let _ = rove_engine::Preload::compile(module, Some(folder));
    Ok(())
}

/// By processor time, so that a busy host fails no job.
fn die_after(time: Duration) -> io::Result<()> {
    let interval = |time: Duration| libc::timeval {
        tv_sec: time.as_secs().cast_signed(),
        tv_usec: time.subsec_micros().into(),
    };
    let timer = libc::itimerval {
        it_interval: interval(Duration::ZERO),
        it_value: interval(time.max(Duration::from_micros(1))),
    };
    // SAFETY: the timer outlives the call, and the old one is not asked for.
    match unsafe { libc::syscall(libc::SYS_setitimer, libc::ITIMER_PROF, &timer, 0_usize) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
