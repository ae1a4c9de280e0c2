//! Runs every guest in this folder undisturbed, on one core, and through many checkpoints.
//!
//! A guest checks its own results, and must print the same each time. Its first lines may set
//! `// threads: N`, `// elastic`, `// env: K=V …`, `// memory: MIB` and `// checkpoints: N`, and
//! expect `// exit: CODE`, `// trap: WORDS` or `// redividable: REGIONS`.

mod driver;
mod steering;

use driver::Guest;
use libtest_mimic::{Arguments, Trial};
use rove_engine::Outcome;
use rove_test_support::repository;
use std::path::Path;
use std::time::Duration;

const CHECKPOINTS: u32 = 30;
/// A disturbed run is repeated, with shorter steps, until it has had its checkpoints.
const MOST_RUNS: u64 = 30;

fn main() {
    let mut trials = steering::trials();
    for entry in std::fs::read_dir(repository("tests/guests")).unwrap() {
        let path = entry.unwrap().path();
        if path
            .extension()
            .is_some_and(|suffix| suffix == "c" || suffix == "cc")
        {
            trials.push(trial(path.file_stem().unwrap().to_str().unwrap(), {
                let path = path.clone();
                move || test_guest(&path)
            }));
        }
    }
    trials.sort_by(|a, b| a.name().cmp(b.name()));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn trial(name: &str, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}

fn test_guest(source: &Path) {
    let guest = Guest::build(source);
    if let Some(expected) = guest.number("redividable") {
        let regions = rove_engine::inspect(&guest.wasm).unwrap().regions;
        let found = regions.iter().filter(|region| region.redividable).count();
        assert_eq!(found as u32, expected, "{regions:#?}");
    }
    let check = |how: &str, (outcome, stdout, stderr): (Outcome, String, String)| {
        let as_expected = match (&outcome, guest.directive("trap")) {
            (Outcome::Trapped(cause), Some(words)) => cause.contains(words),
            (&Outcome::Exited(code), None) => u32::from(code) == guest.number("exit").unwrap_or(0),
            _ => false,
        };
        assert!(as_expected, "{how}: {outcome}\n{stderr}");
        stdout
    };

    let mut run = guest.start(2);
    let reference = check("undisturbed", run.finish());
    let length = run.job.status().running_time;
    drop(run);
    assert_eq!(check("on one core", guest.start(1).finish()), reference);

    let wanted = guest.number("checkpoints").unwrap_or(CHECKPOINTS);
    let (mut taken, mut step) = (0, length / (wanted + 1));
    for seed in 0..MOST_RUNS {
        let mut run = guest.start(2);
        taken += disturb(&mut run, step, wanted - taken, seed);
        assert_eq!(
            check(&format!("disturbed, seed {seed}"), run.finish()),
            reference
        );
        if taken == wanted {
            return;
        }
        step /= 2;
    }
    panic!("it ends too soon to take more than {taken} checkpoints");
}

/// Resizes, moves and crashes a job until it ends or has had `most` checkpoints. Returns how many.
fn disturb(run: &mut driver::Run, step: Duration, most: u32, seed: u64) -> u32 {
    let mut random = fastrand::Rng::with_seed(seed);
    for taken in 0..most {
        let half = step.mul_f64(random.f64());
        run.run_for(half);
        run.job.resize(random.u32(1..=4)).unwrap();
        run.run_for(half);
        if !run.job.pause() {
            return taken;
        }
        let manifest = run.checkpoint();
        if random.bool() {
            run.run_for(half);
        }
        run.restore(&manifest, random.u32(1..=4));
    }
    most
}
