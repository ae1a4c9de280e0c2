//! The summary and the trace of programs whose shape is known.
//!
//! Counts are exact, and times are only held to what is true however busy the machine is. The unit
//! tests of `rove-timing` check exact times, by a scripted clock.

mod files;
mod messages;
mod regions;
mod steering;
mod tours;
mod traces;

use std::path::PathBuf;

use rove_engine::Job;
use rove_profile::summary::{Region, Summary};
use rove_settings::Settings;
use rove_test_cli::local::Scene;
use rove_test_engine::{Guest, Run};
use rove_test_support::{build_guest, repository};

fn source(file: &str) -> PathBuf {
    repository("tests/profile/guests").join(file)
}

/// With `guests/FILE` built as `guest.wasm`.
fn scene_with(file: &str) -> Scene {
    let scene = Scene::empty();
    scene.copy(&build_guest(&source(file)), "guest.wasm");
    scene
}

fn read(scene: &Scene) -> Summary {
    Summary::read(&scene.path("profile.json")).unwrap()
}

fn profile(file: &str, flags: &str) -> Summary {
    let scene = scene_with(file);
    scene.run(&format!("run guest.wasm --profile profile.json {flags}"), 0);
    read(&scene)
}

/// Of rank 0.
#[track_caller]
fn region<'a>(summary: &'a Summary, function: &str) -> &'a Region {
    let regions = &summary.ranks[0].regions;
    let found = regions.iter().find(|region| region.function == function);
    found.unwrap_or_else(|| panic!("no {function} in {regions:#?}"))
}

/// For two readings of the same time, as by different clocks.
#[track_caller]
fn assert_about(what: &str, found: f64, expected: f64) {
    let ratio = found / expected;
    assert!(
        (1.0 / 1.5..1.5).contains(&ratio),
        "{what}: {found}, not {expected}"
    );
}

/// In this process.
fn start(file: &str, ranks: u32, threads: u32, cores: u32, rounds: u64) -> Run {
    let guest = Guest::build(&source(file));
    let settings = Settings {
        ranks,
        threads,
        args: vec![rounds.to_string()],
        ..guest.settings()
    };
    guest.start_with(settings, cores)
}

/// As a server would put it together.
fn summary(run: &Run) -> Summary {
    let parts = run.parts.iter().map(Job::summary);
    Summary::merge(parts.map(|part| Summary::from_json(&part.to_json()).unwrap())).unwrap()
}
