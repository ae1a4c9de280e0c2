//! Tokens, TLS, limits, lists and metrics.

mod agents;
mod arrays;
mod commands;
mod lists;
mod operation;
mod roles;
mod tls;
mod tokens;

use std::process::Command;

use rove_test_support::{Finished, Running};
use serde_json::Value;

use crate::harness::{Grid, LONG_LEASE, start};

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

    /// What the command writes to its terminal comes out on stdout.
    fn spawn_on_terminal(&self, args: &str) -> Running {
        let rove = self.command(&[]);
        let mut script = Command::new("script");
        let line = format!("stty cols 100 rows 25; exec \"$ROVE\" {args}");
        script
            .args(["-qefc", &line, "/dev/null"])
            .current_dir(self.path(""));
        script
            .env_clear()
            .env("TERM", "xterm")
            .env("ROVE", rove.get_program());
        script.envs(
            rove.get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        start(&mut script)
    }
}

/// The ids in a list of jobs, with spaces between them.
fn ids(jobs: &str) -> String {
    let jobs: Vec<Value> = serde_json::from_str(jobs).unwrap_or_else(|_| panic!("{jobs}"));
    let ids: Vec<&str> = jobs.iter().map(|job| job["id"].as_str().unwrap()).collect();
    ids.join(" ")
}
