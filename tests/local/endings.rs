//! Exit codes, and what each way of ending leaves behind.

use std::io::Write;

use rove_test_cli::local::*;
use rove_test_cli::{STOPPED, TIME_LIMIT};

#[test]
fn the_exit_code_is_the_guests() {
    let scene = Scene::with("steps");
    for (given, code) in [(0, 0), (7, 7), (200, 200), (-1, 255)] {
        let ended = scene.run(&format!("run steps.wasm --output out -- {given}"), code);
        assert!(!ended.stderr.contains("rove"), "{}", ended.stderr);
    }
    scene.stop_at_gate("run steps.wasm --checkpoint saved -- 200");
    scene.run("restore saved", 200);
    assert_eq!(scene.work_directories(), 0);
}

#[test]
fn a_trap_is_explained_and_its_files_are_delivered() {
    let scene = Scene::with("steps");
    scene.run("run steps.wasm -- trap", 134).says("unreachable");
    assert_eq!(scene.files("steps.out").len(), 3);
    assert_eq!(scene.work_directories(), 0);
}

#[test]
fn the_time_limit_ends_a_job_that_spins_or_sleeps() {
    let scene = Scene::with("steps");
    for end in ["spin", "sleep"] {
        let line = format!("run steps.wasm --time 2s --output {end} -- {end}");
        scene.run(&line, TIME_LIMIT).says("time limit");
        assert!(scene.files(end).contains_key("streamed.txt"));
    }
}

#[test]
fn a_job_at_its_time_limit_is_saved_and_can_get_more() {
    let scene = Scene::with("steps");
    let reference = scene.run("run steps.wasm --output reference", 0).stdout;
    let first = scene
        .start("run steps.wasm --time 300ms --checkpoint saved")
        .wait(TIME_LIMIT);
    assert!(
        scene
            .run("restore saved", TIME_LIMIT)
            .says("a longer --time")
            .stdout
            .is_empty()
    );
    let second = scene.run("restore saved --time 1h", 0);
    assert_eq!([first.stdout, second.stdout].concat(), reference);
    assert_eq!(scene.files("steps.out"), scene.files("reference"));
}

#[test]
fn the_checkpoint_at_the_time_limit_waits_while_the_program_puts_it_off() {
    let scene = Scene::with("defer");
    let ended = scene.run("run defer.wasm --time 2s", TIME_LIMIT);
    assert_eq!(ended.says("saved checkpoint 1").text(), "consistent\n");
}

#[test]
fn ctrl_c_does_not_cost_a_job_at_its_time_limit_its_checkpoint() {
    let scene = Scene::with("defer");
    let mut job = scene.start("run defer.wasm --time 900ms");
    job.until_it_says("a second has passed");
    job.signal(rustix::process::Signal::INT);
    job.wait(TIME_LIMIT).says("saved checkpoint 1");
}

#[test]
fn an_unfinished_line_is_shown_once_at_the_time_limit() {
    let scene = Scene::with("world");
    let line = "run world.wasm -n 2 --checkpoint saved --time 500ms -- think";
    let first = scene.run(line, TIME_LIMIT);
    assert_eq!(first.text(), "thinking...");
    assert_eq!(scene.run("restore saved --time 3s", TIME_LIMIT).text(), "");
}

#[test]
fn a_stalled_reader_does_not_hold_up_the_checkpoint_at_the_time_limit() {
    let scene = Scene::with("world");
    let (_reader, mut writer) = std::io::pipe().unwrap();
    rustix::io::ioctl_fionbio(&writer, true).unwrap();
    while writer.write(b"x").is_ok() {}
    rustix::io::ioctl_fionbio(&writer, false).unwrap();

    let line = "run world.wasm -n 2 --checkpoint saved --time 500ms -- think";
    let job = Running::start_with(&mut scene.command(line), Some(writer));
    job.wait(TIME_LIMIT).says("saved checkpoint 1");
    let second = scene.run("restore saved --time 2s", TIME_LIMIT);
    assert_eq!(second.text(), "thinking...");
}

#[test]
fn a_job_at_its_time_limit_outlasts_any_failed_save_that_can_be_mended() {
    let scene = Scene::with("steps");
    let line = "run steps.wasm --checkpoint saved --stop-after 1ms -- sleep";
    scene.run(line, STOPPED);
    // Chunks are read through a link, but not written.
    let (chunks, aside) = (scene.path("saved/chunks"), scene.path("aside"));
    std::fs::rename(&chunks, &aside).unwrap();
    std::os::unix::fs::symlink(&aside, &chunks).unwrap();
    let start = || {
        let mut job = scene.start("restore saved --time 2s");
        job.until_it_says("is tried again until Ctrl-C");
        job
    };

    let given_up = start();
    given_up.signal(rustix::process::Signal::INT);
    given_up.wait(TIME_LIMIT);
    assert_eq!(scene.inspect("saved")["sequence"], 1);

    let job = start();
    std::fs::remove_file(&chunks).unwrap();
    std::fs::rename(&aside, &chunks).unwrap();
    job.wait(TIME_LIMIT).says("saved checkpoint 2");
    assert!(scene.inspect("saved")["running_seconds"].as_f64().unwrap() >= 2.0);
}

#[test]
fn the_time_limit_counts_across_restores() {
    let scene = Scene::with("steps");
    scene.run(
        "run steps.wasm --time 2s --checkpoint saved --stop-after 1ms -- sleep",
        STOPPED,
    );
    scene.run("restore saved --stop-after 1h", TIME_LIMIT);
    let saved = scene.inspect("saved");
    assert_eq!(saved["time_limit_seconds"], 2.0);
    assert!(saved["running_seconds"].as_f64().unwrap() >= 2.0);
}

#[test]
fn a_job_ends_when_nobody_reads_its_output() {
    let scene = Scene::with("steps");
    let (_, writer) = std::io::pipe().unwrap();
    Running::start_with(&mut scene.command("run steps.wasm -- yes"), Some(writer)).finish(141);
}
