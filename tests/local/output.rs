//! No line of a job's output is lost: not to a buffer, and not to a full disk.

use std::fs::{self, File};
use std::os::fd::OwnedFd;

use rove_test_cli::local::*;
use rove_test_support::SmallDisk;

/// A few, and a flood.
const COUNTS: [usize; 2] = [20, 20_000];
const WAITS: &str = "disk is full";

fn lines(count: usize) -> String {
    let line = |number| format!("line {number} of a log that is no terminal\n");
    (0..count).map(line).collect()
}

#[test]
fn a_job_that_is_killed_or_traps_has_shown_its_lines() {
    let scene = Scene::with("lines");
    for count in COUNTS {
        let expected = lines(count);
        for end in ["spin", "sleep"] {
            let mut job = scene.start(&format!("run lines.wasm -- {count} {end}"));
            job.until("all lines", |job| job.so_far().text() == expected);
            job.crash();
        }
        let trapped = scene.run(&format!("run lines.wasm -- {count} trap"), 134);
        assert!(trapped.text() == expected);
    }
}

#[test]
fn a_log_is_no_terminal_and_each_run_has_its_own_process_id() {
    let scene = Scene::with("lines");
    let [first, second] = [(); 2].map(|()| scene.run("run lines.wasm -- 0 ask", 0));
    assert!(first.text().starts_with("0 ") && first.text() != second.text());
}

/// Gives a job that waits for room for its stdout, which is the disk's file `log`.
fn stuck(scene: &Scene, disk: &SmallDisk, line: &str, left_bytes: u64) -> Running {
    let log = File::create(disk.path().join("log")).unwrap();
    disk.fill(left_bytes);
    let mut job = Running::start_with(&mut scene.command(line), Some(OwnedFd::from(log).into()));
    job.until_it_says(WAITS);
    job
}

fn log(disk: &SmallDisk) -> String {
    fs::read_to_string(disk.path().join("log")).unwrap()
}

#[test]
fn a_full_disk_delays_output_and_keeps_the_lines_of_ranks_whole() {
    let scene = Scene::with("lines");
    for (ranks, count) in [(1, 500), (1, 20_000), (3, 500)] {
        let (disk, line) = (
            SmallDisk::mount(),
            format!("run lines.wasm -n {ranks} -- {count} end"),
        );
        let job = stuck(&scene, &disk, &line, 4096);
        disk.make_room();
        job.finish(0);
        let [found, expected] = [log(&disk), lines(count).repeat(ranks)].map(|text| {
            let mut lines: Vec<String> = text.lines().map(String::from).collect();
            lines.sort();
            lines
        });
        assert!(found == expected, "{line}");
    }
}

#[test]
fn a_job_does_not_end_before_its_unfinished_lines_have_room() {
    let (scene, disk) = (Scene::with("lines"), SmallDisk::mount());
    let job = stuck(&scene, &disk, "run lines.wasm -n 2 -- 0 quit", 0);
    disk.make_room();
    job.finish(0);
    assert_eq!(log(&disk), "and a half".repeat(2));
}

#[test]
fn a_job_whose_output_waits_for_room_is_saved_with_the_rest() {
    let (scene, disk) = (Scene::with("lines"), SmallDisk::mount());
    let line = "run lines.wasm --checkpoint saved -- 20000 end";
    let stopped = stuck(&scene, &disk, line, 100 << 10).stop();
    assert_eq!(stopped.stderr.matches(WAITS).count(), 1);
    let saved = &scene.inspect("saved")["ranks"][0];
    assert_eq!(saved["stdout_bytes"], log(&disk).len());
    assert!(log(&disk) + scene.run("restore saved", 0).text() == lines(20_000));
}

#[test]
fn a_job_whose_last_words_wait_for_room_is_saved_with_them() {
    let (scene, disk) = (Scene::with("lines"), SmallDisk::mount());
    let line = "run lines.wasm -n 2 --checkpoint saved -- 0 stop";
    stuck(&scene, &disk, line, 0).stop();
    assert_eq!(log(&disk), "");
    assert_eq!(scene.run("restore saved", 0).text(), "and a half".repeat(2));
}
