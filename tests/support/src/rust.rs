//! Rust guests. They are all in one workspace, so that they share their dependencies' builds.

use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use crate::{repository, rove, scratch};

/// Builds the workspace in `samples/rust` with `rove cargo`, once in each process, and returns the
/// module `name` of it.
pub fn build_rust_guest(name: &str) -> PathBuf {
    static MESSAGES: OnceLock<String> = OnceLock::new();
    let messages = MESSAGES.get_or_init(|| {
        let output = Command::new(rove())
            .args(["cargo", "build", "--release", "--workspace", "--locked"])
            .arg("--target-dir")
            .arg(scratch("rust-guests"))
            .current_dir(repository("samples/rust"))
            .output()
            .unwrap();
        String::from_utf8_lossy(&output.stderr).into()
    });
    let mut modules = (messages.lines()).filter_map(|line| line.strip_prefix("rove: built "));
    let module = modules.find(|path| path.ends_with(&format!("/{name}.wasm")));
    module
        .unwrap_or_else(|| panic!("{name} does not build: {messages}"))
        .into()
}
