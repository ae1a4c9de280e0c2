//! The C++ library, beside that of the host's g++.

use rove_test_cli::toolchain::Folder;
use rove_test_support::{finish, rove};
use rove_toolchain::Language;

#[test]
fn what_the_standard_leaves_open_is_as_with_gcc() {
    let folder = Folder::copy_of("tests/toolchain/guests");
    let flags = "-std=gnu++17 -Wall -Werror -ffp-contract=off -fopenmp as_gnu.cc";
    finish(&mut folder.command("g++", &format!("{flags} -o native"))).succeeds();
    let native = finish(&mut folder.command(folder.path("native"), "")).succeeds();
    folder
        .rove(&format!("c++ {flags} -O1 -o app.wasm"))
        .succeeds();
    assert_eq!(folder.rove("run app.wasm --threads 2").succeeds(), native);
}

#[test]
fn the_newest_parts_of_the_library_work() {
    let folder = Folder::copy_of("tests/toolchain/guests");
    folder
        .rove("c++ -std=c++23 -Wall -Werror newest.cc -o app.wasm")
        .succeeds();
    assert_eq!(
        folder.rove("run app.wasm").succeeds(),
        "0.667 1e-07 1.25 1970-01-02 3\n"
    );
}

#[test]
fn the_library_calls_nothing_that_is_missing() {
    let library = rove_toolchain::setup(Language::Cxx)
        .unwrap()
        .cxx_library
        .unwrap();
    let folder = Folder::with(&[("main.cc", "int main() {}")]);
    let mut link = folder.command(
        rove(),
        "c++ main.cc -o app.wasm -Wl,--no-gc-sections,--whole-archive",
    );
    finish(
        link.arg(library.join("lib/libstdc++.a"))
            .arg("-Wl,--no-whole-archive"),
    )
    .succeeds();
}
