//! A crash says what happened, to which thread, and where in the source.

use rove_test_cli::local::*;
use rove_test_support::build_guest_with;

const TRAPPED: i32 = 134;
const NULL: &str = "an access through a null pointer";

fn with_lines(level: &str) -> Scene {
    let scene = Scene::empty();
    let module = build_guest_with(&source("guests/crash.c"), &[level, "-g", "-fopenmp"]);
    std::fs::copy(module, scene.path("crash.wasm")).unwrap();
    scene
}

/// The backtrace's line for `function`, at the line of the source that ends with `mark`.
fn call(function: &str, mark: &str) -> String {
    let path = source("guests/crash.c");
    let text = std::fs::read_to_string(&path).unwrap();
    let line = text.lines().position(|line| line.ends_with(mark)).unwrap() + 1;
    format!("{function} at {}:{line}", path.display())
}

#[track_caller]
fn assert_names_every_call(ended: &Ended) {
    let [store, poke] = [call("poke", "STORE"), call("crash", "POKE")];
    ended.says(&format!(
        "trap in the main thread: {NULL}, at address 0xc\n    in {store} (inlined)\n    in {poke}\n    in {}\n",
        call("main", "MAIN")
    ));
}

#[test]
fn a_null_pointer_traps_with_the_line_of_each_call() {
    for level in ["-O0", "-O2"] {
        assert_names_every_call(&with_lines(level).run("run crash.wasm -- null", TRAPPED));
    }
}

#[test]
fn the_calls_from_before_a_restore_are_named_too() {
    let scene = with_lines("-O2");
    scene.stop_at_gate("run crash.wasm --checkpoint saved -- null");
    assert_names_every_call(&scene.run("restore saved", TRAPPED));
}

#[test]
fn a_rank_past_4_gib_traps_in_the_same_way() {
    assert_names_every_call(&with_lines("-O2").run("run crash.wasm -- wide", TRAPPED));
}

#[test]
fn the_rank_and_the_thread_are_named() {
    let ended = with_lines("-O2").run("run crash.wasm -n 2 -- null", TRAPPED);
    ended.says(&format!("rank 1: trap in OpenMP thread 2: {NULL}"));
    ended.says(&call("", "REGION"));
}

#[test]
fn other_crashes_have_lines_too() {
    let scene = with_lines("-O2");
    for (how, words, mark) in [
        ("assert", "abort", "ASSERT"),
        ("copy", NULL, "COPY"),
        ("fill", NULL, "FILL"),
        (
            "wild",
            "out of bounds memory access, at address 0xf000000c",
            "POKE",
        ),
    ] {
        let ended = scene.run(&format!("run crash.wasm -- {how}"), TRAPPED);
        ended.says(words).says(&call("crash", mark));
    }
}

#[test]
fn without_debugging_information_the_functions_are_named() {
    let scene = Scene::with("crash");
    scene.stop_at_gate("run crash.wasm --checkpoint saved -- null");
    let ended = scene.run("restore saved", TRAPPED);
    ended.says("at address 0xc\n    in crash\n    in main\n");
}
