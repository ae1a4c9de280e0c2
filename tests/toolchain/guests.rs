//! The C and C++ libraries, in the self-checking programs of `guests/`.

use std::io::Write;
use std::process::Stdio;

use rove_test_cli::toolchain::Folder;
use rove_test_cli::{STOPPED, TRAPPED};
use rove_test_support::{Running, rove, wait_until};
use rustix::process::{Pid, Signal, kill_process};

fn build(driver: &str, source: &str) -> Folder {
    let folder = Folder::copy_of("tests/toolchain/guests");
    folder
        .rove(&format!(
            "{driver} -O2 -Wall -Werror -fopenmp {source} -o app.wasm"
        ))
        .succeeds();
    folder
}

#[test]
fn the_calls_beyond_standard_c_work() {
    let run = build("cc", "libc.c").rove("run app.wasm --threads 3");
    assert!(
        run.stderr.contains("this was not run: mkdir results"),
        "{run:?}"
    );
    run.succeeds();
}

#[test]
fn threads_have_large_stacks_and_can_exit() {
    let printed = build("cc", "threads.c")
        .rove("run app.wasm --threads 2")
        .succeeds();
    assert_eq!(
        printed,
        "inner cleanup\nouter cleanup\nresult\nlast thread\n"
    );
}

#[test]
fn a_leaf_functions_array_cannot_overrun_the_stack_unnoticed() {
    let folder = build("cc", "overflow.c");
    folder.rove("run app.wasm").fails(TRAPPED, "stack overflow");
    folder
        .rove("run app.wasm -- on-a-thread")
        .fails(TRAPPED, "stack overflow");
}

#[test]
fn an_untied_task_can_have_a_variable_length_array() {
    let folder = build("cc -MMD", "untied.c");
    folder.rove("run app.wasm --threads 4").succeeds();
    assert_eq!(folder.read("app.d"), "app.wasm: untied.c expect.h\n");
    let report: serde_json::Value =
        serde_json::from_str(&folder.rove("inspect app.wasm --json").succeeds()).unwrap();
    let regions = report["regions"].as_array().unwrap().iter();
    let verdicts: Vec<_> = regions
        .map(|region| (region["line"].as_u64(), region["redividable"].as_bool()))
        .collect();
    assert_eq!(verdicts, [(Some(6), Some(true)), (Some(9), Some(false))]);

    folder
        .rove("cc -fopenmp -MMD -c untied.c -o other.o")
        .succeeds();
    assert_eq!(folder.read("other.d"), "other.o: untied.c expect.h\n");
}

#[test]
fn a_huge_static_array_costs_only_the_pages_in_use() {
    let folder = build("cc", "static_array.c");
    let mut job = Running::start(folder.command(rove(), "run app.wasm").stdin(Stdio::piped()));
    wait_until("the guest to start", || {
        job.stdout().contains("ready").then_some(())
    });
    let status = std::fs::read_to_string(format!("/proc/{}/status", job.child.id())).unwrap();
    let peak = status
        .split_once("VmHWM:")
        .unwrap()
        .1
        .split_whitespace()
        .next()
        .unwrap();
    assert!(
        peak.parse::<u32>().unwrap() < 400 << 10,
        "it took {peak} KiB"
    );
    drop(job.child.stdin.take());
    job.finish().succeeds();
}

#[test]
fn the_cxx_library_works_and_an_uncaught_exception_says_so() {
    let folder = build("c++", "library.cc");
    assert_eq!(
        folder.rove("run app.wasm --threads 3").succeeds(),
        "caught the error about \"absent\"\n"
    );
    for place in ["constructor", "main", "thread", "region"] {
        let run = folder.rove(&format!("run app.wasm --threads 3 --env THROW_IN={place}"));
        run.fails(
            TRAPPED,
            &format!("terminate called after throwing an instance of 'std::runtime_error'\n  what():  thrown in {place}"),
        );
    }
}

#[test]
fn threads_that_use_the_filesystem_library_get_their_own_files() {
    let folder = build("c++", "filesystem.cc");
    for cores in [1, 2] {
        let line = format!("run app.wasm --threads 4 --cores {cores}");
        folder.rove(&line).succeeds();
    }
}

#[test]
fn a_nan_prints_alike_whatever_its_sign() {
    let once = "-1 nan -2  nan %f NAN % -3 +nan 8 -0 -inf\nnan -1  NAN\nnan nan nan\n";
    let printed = build("c++", "nan.cc").rove("run app.wasm").succeeds();
    assert_eq!(printed, once.repeat(2));
}

#[test]
fn a_program_exits_while_its_threads_wait_for_input() {
    let folder = build("cc", "exit_while_reading.c");
    let mut job = Running::start(folder.command(rove(), "run app.wasm").stdin(Stdio::piped()));
    assert_eq!(wait_until("the job to exit", || job.code()), 3);
    assert_eq!(job.stdout(), "last words");
    assert_eq!(folder.read("app.out/result"), "kept");
}

/// Runs `unwinding.cc`, with a stop and a restore wherever it holds. Returns all that it printed.
fn restore_at_every_hold(folder: &Folder, how: &str) -> String {
    let start =
        |words: String| Running::start(folder.command(rove(), &words).stdin(Stdio::piped()));
    let mut job = start(format!(
        "run app.wasm --threads 2 --cores 2 --checkpoint {how} -- {how}"
    ));
    let mut printed = String::new();
    for cores in [1, 2].into_iter().cycle() {
        let holds = wait_until("a hold or the end", || {
            match job.child.try_wait().unwrap() {
                Some(_) => Some(false),
                None => job.stdout().contains("holding").then_some(true),
            }
        });
        if !holds {
            break;
        }
        kill_process(Pid::from_child(&job.child), Signal::TERM).unwrap();
        let part = job.finish();
        assert_eq!(part.code, Some(STOPPED), "{part:?}");
        printed += &part.stdout;
        job = start(format!("restore {how} --cores {cores}"));
        job.child.stdin.as_ref().unwrap().write_all(b"x").unwrap();
    }
    printed + &job.finish().succeeds()
}

#[test]
fn checkpoints_work_across_exceptions_and_longjmp() {
    let folder = build("c++", "unwinding.cc");
    let expected = "holding in a try\nholding in a destructor during a throw\nexceptions in flight: 1\n\
        holding in a catch\ncaught 1099511627777 with 2.5\nholding between setjmp and longjmp\njumped with 5\n";
    for how in ["read", "lock", "spin"] {
        assert_eq!(restore_at_every_hold(&folder, how), expected, "{how}");
    }
}
