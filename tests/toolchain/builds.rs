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

/// Builds and tests the project in `ring`, whose own code judges the answers of the probes.
#[track_caller]
fn assert_builds_ring(compiler: Option<&str>, commands: &[&str], results: &str) {
    let folder = Folder::copy_of("tests/toolchain/ring");
    let toolchain = folder.rove("setup --cmake").succeeds();
    for words in commands {
        let mut command = folder.on_path(words);
        if words.ends_with("--toolchain") {
            command.arg(toolchain.trim_end());
        }
        command.envs(compiler.map(|compiler| ("CC", compiler)));
        finish(command.env("OMP_NUM_THREADS", "3")).succeeds();
    }
    for ranks in [1, 2] {
        assert!(folder.path(&format!("{results}/passed-{ranks}")).exists());
    }
}

#[test]
fn autotools_need_no_host() {
    let commands = ["autoreconf --install", "./configure CC=mpicc", "make check"];
    assert_builds_ring(None, &commands, ".");
}

#[test]
fn cmake_probes_runs_and_tests_with_the_toolchain_file() {
    let commands = [
        "cmake -G Ninja -B build --toolchain",
        "cmake --build build",
        "ctest --test-dir build --output-on-failure",
    ];
    assert_builds_ring(None, &commands, "build");
}

#[test]
fn cmake_probes_runs_and_tests_without_it() {
    let commands = [
        "cmake -B build",
        "cmake --build build",
        "ctest --test-dir build --output-on-failure",
    ];
    assert_builds_ring(Some("rove-cc"), &commands, "build");
}

#[test]
fn meson_finds_mpi_and_openmp_and_tests() {
    let commands = [
        "meson setup build",
        "meson test -C build --timeout-multiplier 0",
    ];
    assert_builds_ring(Some("rove-cc"), &commands, "build");
}
