//! The shell script that starts one agent. The batch system keeps it and shows it to others, so it
//! names the token's file, and never the token.

use std::path::Path;

use anyhow::{Context, Result};

/// `name` is a shell expression. Every other word reaches the agent as it is.
pub fn agent(program: &Path, token_file: &Path, name: &str, flags: &[String]) -> Result<String> {
    let flags: Vec<String> = flags.iter().map(|flag| quote(flag)).collect();
    Ok(format!(
        "#!/bin/sh\n\
         ROVE_TOKEN=$(cat {}) || exit\n\
         export ROVE_TOKEN\n\
         exec {} agent --name={name} {}\n",
        quote(text(token_file)?),
        quote(text(program)?),
        flags.join(" ")
    ))
}

pub fn text(path: &Path) -> Result<&str> {
    (path.to_str()).with_context(|| format!("a pool cannot use {path:?}, which is not UTF-8"))
}

pub fn quote(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;
    use std::process::Command;

    use super::*;

    #[test]
    fn the_agent_gets_each_word_as_it_was_typed() {
        let folder = tempfile::tempdir().unwrap();
        let [program, token] = ["it's $rove", "a `token`"].map(|name| folder.path().join(name));
        fs::write(&program, "#!/bin/sh\nprintf '%s|' \"$ROVE_TOKEN\" \"$@\"").unwrap();
        fs::set_permissions(&program, Permissions::from_mode(0o700)).unwrap();
        fs::write(&token, "secret").unwrap();
        let flags = ["", "a b", "'", "$(echo x);*", "\"\\", "\n#SBATCH -N9"].map(String::from);

        let script = agent(&program, &token, "pool-$((6 + 1))", &flags).unwrap();
        assert!(!script.contains("secret"));
        let ran = Command::new("sh").args(["-c", &script]).output().unwrap();
        let expected = format!("secret|agent|--name=pool-7|{}|", flags.join("|"));
        assert_eq!(String::from_utf8_lossy(&ran.stdout), expected);
    }
}
