//! `rove completions`.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

impl Args {
    pub fn run(self) -> Result<()> {
        // The generators would also offer the commands that Rove runs for itself.
        let all = crate::Command::command();
        let shown = all.get_subcommands().filter(|it| !it.is_hide_set());
        let mut command = clap::Command::new("rove")
            .version(env!("CARGO_PKG_VERSION"))
            .subcommands(shown.cloned());
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "rove", &mut script);
        Ok(crate::terminal::print(
            String::from_utf8(script)?.trim_end(),
        )?)
    }
}
