//! How the agent starts this program again, for work that it does not trust.

use std::env;
use std::ffi::OsStr;

use anyhow::{Context, Result};
use tokio::process::Command;

use crate::Config;
use crate::confine::RULES_VARIABLE;

/// Slurm and systemd send the first two to every process of a job, but it is the agent's to say
/// when a runner stops. A file past its limit is to be a failed write, not a crash.
const IGNORED_SIGNALS: [libc::c_int; 3] = [libc::SIGTERM, libc::SIGINT, libc::SIGXFSZ];

#[derive(Clone, Copy)]
pub enum Role {
    /// [`crate::runner::serve`]
    Runner,
    /// [`crate::code::compile`]
    Compiler,
    /// [`crate::confine::try_out`]
    Trial,
}

pub fn command(config: &Config, role: Role) -> Result<Command> {
    let mut command = match config.launcher.split_first() {
        // This very program, even if its file has been replaced by a later release.
        None => Command::new("/proc/self/exe"),
        Some((launcher, _)) => Command::new(launcher),
    };
    match config.launcher.get(1..) {
        None => command.arg0("rove"),
        Some(flags) => (command.args(flags))
            .arg(env::current_exe().context("cannot find this program's file")?),
    };
    command
        .arg(match role {
            Role::Runner => "runner",
            Role::Compiler => "runner-compile",
            Role::Trial => "runner-trial",
        })
        .env_clear()
        .envs(env::vars_os().filter(|(name, _)| is_passed_on(name)))
        .env(RULES_VARIABLE, serde_json::to_string(&config.rules)?)
        // Ctrl-Z and a closed terminal are for the agent too.
        .process_group(0)
        .kill_on_drop(true);
    // SAFETY: the closure only makes system calls, which is safe between fork and exec.
    unsafe {
        command.pre_exec(|| {
            for signal in IGNORED_SIGNALS {
                libc::signal(signal, libc::SIG_IGN);
            }
            // The end of stdin says the same, but only to a process that is not stuck.
            let with_agent = Some(rustix::process::Signal::KILL);
            Ok(rustix::process::set_parent_process_death_signal(
                with_agent,
            )?)
        })
    };
    Ok(command)
}

/// The engine's settings, and what it takes to start a program. Others may hold secrets.
fn is_passed_on(name: &OsStr) -> bool {
    let name = name.to_str().unwrap_or_default();
    let is_address = ["ROVE_SERVER", "ROVE_DATABASE", "ROVE_STORE"].contains(&name);
    let is_setting = name.starts_with("ROVE_") && !name.contains("TOKEN") && !is_address;
    is_setting
        || name.starts_with("QEMU_")
        || ["PATH", "LD_LIBRARY_PATH", "RUST_BACKTRACE"].contains(&name)
}
