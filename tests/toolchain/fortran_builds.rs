//! Each build system finds `rove fc`, with MPI and OpenMP, and builds the project in `plate`, whose C and
//! Fortran call one another.

use rove_test_cli::toolchain::Folder;

use crate::fortran::run_all;

#[track_caller]
fn assert_builds_plate(commands: &[&str], program: &str) {
    let folder = Folder::copy_of("tests/toolchain/plate");
    let toolchain = folder.rove("setup --cmake").succeeds();
    std::fs::write(
        folder.path("rove.cmake"),
        format!("include(\"{}\")", toolchain.trim_end()),
    )
    .unwrap();
    run_all(&folder, commands);
    let printed = run_all(&folder, &[&format!("mpirun -n 2 --threads 3 {program}")]);
    assert_eq!(printed, "2 ranks, 3 threads, area 24\n");
}

#[test]
fn make_needs_only_the_compilers_names() {
    assert_builds_plate(&["make -f plain.mk FC=mpif90 CC=mpicc"], "./plate");
}

#[test]
fn autotools_find_the_names_and_libraries_of_fortran() {
    let commands = [
        "autoreconf --install",
        "./configure CC=mpicc FC=mpifort",
        "make",
    ];
    assert_builds_plate(&commands, "./plate");
}

#[test]
fn cmake_builds_with_ninja_and_the_toolchain_file() {
    let commands = [
        "cmake -G Ninja -B build --toolchain rove.cmake",
        "cmake --build build",
    ];
    assert_builds_plate(&commands, "build/plate.wasm");
}

#[test]
fn cmake_builds_with_make_and_without_the_file() {
    let commands = [
        "env CC=rove-cc FC=rove-fc cmake -B build",
        "cmake --build build",
    ];
    assert_builds_plate(&commands, "build/plate");
}

#[test]
fn meson_builds_it() {
    let commands = [
        "env CC=rove-cc FC=rove-fc meson setup build",
        "meson compile -C build",
    ];
    assert_builds_plate(&commands, "build/plate");
}
