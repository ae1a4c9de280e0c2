//! Starts a grid's services through another program, such as an emulator.

use std::process::Command;

use rove_test_support::Running;

use super::{Grid, start, until};

impl Grid {
    /// `program` stands in place of `rove`. Returns once it has logged `ready`.
    pub fn start_as(&self, program: &[&str], args: &[&str], ready: &str) -> Running {
        let usual = self.command(args);
        let mut command = Command::new(program[0]);
        command.args(&program[1..]).args(usual.get_args());
        command.current_dir(self.path("")).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command.envs(usual.get_envs().filter_map(|(name, it)| Some((name, it?))));
        let mut service = start(&mut command);
        until(ready, || {
            assert_eq!(service.code(), None, "{program:?} has stopped");
            service.stderr().contains(ready).then_some(())
        });
        service
    }

    pub fn start_agent_as(&mut self, program: &[&str], name: &str, flags: &[&str]) {
        let usual = ["agent", "--name", name, "--cores", "2", "--memory", "4G"];
        let agent = self.start_as(program, &[&usual, flags].concat(), "is connected");
        self.agents.insert(name.into(), agent);
    }
}
