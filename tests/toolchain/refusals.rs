//! What a guest cannot do links, and says so when it is tried.

use rove_test_cli::TRAPPED;
use rove_test_cli::toolchain::Folder;

fn build() -> Folder {
    let folder = Folder::copy_of("tests/toolchain/guests");
    let line = "cc -O2 -Wall -Werror refused.c -o app.wasm";
    folder.rove(line).succeeds();
    folder
}

#[test]
fn each_impossible_call_says_why_once() {
    let run = build().rove("run app.wasm");
    let expected = [
        "fork failed: a Rove job cannot start processes",
        "exec failed: a Rove job cannot start processes",
        "posix_spawn failed: a Rove job cannot start processes",
        "so this was not run: gzip -d",
        "socket failed: a Rove job has no network",
        "getaddrinfo failed: a Rove job has no network",
        "dlopen failed: a Rove job is one module",
        "shm_open failed: the ranks of a Rove job share nothing",
        "shmget failed: the ranks of a Rove job share nothing",
        "getcontext failed: WebAssembly code cannot",
        "backtrace found no frames",
        "setrlimit failed: the stack's size is set when linking",
        "local time is UTC, because TZ=Europe/Berlin",
    ];
    assert_eq!(run.stderr.lines().count(), expected.len(), "{run:?}");
    for (line, words) in run.stderr.lines().zip(expected) {
        assert!(line.contains(words), "no {words:?} in: {line}");
    }
    run.succeeds();
}

#[test]
fn a_handler_cannot_jump_out_of_a_computation() {
    let run = build().rove("run app.wasm -- jump");
    run.fails(TRAPPED, "set a flag in the handler instead");
}
