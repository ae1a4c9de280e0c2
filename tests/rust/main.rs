//! Rust jobs, built by `rove cargo` and run by the real binary.

#[allow(dead_code)]
#[path = "../grid/harness.rs"]
mod grid;
#[allow(dead_code)]
#[path = "../local/harness.rs"]
mod local;

mod building;
mod mpi;
mod samples;
mod sdk;

use std::fs;
use std::path::{Path, PathBuf};

use local::Scene;

/// One of the packages of the workspace in `samples/rust`.
fn module(name: &str) -> PathBuf {
    rove_test_support::build_rust_guest(Path::new(env!("CARGO_BIN_EXE_rove")), name)
}

/// With that package built as `NAME.wasm`.
fn scene_with(name: &str) -> Scene {
    let scene = Scene::empty();
    fs::copy(module(name), scene.path(&format!("{name}.wasm"))).unwrap();
    scene
}
