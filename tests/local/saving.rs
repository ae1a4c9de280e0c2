//! A run saves itself without being told where.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use rove_test_cli::local::*;
use rove_test_cli::{FAILED, STOPPED, TIME_LIMIT};
use rove_test_support::finish;
use rustix::process::Signal;

const OWN: &str = "steps.checkpoint";

fn names(scene: &Scene) -> Vec<String> {
    let entries = fs::read_dir(scene.path("")).unwrap();
    let mut names =
        Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

/// Restores `folder`, and compares the whole with an undisturbed run.
#[track_caller]
fn assert_goes_on(scene: &Scene, first: &Ended, folder: &str) {
    let second = scene.run(&format!("restore {folder} --time 1h --output restored"), 0);
    let reference = scene.run("run steps.wasm --no-checkpoint --output reference", 0);
    assert_eq!([first.text(), second.text()].concat(), reference.text());
    assert_eq!(scene.files("restored"), scene.files("reference"));
}

#[track_caller]
fn assert_is_private(path: &Path) {
    let mode = fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode, if path.is_dir() { 0o700 } else { 0o600 }, "{path:?}");
    for entry in fs::read_dir(path).into_iter().flatten() {
        assert_is_private(&entry.unwrap().path());
    }
}

#[test]
fn every_signal_that_would_kill_a_run_saves_it() {
    let scene = Scene::with("steps");
    let realtime = libc::SIGRTMIN() + 3;
    let (usr2, xcpu, alarm) = (libc::SIGUSR2, libc::SIGXCPU, libc::SIGALRM);
    for signal in [libc::SIGTERM, libc::SIGHUP, usr2, xcpu, alarm, realtime] {
        for flags in ["", " --checkpoint steps.checkpoint"] {
            let mut command = scene.command(&format!("run steps.wasm{flags}"));
            // SAFETY: `signal` may be called between fork and exec.
            unsafe {
                // The tests themselves may run under `nohup`.
                std::os::unix::process::CommandExt::pre_exec(&mut command, move || {
                    libc::signal(signal, libc::SIG_DFL);
                    Ok(())
                });
            }
            let mut job = Running::start(&mut command);
            job.reach_gate(1);
            // SAFETY: the call takes no pointer.
            assert_eq!(unsafe { libc::kill(job.child.id() as i32, signal) }, 0);
            let first = job.wait(STOPPED);
            first.says(OWN).says("rove restore");
            assert_eq!(scene.inspect(OWN)["every_seconds"], 600.0);
            assert_is_private(&scene.path(OWN));
            assert_goes_on(&scene, &first, OWN);
            fs::remove_dir_all(scene.path(OWN)).unwrap();
        }
    }
}

#[test]
fn a_short_run_makes_no_folder_however_it_ends() {
    let scene = Scene::with("steps");
    let mut job = scene.start("run steps.wasm");
    job.reach_gate(1);
    assert_eq!(names(&scene), ["steps.wasm", "tmp"]);
    job.signal(Signal::INT);
    job.wait(FAILED).says("cancelled");
    for (end, code) in [("0", 0), ("3", 3), ("trap", 134)] {
        scene.run(&format!("run steps.wasm -- {end}"), code);
    }
    let line = "run steps.wasm --no-checkpoint --time 50ms -- sleep";
    scene.run(line, TIME_LIMIT);
    assert_eq!(names(&scene), ["steps.out", "steps.wasm", "tmp"]);
}

#[test]
fn a_run_at_its_time_limit_is_saved() {
    let scene = Scene::with("steps");
    let first = scene.start("run steps.wasm --time 100ms").wait(TIME_LIMIT);
    assert_goes_on(&scene, first.says("a longer --time"), OWN);
}

#[test]
fn periodic_checkpoints_go_with_success_and_stay_otherwise() {
    let scene = Scene::with("steps");
    let saved = |end: &str| {
        let mut job = scene.start(&format!("run steps.wasm --every 20ms -- {end}"));
        job.until("a checkpoint", |_| {
            let mut entries = fs::read_dir(scene.path(OWN))
                .into_iter()
                .flatten()
                .flatten();
            entries.any(|it| it.file_name().to_string_lossy().starts_with("manifest"))
        });
        job
    };
    saved("0").finish(0);
    assert_eq!(names(&scene), ["steps.out", "steps.wasm", "tmp"]);

    saved("3").finish(3).says("last checkpoint stays");
    fs::rename(scene.path(OWN), scene.path("failed")).unwrap();
    let cancelled = saved("0");
    cancelled.signal(Signal::INT);
    cancelled.wait(FAILED).says("last checkpoint stays");
    fs::rename(scene.path(OWN), scene.path("cancelled")).unwrap();
    saved("0").crash();
    scene.run("restore failed", 3);
    for folder in ["cancelled", OWN] {
        scene.run(&format!("restore {folder} --output {folder}.out"), 0);
        assert_eq!(
            scene.files(&format!("{folder}.out")),
            scene.files("steps.out")
        );
    }
}

