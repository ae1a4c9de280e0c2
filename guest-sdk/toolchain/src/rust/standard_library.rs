//! Rust's standard library for our target: rustup's, or else one built here, once for each compiler.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::CODE_GENERATION;
use crate::cache::{self, Workshop};
use crate::process::find_on_path;
use crate::{TARGET, conda, limits};

/// Where a Rust installation keeps the library's source, if it has it.
const SOURCE: &str = "lib/rustlib/src/rust/library";

/// The `--sysroot` that rustc needs for our target, if its own will not do.
pub fn sysroot(rustc: impl Fn() -> Command) -> Result<Option<PathBuf>> {
    let compiler = Compiler::ask(rustc)?;
    if compiler.has_target() || compiler.add_target()? {
        return Ok(None);
    }
    let flags = CODE_GENERATION.map(str::as_bytes);
    let name = cache::keyed_name("rust-std", flags.into_iter().chain([compiler.identity()]));
    cache::ensure(&name, |workshop| compiler.build_library(workshop)).map(Some)
}

struct Compiler {
    sysroot: PathBuf,
    /// As in `rustc 1.95.0 (59807616e 2026-04-14)`.
    version: String,
}

impl Compiler {
    fn ask(rustc: impl Fn() -> Command) -> Result<Compiler> {
        let answer = |question: &str| {
            let output = rustc().arg(question).stderr(Stdio::inherit()).output();
            let output = output.context("cannot start rustc: install Rust, as with rustup")?;
            ensure!(output.status.success(), "`rustc {question}` failed");
            Ok(String::from_utf8(output.stdout)?.trim_end().to_owned())
        };
        Ok(Compiler {
            sysroot: answer("--print=sysroot")?.into(),
            version: answer("--version")?,
        })
    }

    fn identity(&self) -> &[u8] {
        self.version.as_bytes()
    }

    fn has_target(&self) -> bool {
        libraries(&self.sysroot).is_dir()
    }

    /// Asks rustup, but only once for each compiler: where it cannot download, it hangs.
    fn add_target(&self) -> Result<bool> {
        let is_rustups = self.sysroot.join("lib/rustlib/multirust-config.toml");
        let (Some(rustup), Some(channel), true) = (
            find_on_path("rustup"),
            self.sysroot.file_name(),
            is_rustups.is_file(),
        ) else {
            return Ok(false);
        };
        let attempt = cache::keyed_name("rustup-tried", [self.identity()]);
        cache::ensure(&attempt, |_| {
            eprintln!("rove: asking rustup for the target {TARGET}");
            let mut command = Command::new(rustup);
            command.args(["target", "add", TARGET, "--toolchain"]);
            run_for_at_most(limits::RUSTUP_WAIT, command.arg(channel))
        })?;
        Ok(self.has_target())
    }

    fn build_library(&self, workshop: &Workshop) -> Result<()> {
        let source = self.find_source(workshop)?;
        eprintln!("rove: building Rust's standard library; this is done once, in a few minutes");
        // As the library's own build has it. Without bitcode, programs could not use LTO.
        let as_released = ["-Zforce-unstable-if-unmarked", "-Cembed-bitcode=yes"];
        let flags = [&as_released[..], &CODE_GENERATION].concat().join(" ");
        let beside = self.sysroot.join("bin/cargo");
        let cargo = Some(&*beside).filter(|path| path.is_file());
        workshop.run(
            "build Rust's standard library",
            workshop
                .downloader(cargo.unwrap_or(Path::new("cargo")))
                .args(["build", "--release", "--locked", "--package=sysroot"])
                .args(["--target", TARGET, "--target-dir=built", "--manifest-path"])
                .arg(source.join("Cargo.toml"))
                .env("RUSTC", self.sysroot.join("bin/rustc"))
                .env("RUSTC_BOOTSTRAP", "1")
                .env("RUSTFLAGS", flags),
        )?;
        let built = workshop.directory().join("built").join(TARGET);
        let installed = libraries(&workshop.product());
        fs::create_dir_all(&installed)?;
        for entry in fs::read_dir(built.join("release/deps"))? {
            let path = entry?.path();
            if let Some(name) = path.file_name()
                && (path.extension()).is_some_and(|kind| kind == "rlib" || kind == "rmeta")
            {
                fs::copy(&path, installed.join(name))?;
            }
        }
        Ok(())
    }

    fn find_source(&self, workshop: &Workshop) -> Result<PathBuf> {
        if self.sysroot.join(SOURCE).is_dir() {
            return Ok(self.sysroot.join(SOURCE));
        }
        let release = self.version.split(' ').nth(1).unwrap_or_default();
        // Only stable releases are packaged.
        let Some(micromamba) = find_on_path("micromamba").filter(|_| !release.contains('-')) else {
            bail!(
                "Rust has no library for {TARGET}: run `rustup target add {TARGET}`, or install \
                 rust-src {release}, or micromamba for Rove to fetch that with"
            );
        };
        let prefix = workshop.directory().join("source");
        workshop.step("fetch", || {
            let task =
                format!("fetch rust-src {release} (`rustup target add {TARGET}` would also do)");
            let request = ["--no-deps", &format!("rust-src=={release}")];
            conda::install(workshop, &task, &micromamba, &prefix, &request)
        })?;
        Ok(prefix.join(SOURCE))
    }
}

fn libraries(sysroot: &Path) -> PathBuf {
    sysroot.join("lib/rustlib").join(TARGET).join("lib")
}

fn run_for_at_most(limit: Duration, command: &mut Command) -> Result<()> {
    let start = Instant::now();
    let child = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn();
    let mut child = child.context("cannot start rustup")?;
    while child.try_wait()?.is_none() {
        if start.elapsed() > limit {
            eprintln!("rove: rustup takes too long; going on without it");
            child.kill()?;
            child.wait()?;
        }
        thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_hangs_is_given_up() {
        let start = Instant::now();
        run_for_at_most(Duration::from_millis(30), Command::new("sleep").arg("600")).unwrap();
        assert!(start.elapsed() < Duration::from_secs(300));
    }
}
