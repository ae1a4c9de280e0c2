//! `rove profile` and `rove predict`, through the real binary, on programs of known shape.
//!
//! The programs run on one core, where all their threads meet the same noise, and only shares of
//! processor time and counts of messages are compared.

mod ranks;
mod refusals;
mod teams;
mod units;

use rove_profile::{Prediction, Report};
use rove_test_cli::local::Scene;
use rove_test_support::{build_guest, finish, repository};

/// With `guests/NAME.c` built as `guest.wasm`.
fn scene_with_shapes(name: &str) -> Scene {
    let scene = Scene::empty();
    let source = repository(&format!("tests/prediction/guests/{name}.c"));
    scene.copy(&build_guest(&source), "guest.wasm");
    scene
}

#[track_caller]
fn output(scene: &Scene, line: &str) -> String {
    finish(&mut scene.command(line)).succeeds()
}

/// Runs the guest on one core, and leaves its summary in `file`.
#[track_caller]
fn measure(scene: &Scene, file: &str, flags: &str, args: &str) {
    output(
        scene,
        &format!("run guest.wasm --cores 1 {flags} --profile {file} -- {args}"),
    );
}

#[track_caller]
fn profile(scene: &Scene, file: &str) -> Report {
    serde_json::from_str(&output(scene, &format!("profile {file} --json"))).unwrap()
}

#[track_caller]
fn predict(scene: &Scene, line: &str) -> Prediction {
    serde_json::from_str(&output(scene, &format!("predict {line} --json"))).unwrap()
}

#[track_caller]
fn assert_within(found: f64, least: f64, most: f64) {
    let is_within = (least..=most).contains(&found);
    assert!(is_within, "{found} is not from {least} to {most}");
}