#[test]
fn a_run_never_takes_over_or_removes_another_run_s_folder() {
    let scene = Scene::with("steps");
    let first = scene.stop_at_gate("run steps.wasm");
    let before = scene.files(OWN);
    let [mut second, mut third] = [(); 2].map(|()| scene.start("run steps.wasm -- 0"));
    for job in [&mut second, &mut third] {
        job.reach_gate(1);
        job.checkpoint(1);
    }
    second
        .finish(0)
        .says("starts anew")
        .says("steps.2.checkpoint");
    assert!(!scene.path("steps.2.checkpoint").exists());
    assert!(scene.files(OWN) == before);

    // The third run's folder is removed, and its name goes to the first run's checkpoint.
    fs::remove_dir_all(scene.path("steps.3.checkpoint")).unwrap();
    fs::rename(scene.path(OWN), scene.path("steps.3.checkpoint")).unwrap();
    let third = third.stop();
    assert!(scene.files("steps.3.checkpoint") == before);
    assert_goes_on(&scene, &third, OWN);
    assert_goes_on(&scene, &first, "steps.3.checkpoint");
}

#[test]
fn a_run_in_a_folder_that_cannot_be_written_is_saved_elsewhere() {
    let scene = Scene::with("steps");
    let (module, output) = (scene.path("steps.wasm"), scene.path("out"));
    let line = format!("run {} --output {}", module.display(), output.display());
    let start = || {
        let mut command = scene.command(&line);
        // Not even root can make a folder there.
        command.current_dir("/proc");
        Running::start(command.env("XDG_STATE_HOME", scene.path("state")))
    };
    assert!(!start().finish(0).stderr.contains("rove"));
    let mut job = start();
    job.reach_gate(1);
    let elsewhere = "state/rove/steps.checkpoint";
    assert_goes_on(&scene, job.stop().says(elsewhere), elsewhere);
}

#[test]
fn a_full_disk_delays_the_save_at_the_time_limit() {
    let scene = Scene::with("steps");
    let rove = scene.command("run steps.wasm --time 300ms");
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"ulimit -S -f 100 && exec "$@""#, "sh"]);
    limited.arg(rove.get_program()).args(rove.get_args());
    limited.envs(
        rove.get_envs()
            .filter_map(|(key, value)| Some((key, value?))),
    );
    limited.current_dir(scene.path(""));
    let mut job = Running::start(limited.stdin(std::process::Stdio::piped()));
    job.until_it_says("is tried again");
    job.limit_file_size(None);
    assert_goes_on(&scene, &job.wait(TIME_LIMIT), OWN);
}

#[test]
fn a_full_disk_delays_the_delivery_of_files() {
    let scene = Scene::with("probe");
    let content = "x".repeat(100_000);
    scene.write("large", &content);
    let mut job = scene.start("run probe.wasm --input large -- large gate");
    job.reach_gate(1);
    job.limit_file_size(Some(50_000));
    job.feed(b"x");
    job.until_it_says("waiting for room");
    job.limit_file_size(None);
    job.wait(0);
    assert!(scene.read("probe.out/large") == content + "+");
}

#[test]
fn a_run_is_saved_though_the_signal_has_ended_its_reader_too() {
    let scene = Scene::with("steps");
    let (reader, writer) = std::io::pipe().unwrap();
    let mut job = Running::start_with(&mut scene.command("run steps.wasm -- yes"), Some(writer));
    job.feed(b"xxxx");
    job.until("a stream of lines", |_| {
        rustix::io::ioctl_fionread(&reader).unwrap() > 20_000
    });
    job.signal(Signal::STOP);
    drop(reader);
    job.signal(Signal::TERM);
    job.signal(Signal::CONT);
    job.wait(STOPPED);
    assert_eq!(scene.inspect(OWN)["sequence"], 1);
}

#[test]
fn a_folder_that_was_open_to_others_is_closed_when_it_is_restored() {
    let scene = Scene::with("steps");
    scene.stop_at_gate("run steps.wasm");
    finish(
        Command::new("chmod")
            .args(["-R", "a+rX"])
            .arg(scene.path(OWN)),
    )
    .succeeds();
    scene.run("restore steps.checkpoint", 0);
    assert_is_private(&scene.path(OWN));
}

#[test]
fn a_large_redirected_file_and_a_named_pipe_are_part_of_the_checkpoint() {
    let scene = Scene::with("steps");
    let mut large = File::create(scene.path("large")).unwrap();
    large.write_all(b"first").unwrap();
    large.set_len(300 << 20).unwrap();
    let mut redirected = scene.command("run steps.wasm --checkpoint file --time 1ms -- sleep");
    Running::start(redirected.stdin(File::open(scene.path("large")).unwrap())).wait(TIME_LIMIT);
    let mut piped = scene.start("run steps.wasm --checkpoint pipe --stdin - --time 1ms -- sleep");
    piped.feed(b"first line");
    piped.finish(TIME_LIMIT);
    for (folder, length) in [("file", 300 << 20), ("pipe", 10)] {
        let directory = rove_checkpoint::Directory::open(scene.path(folder)).unwrap();
        let stdin = directory.latest().unwrap().manifest.stdin.unwrap();
        assert_eq!(stdin.length, length);
        assert!(directory.read_vec(&stdin).unwrap().starts_with(b"first"));
    }
}
