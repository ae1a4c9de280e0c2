//! `rove cargo`: setting up, linking, and cargo's other commands.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use rove_test_cli::FAILED;
use rove_test_cli::local::{Ended, Running, Scene};
use rove_toolchain::TARGET;

use crate::{module, scene_with};

#[test]
fn a_stack_overflow_is_caught_on_every_thread() {
    let scene = scene_with("probe");
    for (place, thread) in [
        ("main", "the main thread"),
        ("thread", "thread 1"),
        ("worker", "thread 1"),
        ("leaf", "thread 1"),
    ] {
        let ended = scene.run(
            &format!("run probe.wasm --cores 2 -- overflow-{place}"),
            134,
        );
        ended.says(&format!("stack overflow in {thread}"));
    }
}

#[test]
fn files_the_environment_and_nearly_4_gib_work() {
    let ended = scene_with("probe").run("run probe.wasm --env COLOUR=red -- system", 7);
    assert_eq!(
        ended.text(),
        "[\"deep\", \"final\"] text 4 false\nOk(\"red\")\n3 GiB\n"
    );
}

#[test]
fn ranks_have_their_own_process_ids_and_threads_their_own_files() {
    let ended = scene_with("probe").run("run probe.wasm -n 2 --cores 2 -- own-files", 0);
    let ids = ended
        .text()
        .lines()
        .map(|folder| folder[1..].parse().unwrap());
    let ids: Vec<u32> = ids.collect();
    assert!(ids.len() == 2 && ids[0] != ids[1], "{ids:?}");
}

/// A package of a user's, in a folder whose name needs quoting.
struct Package(Scene);

impl Package {
    fn new(main: &str) -> Package {
        let scene = Scene::empty();
        let manifest = "[package]\nname = 'mine'\nedition = '2024'\n[workspace]\n";
        scene.write("my 'job'/Cargo.toml", manifest);
        scene.write("my 'job'/src/main.rs", main);
        Package(scene)
    }

    #[track_caller]
    fn cargo(&self, line: &str, variables: &[(&str, &str)], code: i32) -> Ended {
        let mut command = Command::new(rove_test_support::rove());
        command.arg("cargo").args(line.split(' '));
        command.current_dir(self.0.path("my 'job'"));
        command.env("CARGO_TARGET_DIR", "target");
        Running::start(command.envs(variables.iter().copied())).finish(code)
    }
}

#[test]
fn cargo_runs_and_tests_a_package_on_rove_with_the_users_flags() {
    module("probe"); // Any set-up happens here, where time is not limited.
    let package = Package::new(
        r#"fn main() { println!("{:?} {}", std::env::args().nth(1), cfg!(theirs)) }
           #[test] fn is_on_rove() { assert_eq!(usize::BITS, 32) }"#,
    );
    let built = format!("my 'job'/target/{TARGET}/debug/mine.wasm\n");
    package
        .cargo("build", &[], 0)
        .says("rove: built /")
        .says(&built);
    let ran = package.cargo("run -- --target=x", &[("RUSTFLAGS", "--cfg  theirs")], 0);
    assert_eq!(ran.text(), "Some(\"--target=x\") true\n");
    assert!(package.cargo("test", &[], 0).text().contains("1 passed"));
    assert!(
        package
            .cargo("--version", &[], 0)
            .text()
            .starts_with("cargo 1.")
    );
    let elsewhere = package.cargo("build --target x86_64-unknown-linux-gnu", &[], FAILED);
    elsewhere.says("use plain cargo");
}

#[test]
fn what_cannot_work_fails_when_linking_with_the_reason() {
    module("probe");
    let package =
        Package::new(r#"unsafe extern "C" { safe fn fork() -> i32; } fn main() { fork(); }"#);
    package
        .cargo("build", &[], 101)
        .says("`fork` is not available: a job is one process");
}

#[test]
fn a_c_library_is_built_for_rusts_target_and_linked() {
    module("probe");
    let package = Package::new(
        r#"unsafe extern "C" { safe fn width() -> i32; } fn main() { println!("{}", width()); }"#,
    );
    let source = r#"#include <setjmp.h>
        #include <stdio.h>
        int width(void) { jmp_buf here; if (!setjmp(here)) longjmp(here, 1); return printf("%.1Lf\n", 2.5L); }"#;
    package.0.write("width.c", source);
    let [source, object] =
        ["width.c", "width.o"].map(|name| package.0.path(name).display().to_string());
    let line = ["-target", TARGET, "-c", &source, "-o", &object];
    rove_toolchain::compile(rove_toolchain::Language::C, line).unwrap();
    let flags = format!("-Clink-arg={object}");
    let ended = package.cargo("run", &[("CARGO_ENCODED_RUSTFLAGS", &flags)], 0);
    assert_eq!(ended.text(), "2.5\n4\n");
}

/// A machine whose Rust is rustup's, but lacks our target. `rustup` is a script, and cargo only echoes.
fn machine_with(rustup: &str) -> Scene {
    let scene = Scene::empty();
    scene.write("stable/lib/rustlib/multirust-config.toml", "");
    let rustc = r#"[ "$1" = --version ] && echo "rustc 1.95.0 (0 0)" || echo "$PWD/stable""#;
    let rustup = format!("echo \"$@\" >> asked; {rustup}");
    for (name, script) in [
        ("rustc", rustc),
        ("rustup", &rustup),
        ("cargo", "echo \"$@\""),
    ] {
        let path = format!("bin/{name}");
        scene.write(&path, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(scene.path(&path), Permissions::from_mode(0o755)).unwrap();
    }
    scene
}

#[track_caller]
fn check_on(machine: &Scene, code: i32) -> Ended {
    let mut command = machine.command("cargo check");
    command
        .env("PATH", machine.path("bin"))
        .env("ROVE_CACHE", machine.path("cache"));
    Running::start(&mut command).finish(code)
}

#[test]
fn a_failing_rustup_is_asked_once_and_the_cure_is_named() {
    let machine = machine_with("exit 1");
    for _ in 0..2 {
        let ended = check_on(&machine, FAILED);
        ended.says(&format!(
            "run `rustup target add {TARGET}`, or install rust-src 1.95.0"
        ));
    }
    assert_eq!(
        machine.read("asked"),
        format!("target add {TARGET} --toolchain stable\n")
    );
}

#[test]
fn the_target_that_rustup_adds_is_used() {
    let machine = machine_with(&format!("/bin/mkdir -p stable/lib/rustlib/{TARGET}/lib"));
    let c = rove_toolchain::setup(rove_toolchain::Language::C).unwrap();
    symlink(c.clang, machine.path("bin/clang-22")).unwrap();
    let cache = machine.path("cache/toolchain");
    fs::create_dir_all(&cache).unwrap();
    // This machine has no tools to build the C libraries with, so it borrows them.
    let empty_file = ["-target", TARGET, "-fsyntax-only", "-xc", "/dev/null"];
    rove_toolchain::compile(rove_toolchain::Language::C, empty_file).unwrap();
    for entry in fs::read_dir(c.sysroot.parent().unwrap()).unwrap() {
        let (path, name) = entry.map(|it| (it.path(), it.file_name())).unwrap();
        if !name.as_encoded_bytes().starts_with(b"rust") {
            symlink(path, cache.join(name)).unwrap();
        }
    }
    for _ in 0..2 {
        let ended = check_on(&machine, 0);
        assert!(ended.text().contains("-Clinker=") && !ended.text().contains("--sysroot"));
    }
    assert_eq!(machine.read("asked").lines().count(), 1);
}
