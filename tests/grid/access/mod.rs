//! Tokens, TLS, limits, lists and metrics.

mod agents;
mod arrays;
mod commands;
mod connections;
mod database;
mod encryption;
mod expiry;
mod lists;
mod network;
mod operation;
mod roles;
mod tls;
mod tokens;
mod viewers;

use std::process::Command;

use rove_protocol::access::Fingerprint;
use rove_test_cli::grid::{Grid, LONG_LEASE, start, until};
use rove_test_support::{Finished, Running};
use serde_json::Value;

pub fn grid_with_flags(flags: &[&str]) -> Grid {
    let mut grid = Grid::unstarted(LONG_LEASE);
    grid.server_flags
        .extend(flags.iter().map(|flag| flag.to_string()));
    grid.start_server();
    grid
}

#[track_caller]
pub fn new_token(grid: &Grid, name: &str, flags: &[&str]) -> String {
    let made = grid.rove(&[&["token", "create", name], flags].concat());
    made.succeeds().trim().into()
}

fn spawn_as(grid: &Grid, token: &str, args: &[&str]) -> Running {
    start(grid.command(args).env("ROVE_TOKEN", token))
}

#[track_caller]
fn rove_as(grid: &Grid, token: &str, args: &[&str]) -> Finished {
    spawn_as(grid, token, args).finish()
}

fn start_agent_with_token(grid: &mut Grid, token: &str, name: &str) {
    grid.environment.insert("ROVE_TOKEN".into(), token.into());
    grid.start_agent(name);
    grid.environment.remove("ROVE_TOKEN");
}

/// Another program, in the folder and with the variables that `rove` would have.
fn beside_rove(grid: &Grid, program: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(grid.path("")).env_clear();
    let rove = grid.command(&[]);
    command.envs((rove.get_envs()).filter_map(|(name, value)| Some((name, value?))));
    command
}

/// The launcher is a program and its flags. The server has the default storage.
pub fn start_server_through(grid: &mut Grid, launcher: &[&str]) {
    let mut command = beside_rove(grid, launcher[0]);
    command.args(&launcher[1..]).arg(rove_test_support::rove());
    let address = grid.url.trim_start_matches("http://");
    let server = start(command.args(["server", "--listen", address, "--lease", LONG_LEASE]));
    until("the server", || {
        server.stderr().contains("listening").then_some(())
    });
    grid.url = grid.read("rove/server/url").trim().into();
    grid.server = Some(server);
}

/// What the command writes to its terminal comes out on stdout.
fn spawn_on_terminal(grid: &Grid, args: &str) -> Running {
    let mut script = beside_rove(grid, "script");
    let line = format!("stty cols 100 rows 25; exec \"$ROVE\" {args}");
    script
        .args(["-qefc", &line, "/dev/null"])
        .env("TERM", "xterm");
    start(script.env("ROVE", rove_test_support::rove()))
}

/// A token without its fingerprint.
fn secret(token: &str) -> &str {
    Fingerprint::split(token).0
}

/// The ids in a list of jobs, with spaces between them.
fn ids(jobs: &str) -> String {
    let jobs: Vec<Value> = serde_json::from_str(jobs).unwrap_or_else(|_| panic!("{jobs}"));
    let ids: Vec<&str> = jobs.iter().map(|job| job["id"].as_str().unwrap()).collect();
    ids.join(" ")
}
