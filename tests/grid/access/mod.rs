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
use rove_test_support::{Finished, Running};
use serde_json::Value;

use crate::harness::{Grid, LONG_LEASE, start, until};

impl Grid {
    pub fn with_flags(flags: &[&str]) -> Self {
        let mut grid = Self::unstarted(LONG_LEASE);
        grid.server_flags
            .extend(flags.iter().map(|flag| flag.to_string()));
        grid.start_server();
        grid
    }

    #[track_caller]
    pub fn new_token(&self, name: &str, flags: &[&str]) -> String {
        let made = self.rove(&[&["token", "create", name], flags].concat());
        made.succeeds().trim().into()
    }

    fn spawn_as(&self, token: &str, args: &[&str]) -> Running {
        start(self.command(args).env("ROVE_TOKEN", token))
    }

    #[track_caller]
    fn rove_as(&self, token: &str, args: &[&str]) -> Finished {
        self.spawn_as(token, args).finish()
    }

    fn start_agent_as(&mut self, token: &str, name: &str) {
        self.environment.insert("ROVE_TOKEN".into(), token.into());
        self.start_agent(name);
        self.environment.remove("ROVE_TOKEN");
    }

    /// Another program, in the folder and with the variables that `rove` would have.
    fn beside_rove(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env_clear();
        let rove = self.command(&[]);
        command.envs((rove.get_envs()).filter_map(|(name, value)| Some((name, value?))));
        command
    }

    /// The launcher is a program and its flags. The server has the default storage.
    pub fn start_server_through(&mut self, launcher: &[&str]) {
        let mut command = self.beside_rove(launcher[0]);
        command.args(&launcher[1..]).arg(env!("CARGO_BIN_EXE_rove"));
        let address = self.url.trim_start_matches("http://");
        let server = start(command.args(["server", "--listen", address, "--lease", LONG_LEASE]));
        until("the server", || {
            server.stderr().contains("listening").then_some(())
        });
        self.url = self.read("rove/server/url").trim().into();
        self.server = Some(server);
    }

    /// What the command writes to its terminal comes out on stdout.
    fn spawn_on_terminal(&self, args: &str) -> Running {
        let mut script = self.beside_rove("script");
        let line = format!("stty cols 100 rows 25; exec \"$ROVE\" {args}");
        script
            .args(["-qefc", &line, "/dev/null"])
            .env("TERM", "xterm");
        start(script.env("ROVE", env!("CARGO_BIN_EXE_rove")))
    }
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
