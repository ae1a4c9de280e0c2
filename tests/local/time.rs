//! Sleeps, clocks, and stopping a job that waits.

use std::process::Command;
use std::time::Instant;

use rove_test_cli::local::*;
use rove_test_cli::{FAILED, STOPPED};
use rustix::process::Signal;

fn numbers<const N: usize>(ended: &Ended) -> [f64; N] {
    let words = ended.text().split_whitespace();
    Vec::from_iter(words.map(|word| word.parse().unwrap()))
        .try_into()
        .unwrap()
}

#[test]
fn a_sleep_goes_on_with_what_remained() {
    let scene = Scene::with("clocks");
    let periodic = scene.start("run clocks.wasm --checkpoint often --every 1s -- 10");
    scene.run(
        "run clocks.wasm --checkpoint saved --stop-after 3s -- 10",
        STOPPED,
    );
    let slept = scene.inspect("saved")["running_seconds"].as_f64().unwrap();
    assert!(slept >= 3.0);
    let restored_at = Instant::now();
    let [start, end] = numbers(&scene.run("restore saved", 0));
    assert!(restored_at.elapsed().as_secs_f64() >= 10.0 - slept);
    // A sleep that began again would end at `slept + 10`.
    assert!(start + 10.0 <= end && end < slept + 10.0, "{start} {end}");

    let [start, end] = numbers(&periodic.finish(0));
    assert!(start + 10.0 <= end);
    assert!((2..=end as u64).contains(&scene.inspect("often")["sequence"].as_u64().unwrap()));
}

#[test]
fn another_hosts_wall_clock_moves_no_steady_clock_and_ends_no_wait() {
    let scene = Scene::with("clocks");
    let shifter = scene.path("shift_clock.so");
    let mut compile = Command::new("cc");
    compile
        .args(["-shared", "-fPIC", "-o"])
        .arg(&shifter)
        .arg(source("shift_clock.c"));
    assert!(compile.status().unwrap().success());
    scene.stop_at_gate("run clocks.wasm --cores 1 --checkpoint saved");
    for shift in [5.0 * 3600.0, -5.0 * 3600.0] {
        let mut command = scene.command("restore saved");
        command
            .env("LD_PRELOAD", &shifter)
            .env("SHIFT_SECONDS", f64::to_string(&shift));
        let [wall, steady, omp, woken] = numbers(&Running::start(&mut command).finish(0));
        assert!((shift..shift + 600.0).contains(&wall), "{wall}");
        assert!(
            [steady, omp]
                .iter()
                .all(|passed| (0.1..600.0).contains(passed)),
            "{steady} {omp}"
        );
        assert_eq!(woken, 0.0);
    }
}

#[test]
fn the_steady_clock_stands_still_while_the_job_is_a_checkpoint() {
    let scene = Scene::with("clocks");
    scene.stop_at_gate("run clocks.wasm --cores 1 --checkpoint saved");
    std::thread::sleep(std::time::Duration::from_secs(2));
    let [wall, steady, omp, _] = numbers(&scene.run("restore saved", 0));
    assert!(wall - steady.max(omp) > 1.0, "{wall} {steady} {omp}");
}

#[test]
fn a_long_sleep_and_a_blocked_read_can_be_saved_and_cancelled() {
    let scene = Scene::with("steps");
    for (input, waiting) in [("", "gate 1."), ("xxxx", "sleeping")] {
        let folder = input.len();
        for (flags, code) in [
            (format!(" --checkpoint {folder}"), STOPPED),
            (" --no-checkpoint".into(), FAILED),
        ] {
            let mut job = scene.start(&format!("run steps.wasm --cores 1{flags} -- sleep"));
            job.feed(input.as_bytes());
            job.until_it_says(waiting);
            job.signal(Signal::TERM);
            job.wait(code);
        }
    }
}
