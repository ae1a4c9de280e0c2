//! `rove profile` and `rove predict`, through the real binary, on programs of known shape.
//!
//! Counts come from fresh runs. Times depend on what else the machine does, so a test that needs them
//! reads a recorded profile of the same run.

mod ranks;
mod refusals;
mod teams;
mod units;

use rove_profile::{Prediction, Report};
use rove_test_cli::local::Scene;
use rove_test_support::{build_guest, finish, repository};
use serde_json::Value;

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

/// As [`measure`], but it leaves `profiles/FILE`, which must differ from the fresh summary in nothing
/// but its times. To record one again, run the same command in `guests/` on an idle machine.
#[track_caller]
fn recall(scene: &Scene, file: &str, flags: &str, args: &str) {
    let counts = || {
        let mut summary: Value = serde_json::from_str(&scene.read(file)).unwrap();
        keep_counts(&mut summary);
        summary
    };
    measure(scene, file, flags, args);
    let fresh = counts();
    scene.copy(&repository("tests/prediction/profiles").join(file), file);
    assert_eq!(counts(), fresh);
}

/// Drops times, and what depends on where and how the guest was built.
fn keep_counts(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|name, it| !it.is_f64() && !["digest", "file"].contains(&name.as_str()));
            fields.values_mut().for_each(keep_counts);
        }
        Value::Array(items) => items.iter_mut().for_each(keep_counts),
        _ if value.is_f64() => *value = Value::Null,
        _ => {}
    }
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
