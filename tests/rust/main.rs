//! Rust jobs, built by `rove cargo` and run by the real binary.

mod building;
mod mpi;
mod samples;
mod sdk;

use std::fs;
use std::path::PathBuf;

use rove_test_cli::local::Scene;

/// One of the packages of the workspace in `samples/rust`.
fn module(name: &str) -> PathBuf {
    rove_test_support::build_rust_guest(name)
}

/// With that package built as `NAME.wasm`.
fn scene_with(name: &str) -> Scene {
    let scene = Scene::empty();
    fs::copy(module(name), scene.path(&format!("{name}.wasm"))).unwrap();
    scene
}
