use std::io::Read;

use rove_test_cli::local::*;
use rove_test_cli::{FAILED, STOPPED};
use rustix::process::Signal;

#[test]
fn with_a_folder_each_stop_signal_saves_the_job() {
    let scene = Scene::with("steps");
    let reference = scene.run("run steps.wasm --output reference", 0).stdout;
    let mut log = scene
        .stop_at_gate("run steps.wasm --checkpoint saved")
        .stdout;
    for (gate, signal) in [(2, Signal::INT), (3, Signal::TERM)] {
        let mut job = scene.start("restore saved");
        job.go_on_to_gate(gate);
        job.signal(signal);
        log.extend(&job.wait(STOPPED).says("rove restore").stdout);
    }
    assert!(!scene.path("steps.out").exists());
    assert_eq!(scene.work_directories(), 0);
    log.extend(scene.run("restore saved", 0).stdout);
    assert_eq!(log, reference);
}

#[test]
fn with_no_checkpoint_they_cancel_it() {
    let scene = Scene::with("steps");
    for signal in [Signal::INT, Signal::TERM] {
        let mut job = scene.start("run steps.wasm --no-checkpoint");
        job.reach_gate(1);
        job.signal(Signal::USR1);
        job.until_it_says("with --no-checkpoint");
        job.go_on_to_gate(2);
        job.signal(signal);
        job.wait(FAILED).says("cancelled");
        assert_eq!(scene.read("steps.out/appended.txt").lines().count(), 300);
        assert!(!scene.path("steps.checkpoint").exists());
        assert_eq!(scene.work_directories(), 0);
    }
}

/// The work directory is made just before the module is compiled, and no code is cached.
fn signal_while_compiling(scene: &Scene, line: &str, signal: Signal) -> Running {
    let mut job = Running::start(
        scene
            .command(line)
            .env_remove("ROVE_CACHE")
            .env("HOME", scene.path("home")),
    );
    job.until("a work directory", |_| scene.work_directories() > 0);
    job.signal(signal);
    job
}

#[test]
fn a_signal_during_compilation_is_not_lost() {
    let scene = Scene::with("steps");
    signal_while_compiling(&scene, "run steps.wasm", Signal::INT)
        .wait(FAILED)
        .says("cancelled");
    let reference = scene.run("run steps.wasm", 0).stdout;

    let scene = Scene::with("steps");
    let first = signal_while_compiling(&scene, "run steps.wasm", Signal::TERM).wait(STOPPED);
    let second = scene.run("restore steps.checkpoint", 0);
    assert_eq!([first.stdout, second.stdout].concat(), reference);

    let scene = Scene::with("steps");
    let first = signal_while_compiling(&scene, "run steps.wasm --checkpoint saved", Signal::TERM)
        .wait(STOPPED);
    std::fs::remove_dir_all(scene.path("home")).unwrap();
    let mut job = signal_while_compiling(&scene, "restore saved", Signal::USR1);
    job.until_it_says("saved checkpoint 2");
    assert_eq!([first.stdout, job.finish(0).stdout].concat(), reference);
}

#[test]
fn a_folder_serves_one_job_at_a_time() {
    let scene = Scene::with("steps");
    let mut job = scene.start("run steps.wasm --checkpoint saved");
    job.reach_gate(1);
    job.checkpoint(1);
    scene.run("restore saved", FAILED).says("in use");
    scene
        .run("run steps.wasm --checkpoint saved", FAILED)
        .says("in use");
    assert_eq!(scene.inspect("saved")["sequence"], 1);
    job.finish(0);
}

#[test]
fn a_job_is_saved_in_the_middle_of_a_write_to_a_full_pipe() {
    let scene = Scene::with("bulk");
    let data: Vec<u8> = (0..1 << 20).map(|i| (i % 251) as u8).collect();
    scene.write("data", &data);
    let (mut reader, writer) = std::io::pipe().unwrap();
    let line = "run bulk.wasm --stdin data --checkpoint saved";
    let mut job = Running::start_with(&mut scene.command(line), Some(writer));
    job.until("output", |_| {
        rustix::io::ioctl_fionread(&reader).unwrap() > 0
    });
    job.stop();
    let mut log = Vec::new();
    reader.read_to_end(&mut log).unwrap();
    assert!(log.len() < data.len());
    log.extend(scene.run("restore saved", 0).stdout);
    assert!(log == data);
}

#[test]
fn a_later_run_removes_the_work_directory_of_a_killed_job_and_no_other() {
    let scene = Scene::with("steps");
    scene.write("tmp/rove-work-0a1b2c3d-on-another-machine/file", "");
    let [mut alive, mut killed] = [(); 2].map(|()| scene.start("run steps.wasm --output out"));
    alive.reach_gate(1);
    killed.reach_gate(1);
    killed.crash();
    assert_eq!(scene.work_directories(), 3);
    scene.run("run steps.wasm --output reference", 0);
    assert_eq!(scene.work_directories(), 2);
    alive.finish(0);
    assert_eq!(scene.files("out"), scene.files("reference"));
}
