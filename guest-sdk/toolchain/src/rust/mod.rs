//! `rove cargo`: cargo, aimed at our target, with a standard library and with `rove cc` as its linker.

mod linker;
mod process_id;
mod standard_library;

use std::env;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use crate::process::{self, text};
use crate::target::Target;
pub use linker::link_rust;

/// The target that Rust guests are compiled for.
pub const TARGET: &str = Target::Wasi32.triple();

/// Cargo's commands that compile. The others, such as `add` and `fmt`, need no set-up.
const COMPILING: [&str; 14] = [
    "b", "bench", "build", "c", "check", "clippy", "d", "doc", "fix", "r", "run", "rustc", "t",
    "test",
];

/// Cargo's options that may come before its command and take the next word.
const OPTIONS_WITH_VALUE: [&str; 5] = ["--color", "--config", "--explain", "-C", "-Z"];

/// As for C: SIMD is always on, and a leaf function must not escape the check for stack overflow.
const CODE_GENERATION: [&str; 2] = ["-Ctarget-feature=+simd128", "-Cno-redzone=yes"];

const LINKING: [&str; 3] = [
    "-Clink-self-contained=no",
    "-Clinker-flavor=wasm-ld",
    // The linker can make these names readable, for backtraces.
    "-Csymbol-mangling-version=v0",
];

/// Runs cargo with `arguments`, setting up what it needs, and returns the modules that `build` made.
///
/// `rove` is the binary that links and runs them. If cargo's messages on stderr explain a failure,
/// the error is a [`crate::Rejected`].
pub fn cargo(rove: &Path, arguments: &[OsString]) -> Result<Vec<PathBuf>> {
    let (channel, arguments) = match arguments.split_first() {
        Some((first, rest)) if first.as_encoded_bytes().starts_with(b"+") => (Some(first), rest),
        _ => (None, arguments),
    };
    let tool = |program: OsString| {
        let mut command = Command::new(program);
        command.args(channel);
        command
    };
    let mut cargo = tool("cargo".into());
    let Some(position) = compiling_command(arguments) else {
        return process::run(cargo.args(arguments)).map(|()| Vec::new());
    };
    let (head, tail) = arguments.split_at(position + 1);
    let own = || tail.iter().take_while(|word| *word != "--");
    let words: Vec<_> = own().flat_map(|word| word.to_str()).collect();
    refuse_other_target(&words)?;

    let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let mut flags = CODE_GENERATION.map(String::from).to_vec();
    if let Some(sysroot) = standard_library::sysroot(|| tool(rustc.clone()))? {
        flags.push(format!("--sysroot={}", text(&sysroot)?));
    }
    flags.extend(LINKING.map(String::from));
    flags.push(format!("-Clinker={}", text(&linker::script()?)?));

    cargo.args(head).env(linker::ROVE_BINARY, rove);
    cargo.env("CARGO_BUILD_TARGET", TARGET);
    configure(&mut cargo, "runner", &["sh", "-c", RUNNER, text(rove)?])?;
    add_flags(&mut cargo, "rustflags", &flags)?;
    add_flags(&mut cargo, "rustdocflags", &flags)?;

    let builds = head[position] == "build" || head[position] == "b";
    if builds && !words.iter().any(|w| w.starts_with("--message-format")) {
        cargo.arg("--message-format=json-render-diagnostics");
        return build(cargo.args(tail));
    }
    process::run(cargo.args(tail)).map(|()| Vec::new())
}

/// Cargo puts the program's arguments right after the module, where `rove run` expects its own.
const RUNNER: &str = r#"module=$1; shift; exec "$0" run "$module" -- "$@""#;

fn compiling_command(arguments: &[OsString]) -> Option<usize> {
    let mut words = arguments.iter().map(|word| word.to_str()).enumerate();
    while let Some((position, word)) = words.next() {
        match word? {
            option if OPTIONS_WITH_VALUE.contains(&option) => drop(words.next()),
            option if option.starts_with('-') => {}
            command => return COMPILING.contains(&command).then_some(position),
        }
    }
    None
}

fn refuse_other_target(words: &[&str]) -> Result<()> {
    for (index, word) in words.iter().enumerate() {
        let target = match *word {
            "--target" => words.get(index + 1).copied(),
            _ => word.strip_prefix("--target="),
        };
        if let Some(other) = target.filter(|target| *target != TARGET) {
            bail!("`rove cargo` builds for {TARGET} only: use plain cargo for {other}");
        }
    }
    Ok(())
}

fn configure(cargo: &mut Command, key: &str, words: &[impl serde::Serialize]) -> Result<()> {
    // A JSON array of strings is TOML too.
    let value = serde_json::to_string(words)?;
    cargo.args(["--config", &format!("target.{TARGET}.{key}={value}")]);
    Ok(())
}

/// Cargo takes flags from one source only, so ours join the user's, wherever those are.
fn add_flags(cargo: &mut Command, key: &str, flags: &[String]) -> Result<()> {
    let plain = key.to_uppercase();
    let encoded = format!("CARGO_ENCODED_{plain}");
    let theirs = match (env::var(&encoded), env::var(&plain)) {
        (Ok(text), _) => text,
        (_, Ok(text)) => text.split_whitespace().collect::<Vec<_>>().join("\x1f"),
        _ => return configure(cargo, key, flags),
    };
    let all = flags.join("\x1f") + "\x1f" + &theirs;
    cargo.env(encoded, all.trim_end_matches('\x1f'));
    Ok(())
}

fn build(cargo: &mut Command) -> Result<Vec<PathBuf>> {
    #[derive(Deserialize)]
    struct Message {
        executable: Option<PathBuf>,
    }
    let child = cargo.stdout(Stdio::piped()).spawn();
    let mut child = child.context("cannot start cargo")?;
    let mut modules = Vec::new();
    for line in BufReader::new(child.stdout.take().expect("it is piped")).split(b'\n') {
        let line = line?;
        match serde_json::from_slice::<Message>(&line) {
            Ok(message) => modules.extend(message.executable),
            // Help, or a macro's own output. Nobody need be reading it.
            Err(_) => drop(io::stdout().write_all(&[&line[..], b"\n"].concat())),
        }
    }
    process::check(child.wait()?)?;
    modules.sort();
    Ok(modules)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_is_found_behind_cargos_own_options() {
        let find =
            |line: &str| compiling_command(&line.split(' ').map(Into::into).collect::<Vec<_>>());
        assert_eq!(find("build --release"), Some(0));
        assert_eq!(find("-q --color never --locked test"), Some(4));
        assert_eq!(find("new build"), None);
        assert_eq!(find("--version"), None);
    }
}
