//! A restored job gives the reference result, wherever and however often it is restored.

use std::fs;

use rove_test_cli::STOPPED;
use rove_test_cli::local::*;

const ROUNDS: &str = "run rounds.wasm --threads 3";

/// Checks the output and the files of `rounds` against an undisturbed run of as many.
#[track_caller]
fn assert_is_reference(scene: &Scene, log: &[u8]) {
    let rounds = log.iter().filter(|&&byte| byte == b'\n').count();
    let reference = scene.run(&format!("{ROUNDS} --output reference -- {rounds}"), 0);
    assert!(log == reference.stdout);
    assert_eq!(scene.files("rounds.out"), scene.files("reference"));
}

fn one_generation(command: &mut std::process::Command) -> Vec<u8> {
    let mut job = Running::start(command);
    job.until_it_prints();
    job.stop().stdout
}

#[test]
fn a_hundred_generations_each_progress_and_do_not_grow() {
    let scene = Scene::with("rounds");
    let size = || scene.files("saved").values().map(Vec::len).sum::<usize>();
    let mut log = one_generation(&mut scene.command(&format!("{ROUNDS} --checkpoint saved")));
    let mut early_size = 0;
    for generation in 1..=100 {
        let restore = format!("restore saved --cores {}", generation % 3 + 1);
        log.extend(one_generation(&mut scene.command(&restore)));
        if generation % 10 == 0 {
            // So soon that the threads are still being rewound.
            let at_once = format!("{restore} --stop-after {}us", generation * 5);
            log.extend(scene.start(&at_once).wait(STOPPED).stdout);
        }
        if generation <= 20 {
            early_size = early_size.max(size());
        }
    }
    assert!(
        size() < early_size + early_size / 10,
        "{} after {early_size}",
        size()
    );
    log.extend(scene.run("restore saved", 0).stdout);
    assert_is_reference(&scene, &log);
}

#[test]
fn kills_among_constant_checkpoints_lose_nothing() {
    let scene = Scene::with("rounds");
    let mut log =
        one_generation(&mut scene.command(&format!("{ROUNDS} --checkpoint saved --every 1ms")));
    for kill in 0..12 {
        let mut job = scene.start("restore saved");
        let enough = 100 * (kill + 1);
        job.until("progress", |job| job.so_far().stdout.len() > enough);
        // On a slow disk every kill would otherwise come before the first commit.
        if kill % 4 == 0 {
            let sequence = || scene.inspect("saved")["sequence"].clone();
            let before = sequence();
            job.until("a checkpoint", |_| sequence() != before);
        }
        log.extend(job.crash().stdout);
        let saved = scene.inspect("saved");
        assert_eq!(saved["passed_over"], serde_json::json!([]));
        log.truncate(saved["ranks"][0]["stdout_bytes"].as_u64().unwrap() as usize);
    }
    assert!(scene.inspect("saved")["sequence"].as_u64().unwrap() > 2);
    log.extend(scene.run("restore saved", 0).stdout);
    assert_is_reference(&scene, &log);
}

#[test]
fn a_cpu_with_fewer_features_recompiles_and_agrees() {
    let scene = Scene::with("rounds");
    let command = |line: &str| {
        let mut command = scene.command(line);
        command.env("ROVE_CACHE", scene.path("cache"));
        command
    };
    let mut log = one_generation(&mut command(&format!("{ROUNDS} --checkpoint saved")));
    let entries = scene.files("cache").len();
    log.extend(one_generation(
        command("restore saved").env("ROVE_CPU", "baseline"),
    ));
    assert!(scene.files("cache").len() > entries);
    log.extend(
        Running::start(&mut command("restore saved"))
            .finish(0)
            .stdout,
    );
    assert_is_reference(&scene, &log);
}

#[test]
fn a_copy_needs_nothing_else_and_leaves_the_original_alone() {
    let scene = Scene::with("steps");
    let reference = scene.run("run steps.wasm", 0).stdout;
    let mut log = scene
        .stop_at_gate("run steps.wasm --checkpoint saved")
        .stdout;
    let original = scene.files("saved");
    fs::remove_file(scene.path("steps.wasm")).unwrap();
    let elsewhere = Scene::empty();
    elsewhere.copy(&scene.path("saved"), "copy");
    for gate in [2, 3] {
        let mut job = elsewhere.start("restore copy");
        job.go_on_to_gate(gate);
        log.extend(job.stop().stdout);
    }
    log.extend(elsewhere.run("restore copy", 0).stdout);
    assert_eq!(log, reference);
    assert!(scene.files("saved") == original);
}

#[test]
fn inspect_describes_a_checkpoint_and_a_module() {
    let scene = Scene::with("rounds");
    let line = format!("{ROUNDS} --cores 1 --env K=\x1b[2J --every 1h --checkpoint saved");
    one_generation(&mut scene.command(&line));
    let (saved, module) = (scene.inspect("saved"), scene.inspect("rounds.wasm"));
    assert_eq!(saved["module_digest"], module["digest"]);
    assert_eq!(
        [&saved["threads"], &saved["cores"], &saved["format_version"]],
        [3, 1, 2]
    );
    assert_eq!([&saved["name"], &saved["env"]["K"]], ["rounds", "\x1b[2J"]);
    assert_eq!([&saved["kind"], &module["kind"]], ["checkpoint", "module"]);
    assert_eq!(module["regions"].as_array().unwrap().len(), 1);
    for (name, words) in [("saved", "every 1h"), ("rounds.wasm", "rounds.c")] {
        let ended = scene.run(&format!("inspect {name}"), 0);
        assert!(
            ended.text().contains(words) && !ended.text().contains('\x1b'),
            "{}",
            ended.text()
        );
    }
}

#[test]
fn a_stored_version_1_checkpoint_restores() {
    restore_stored("fixtures/v1");
}

#[test]
fn a_stored_version_2_checkpoint_restores() {
    restore_stored("fixtures/v2");
}

/// `fixtures/make.sh` made it.
fn restore_stored(folder: &str) {
    let scene = Scene::empty();
    scene.copy(&source(folder), "saved");
    let ended = scene.run("restore saved --cores 2", 0);
    assert_eq!(ended.text(), "sum 338350, team 3, unlinked, 5 entries\n");
    assert_eq!(
        Vec::from_iter(scene.files("paused.out").into_keys()),
        ["link", "log.txt"]
    );
    assert_eq!(
        scene.read("paused.out/log.txt"),
        "flushed, buffered, restored\n"
    );
}
