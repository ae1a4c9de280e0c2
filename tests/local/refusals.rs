//! Bad modules and bad flags get their cause and their cure before any guest code runs.

use std::fs;

use rove_test_cli::local::*;
use rove_test_cli::{FAILED, STOPPED};

const USAGE: i32 = 2;

fn module(fields: &str) -> Vec<u8> {
    wat::parse_str(format!("(module {fields})")).unwrap()
}

#[test]
fn a_module_with_its_own_memory_runs_and_restores() {
    let scene = Scene::empty();
    let fields = r#"
        (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
        (memory (export "memory") 1)
        (data (i32.const 0) "\20\00\00\00\01\00\00\00\28")
        (func (export "_start")
            (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 16)))
            (call $exit (i32.add (i32.load8_u (i32.const 8)) (i32.load8_u (i32.const 32)))))"#;
    scene.write("own.wasm", module(fields));
    scene
        .start("run own.wasm --checkpoint saved --stop-after 50ms")
        .wait(STOPPED);
    let mut job = scene.start("restore saved");
    job.feed(&[2]);
    job.wait(42);
}

#[test]
fn what_cannot_run_is_refused_by_name() {
    let scene = Scene::with("steps");
    let whole = fs::read(scene.path("steps.wasm")).unwrap();
    let start = r#"(func (export "_start"))"#;
    let importing = |import: &str| {
        module(&format!(
            r#"(import {import}) (memory (export "memory") 1) {start}"#
        ))
    };
    for (bytes, cause) in [
        (b"\0asm\x0d\0\x01\0".to_vec(), "component"),
        (
            module(&format!(
                r#"(import "rove_v1" "stack_bounds" (func (param i32 i32)))
                   (memory (export "memory") i64 1) {start}"#
            )),
            "[i64, i64]",
        ),
        (whole[..whole.len() / 2].to_vec(), "cut short"),
        (importing(r#""env" "launch" (func)"#), "launch"),
        (
            importing(r#""wasi_snapshot_preview1" "fd_write" (func)"#),
            "fd_write",
        ),
        (module(r#"(memory (export "memory") 1)"#), "_start"),
        (b"\x7fELF\x02\x01\x01\0".to_vec(), "rove cc"),
        (Vec::new(), "empty"),
    ] {
        scene.write("bad.wasm", bytes);
        for command in [
            "run bad.wasm",
            "run bad.wasm --checkpoint saved",
            "inspect bad.wasm",
        ] {
            scene.run(command, FAILED).says("bad.wasm").says(cause);
        }
    }
    assert!(scene.work_directories() == 0 && !scene.path("saved").exists());
}

#[test]
fn bad_flags_are_usage_errors() {
    let scene = Scene::with("steps");
    for (line, cure) in [
        ("run steps.wasm --time 60", "90s"),
        ("run steps.wasm --memory 2", "4GiB"),
        ("run steps.wasm --cores 0", "2..8"),
        ("run steps.wasm --cores 4 --threads 2", "--elastic"),
        ("run steps.wasm --env K", "NAME=VALUE"),
        ("run steps.wasm --no-checkpoint --every 5s", "--every"),
        (
            "run steps.wasm --no-checkpoint --stop-after 5s",
            "--stop-after",
        ),
        (
            "run steps.wasm --no-checkpoint --checkpoint saved",
            "--no-checkpoint",
        ),
        ("run steps.wasm --checkpoint saved --stop-after 5", "90s"),
        (
            "run steps.wasm --checkpoint saved --every 0s",
            "longer than zero",
        ),
        ("run steps.wasm -np 0", "--ranks must be"),
        ("run steps.wasm --host a", "rove submit"),
        ("restore saved --trace t.txt", "--trace"),
        ("restore saved --cores 0", "--cores"),
        ("restore saved --every 0s", "longer than zero"),
    ] {
        assert!(scene.run(line, USAGE).says(cure).stdout.is_empty());
    }
    assert!(!scene.path("saved").exists());
}

#[test]
fn wrong_paths_are_named() {
    let scene = Scene::with("steps");
    scene.write("thesis/draft.tex", "mine");
    for (line, cause) in [
        ("run absent.wasm", "absent.wasm"),
        ("run thesis", "rove restore"),
        ("run steps.wasm --input absent.txt", "absent.txt"),
        ("run steps.wasm --stdin absent.txt", "absent.txt"),
        ("run steps.wasm --checkpoint thesis", "draft.tex"),
        ("restore absent", "absent"),
        ("restore thesis", "holds no checkpoint"),
        ("restore steps.wasm", "holds no checkpoint"),
        ("inspect thesis", "holds no checkpoint"),
    ] {
        assert!(scene.run(line, FAILED).says(cause).stdout.is_empty());
    }
    assert_eq!(fs::read_dir(scene.path("thesis")).unwrap().count(), 1);
    assert_eq!(scene.work_directories(), 0);
}
