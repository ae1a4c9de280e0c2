//! Damaged checkpoints and caches, full disks, and restores that fail.

use std::fs;

use rove_test_cli::local::*;
use rove_test_cli::{FAILED, STOPPED};
use rustix::process::Signal;

fn flip_byte(scene: &Scene, name: &str, index: impl Fn(usize) -> usize) {
    let mut bytes = fs::read(scene.path(name)).unwrap();
    let index = index(bytes.len());
    bytes[index] ^= 8;
    scene.write(name, bytes);
}

/// Damages the folder `copy` in one of four ways, and gives the words that name it.
fn damage(scene: &Scene, way: u32, manifest: &str, chunk: &str) -> &'static str {
    let (manifest, chunk) = (format!("copy/{manifest}"), format!("copy/{chunk}"));
    match way {
        0 => flip_byte(scene, &manifest, |length| length / 2),
        1 => flip_byte(scene, &manifest, |_| 8),
        2 => flip_byte(scene, &chunk, |length| length / 2),
        _ => fs::remove_file(scene.path(&chunk)).unwrap(),
    }
    [
        "manifest is damaged",
        "format version 10",
        "is damaged",
        "is missing",
    ][way as usize]
}

/// The largest chunk that is not in `old`.
fn new_chunk(scene: &Scene, old: &[String]) -> String {
    let files = scene.files("saved").into_iter();
    let new = files.filter(|(name, _)| name.starts_with("chunks") && !old.contains(name));
    new.max_by_key(|(_, content)| content.len()).unwrap().0
}

#[test]
fn a_damaged_checkpoint_is_refused_by_its_cause_and_left_as_it_is() {
    let scene = Scene::with("steps");
    scene.stop_at_gate("run steps.wasm --checkpoint saved");
    for way in 0..4 {
        scene.copy(&scene.path("saved"), "copy");
        let cause = damage(&scene, way, "manifest-00000001", &new_chunk(&scene, &[]));
        let before = scene.files("copy");
        for command in ["restore copy", "inspect copy"] {
            assert!(scene.run(command, FAILED).says(cause).stdout.is_empty());
        }
        assert!(scene.files("copy") == before);
        fs::remove_dir_all(scene.path("copy")).unwrap();
    }
    assert!(scene.work_directories() == 0 && !scene.path("steps.out").exists());
}

#[test]
fn the_older_checkpoint_stands_in_for_a_damaged_one() {
    let scene = Scene::with("steps");
    let reference = scene.run("run steps.wasm --output reference", 0).stdout;
    let first = scene
        .stop_at_gate("run steps.wasm --checkpoint saved")
        .stdout;
    let old = Vec::from_iter(scene.files("saved").into_keys());
    let mut job = scene.start("restore saved");
    job.go_on_to_gate(2);
    job.stop();
    for way in 0..4 {
        scene.copy(&scene.path("saved"), "copy");
        let cause = damage(&scene, way, "manifest-00000002", &new_chunk(&scene, &old));
        let ended = scene.run("restore copy", 0);
        ended.says(cause).says("using checkpoint 1");
        assert_eq!([first.as_slice(), &ended.stdout].concat(), reference);
        assert_eq!(scene.files("steps.out"), scene.files("reference"));
        fs::remove_dir_all(scene.path("copy")).unwrap();
    }
}

#[test]
fn a_failed_restore_changes_nothing_and_a_retry_works() {
    let scene = Scene::with("steps");
    scene.stop_at_gate("run steps.wasm --threads 1 --checkpoint saved");
    let before = scene.files("saved");
    scene
        .run("restore saved --cores 2", 2)
        .says("--threads")
        .says("--elastic");
    scene
        .run("restore saved --output steps.wasm", FAILED)
        .says("another --output");
    let mut nowhere_to_work = scene.command("restore saved");
    Running::start(nowhere_to_work.env("TMPDIR", "absent"))
        .finish(FAILED)
        .says("TMPDIR");
    scene
        .run("run steps.wasm --checkpoint saved", FAILED)
        .says("already holds a checkpoint");
    assert!(scene.files("saved") == before);
    scene.run("restore saved", 0);
}

#[test]
fn on_a_full_disk_the_job_runs_on_and_the_user_is_told() {
    let scene = Scene::with("steps");
    let reference = scene.run("run steps.wasm --output reference", 0).stdout;
    let mut job = scene.start("run steps.wasm --checkpoint saved --every 20ms");
    job.reach_gate(1);
    job.signal(Signal::USR1);
    job.until_it_says("saved checkpoint");
    job.limit_file_size(Some(50_000));
    job.go_on_to_gate(2);
    job.until_it_says("a checkpoint failed, and the job goes on");
    job.signal(Signal::TERM);
    job.until_it_says("goes on until it can be saved");
    assert_eq!(scene.inspect("saved")["passed_over"], serde_json::json!([]));
    job.go_on_to_gate(3);

    job.limit_file_size(None);
    let first = job.wait(STOPPED);
    assert_eq!(first.stderr.matches("and the job goes on").count(), 1);
    assert_eq!(
        [first.stdout, scene.run("restore saved", 0).stdout].concat(),
        reference
    );
}

#[test]
fn compiled_code_is_reused_and_a_damaged_entry_is_compiled_again() {
    let scene = Scene::with("probe");
    let run = |cache: &str| {
        let mut command = scene.command("run probe.wasm -- /dev/null");
        let ended = Running::start(command.env("ROVE_CACHE", scene.path(cache))).finish(0);
        assert_eq!(ended.text(), "[] written\n");
    };
    run("cache");
    let sound = scene.files("cache");
    let (name, _) = sound
        .iter()
        .max_by_key(|(_, content)| content.len())
        .unwrap();
    let entry = format!("cache/{name}");
    let inode = || std::os::unix::fs::MetadataExt::ino(&fs::metadata(scene.path(&entry)).unwrap());
    let first = inode();
    run("cache");
    assert_eq!(inode(), first);

    flip_byte(&scene, &entry, |length| length / 3);
    let damaged = scene.files("cache");
    run("cache");
    assert!(scene.files("cache")[name] != damaged[name]);
    scene.write(&entry, "");
    run("cache");
    assert_eq!(scene.files("cache")[name].len(), sound[name].len());
    run("probe.wasm/cannot-be-a-folder");
}
