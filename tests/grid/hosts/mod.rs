//! Agents: their guards and limits, what they measure, how they leave, and pools of them.

mod checker;
mod cluster;
mod confinement;
mod guards;
mod health;
mod leaving;
mod limits;
mod measuring;
mod pools;
mod submissions;

use std::path::PathBuf;
use std::process::Command;

use rove_protocol::rest::{EventKind, Host};
use rove_test_cli::grid::{Grid, start, until};
use rove_test_support::Running;

#[track_caller]
fn until_logged(process: &Running, words: &str) {
    until(words, || process.stderr().contains(words).then_some(()));
}

/// Builds a C file of this folder for the machine itself.
fn compile_c(grid: &Grid, name: &str, flags: &[&str]) -> PathBuf {
    let source = rove_test_support::repository(&format!("tests/grid/hosts/{name}.c"));
    let mut cc = Command::new("cc");
    cc.args(flags).arg(source).arg("-o").arg(grid.path(name));
    start(&mut cc).finish().succeeds();
    grid.path(name)
}

pub fn host_named(grid: &Grid, name: &str) -> Option<Host> {
    let hosts: Vec<Host> = grid.json(&["hosts"]);
    hosts.into_iter().find(|host| host.name == name)
}

#[track_caller]
pub fn lost_no_work(grid: &Grid, id: &str) {
    let events = grid.events(id);
    let is_a_loss =
        |kind: &EventKind| matches!(kind, EventKind::Interrupted | EventKind::RolledBack { .. });
    assert!(!events.iter().any(|it| is_a_loss(&it.kind)), "{events:?}");
}
