//! `rove profile` and `rove predict`, through the real binary, on programs of known shape.
//!
//! The programs run on one core, where all their threads meet the same noise, and only shares of
//! processor time and counts of messages are compared.

#[path = "../local/harness.rs"]
#[allow(dead_code, reason = "it is shared with the tests of `rove run`")]
mod harness;
mod ranks;
mod refusals;
mod teams;
mod units;

use harness::Scene;
use rove_profile::{Prediction, Report};
use rove_test_support::{build_guest, finish, repository};

impl Scene {
    /// With `guests/NAME.c` built as `guest.wasm`.
    fn with_shapes(name: &str) -> Self {
        let scene = Self::empty();
        let source = repository(&format!("tests/prediction/guests/{name}.c"));
        scene.copy(&build_guest(&source), "guest.wasm");
        scene
    }

    #[track_caller]
    fn output(&self, line: &str) -> String {
        finish(&mut self.command(line)).succeeds()
    }

    /// Runs the guest on one core, and leaves its summary in `file`.
    #[track_caller]
    fn measure(&self, file: &str, flags: &str, args: &str) {
        self.output(&format!(
            "run guest.wasm --cores 1 {flags} --profile {file} -- {args}"
        ));
    }

    #[track_caller]
    fn profile(&self, file: &str) -> Report {
        serde_json::from_str(&self.output(&format!("profile {file} --json"))).unwrap()
    }

    #[track_caller]
    fn predict(&self, line: &str) -> Prediction {
        serde_json::from_str(&self.output(&format!("predict {line} --json"))).unwrap()
    }
}

#[track_caller]
fn assert_within(found: f64, least: f64, most: f64) {
    let is_within = (least..=most).contains(&found);
    assert!(is_within, "{found} is not from {least} to {most}");
}
