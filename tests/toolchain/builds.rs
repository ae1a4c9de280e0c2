//! A project written for gcc builds unchanged. It is right only if a named `critical` excludes
//! across source files.

use rove_test_cli::toolchain::Folder;
use rove_test_support::{finish, rove};

#[test]
fn make_builds_a_project_with_the_systems_archiver() {
    let folder = Folder::copy_of("tests/toolchain/project");
    let compilers = [
        format!("CC='{}' cc", rove()),
        format!("CXX='{}' c++", rove()),
    ];
    finish(folder.command("make", "").args(&compilers)).succeeds();
    assert!(folder.read("count.d").contains("count.h"));
    for cores in [1, 2] {
        assert_eq!(
            folder
                .rove(&format!("run count --threads 4 --cores {cores}"))
                .succeeds(),
            "counted 2000\n"
        );
    }
}

#[test]
fn cmake_finds_openmp_and_ctest_runs_the_guest() {
    let folder = Folder::copy_of("tests/toolchain/project");
    let toolchain = folder.rove("setup --cmake").succeeds();
    let mut configure = folder.command(
        "cmake",
        "-G Ninja -B build -DCMAKE_BUILD_TYPE=Release --toolchain",
    );
    finish(configure.arg(toolchain.trim_end())).succeeds();
    finish(&mut folder.command("cmake", "--build build")).succeeds();
    assert!(folder.path("build/count.wasm").is_file());
    assert!(
        finish(&mut folder.command("ctest", "--test-dir build -V"))
            .succeeds()
            .contains("counted 2000")
    );
}
