//! Finding the toolchain, and the cache.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use rove_test_cli::toolchain::Folder;
use rove_test_support::{Running, finish, rove};
use rove_toolchain::Language;

const MAIN: (&str, &str) = ("main.c", "int main(void) { return 7; }");

/// A wasi-sdk, as far as its layout goes, made of the tools and the C library that are in use.
fn wasi_sdk(folder: &Folder) -> PathBuf {
    let installed = rove_toolchain::setup(Language::C).unwrap();
    fs::create_dir_all(folder.path("sdk/share")).unwrap();
    symlink(installed.clang.parent().unwrap(), folder.path("sdk/bin")).unwrap();
    symlink(installed.sysroot, folder.path("sdk/share/wasi-sysroot")).unwrap();
    folder.path("sdk")
}

#[test]
fn wasi_sdk_is_used_and_concurrent_builds_share_one_runtime() {
    let folder = Folder::with(&[MAIN]);
    let sdk = wasi_sdk(&folder);
    let start = |words: &str| {
        Running::start(
            folder
                .command(rove(), words)
                .env("WASI_SDK_PATH", &sdk)
                .env("ROVE_CACHE", folder.path("cache")),
        )
    };
    for build in [1, 2, 3].map(|n| start(&format!("cc main.c -o {n}.wasm"))) {
        build.finish().succeeds();
    }
    assert_eq!(folder.rove("run 3.wasm").code, Some(7));
    assert!(
        start("setup --c-only")
            .finish()
            .succeeds()
            .contains("sdk/share/wasi-sysroot")
    );

    let entries = fs::read_dir(folder.path("cache/toolchain"))
        .unwrap()
        .map(Result::unwrap);
    let built: Vec<_> = entries.filter(|entry| entry.path().is_dir()).collect();
    assert_eq!(built.len(), 1, "{built:?}");
    assert!(built[0].path().join("librove.a").is_file());
}

#[test]
fn a_missing_tool_is_one_line_that_says_what_to_install() {
    let folder = Folder::with(&[MAIN]);
    for words in ["setup", "cc main.c"] {
        let attempt = finish(
            folder
                .command(rove(), words)
                .env("PATH", folder.path(""))
                .env("WASI_SDK_PATH", ""),
        );
        attempt.fails(
            125,
            "clang-22 is missing: run `sudo apt install clang-22 lld-22",
        );
        assert_eq!(attempt.stderr.lines().count(), 1);
    }
    let attempt = finish(
        folder
            .command(rove(), "cc main.c")
            .env("WASI_SDK_PATH", folder.path("")),
    );
    attempt.fails(125, "has no bin/clang");
}

#[test]
fn a_failed_build_leaves_a_log_and_no_entry_and_can_be_tried_again() {
    let folder = Folder::with(&[MAIN]);
    let sdk = wasi_sdk(&folder);
    // The same tools, but an archiver that fails.
    let tools = fs::read_link(sdk.join("bin")).unwrap();
    fs::remove_file(sdk.join("bin")).unwrap();
    fs::create_dir(sdk.join("bin")).unwrap();
    symlink(tools.join("clang"), sdk.join("bin/clang")).unwrap();
    let archiver = sdk.join("bin/llvm-ar");
    fs::write(&archiver, "#!/bin/sh\necho the disk is full >&2\nexit 1\n").unwrap();
    fs::set_permissions(&archiver, fs::Permissions::from_mode(0o755)).unwrap();
    let setup = || {
        finish(
            folder
                .command(rove(), "setup --c-only")
                .env("WASI_SDK_PATH", &sdk)
                .env("ROVE_CACHE", folder.path("cache")),
        )
    };

    let attempt = setup();
    attempt.fails(125, "failed to archive");
    let log = PathBuf::from(
        attempt
            .stderr
            .split_once("see ")
            .unwrap()
            .1
            .split_once("; ")
            .unwrap()
            .0,
    );
    assert!(
        fs::read_to_string(&log)
            .unwrap()
            .contains("the disk is full")
    );
    let entry = log.parent().unwrap().with_extension("");
    assert!(!entry.exists());

    fs::remove_file(&archiver).unwrap();
    symlink(tools.join("llvm-ar"), &archiver).unwrap();
    setup().succeeds();
    assert!(entry.join("librove.a").is_file() && !log.exists());
}
