//! The summary and the trace of programs whose shape is known.
//!
//! Counts are exact. Times are only compared with each other, and only those on a processor, which
//! keep their ratios on a loaded machine.

mod files;
mod messages;
mod regions;
mod steering;
mod traces;

use std::panic::{RefUnwindSafe, catch_unwind};
use std::path::PathBuf;

use rove_profile::summary::{Region, Summary};
use rove_test_cli::local::Scene;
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

/// Within a factor of 1.5. The mistakes that these tests look for are factors of 2 and more.
#[track_caller]
fn assert_about(what: &str, found: f64, expected: f64) {
    let ratio = found / expected;
    assert!(
        (1.0 / 1.5..1.5).contains(&ratio),
        "{what}: {found}, not {expected}"
    );
}

/// A hypervisor can take the processor away unseen, so a run whose times are off is made again.
/// A failure within `run` stands at once.
fn assert_times(run: impl Fn() -> Summary, check: impl Fn(&Summary) + RefUnwindSafe) {
    let passes = |summary: Summary| catch_unwind(|| check(&summary)).is_ok();
    assert!(
        (0..3).any(|_| passes(run())),
        "the times were off in three runs"
    );
}
