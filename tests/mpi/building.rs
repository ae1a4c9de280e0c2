//! Builds written for another MPI work unchanged, and what is left out fails by name.

use std::collections::BTreeSet;

use rove_test_cli::toolchain::Folder;
use rove_test_support::{finish, rove};

/// The functions that a part of `mpi.h` declares.
pub fn declared_in(header: &str) -> BTreeSet<String> {
    let folder = Folder::with(&[("empty.c", "#include <mpi.h>")]);
    let text = folder.rove("cc -E empty.c").succeeds();
    let parts = text.split("\n# ").filter_map(|part| part.split_once('\n'));
    let parts = parts.filter(|(marker, _)| marker.contains(header));
    let lines = parts.flat_map(|(_, part)| part.lines());
    let declarations = lines.filter(|line| !line.starts_with("typedef"));
    let heads = declarations.flat_map(|line| line.split('(').rev().skip(1));
    let names = heads.filter_map(|head| head.split_whitespace().next_back());
    names.map(String::from).collect()
}

fn program_using(functions: &BTreeSet<String>) -> Folder {
    let list: String = functions.iter().map(|name| format!("{name},")).collect();
    let source = format!(
        "#include <mpi.h>\nvoid *volatile all[] = {{{list}}};\n\
         int main(int argc, char **argv) {{ return !all[argc]; }}"
    );
    Folder::with(&[("all.c", &source)])
}

#[test]
fn every_declared_call_links_and_loads_under_both_names() {
    let functions = declared_in("__rove_mpi_calls.h");
    let calls = functions.iter().filter(|name| name.starts_with("MPI_"));
    assert!(
        calls
            .clone()
            .all(|name| functions.contains(&format!("P{name}")))
    );
    assert!(calls.count() > 380 && functions.contains("MPI_Wtime"));
    let folder = program_using(&functions);
    folder.rove("cc all.c -o all.wasm").succeeds();
    folder.rove("run all.wasm").succeeds();
}

#[test]
fn every_call_that_is_left_out_fails_to_link_with_its_own_reason() {
    let functions = declared_in("__rove_mpi_absent.h");
    assert!(functions.contains("PMPI_Comm_spawn") && functions.len() > 20);
    let folder = program_using(&functions);
    let linked = folder.rove("cc all.c -Wl,--error-limit=0 -o all.wasm");
    for name in &functions {
        linked.fails(1, &format!("`{name}` is not available: "));
    }
    let words = "`MPI_Comm_spawn` is not available: a job cannot start or contact others";
    linked.fails(1, words);
    assert!(!linked.stderr.contains("not in MPI 3.1"), "{linked:?}");
    assert!(!folder.path("all.wasm").exists());
}

#[test]
fn calls_from_other_versions_and_libraries_are_explained() {
    for (function, reason) in [
        ("MPI_Psend_init", "not in MPI 3.1"),
        ("PMPI_Psend_init", "not in MPI 3.1"),
        ("MPI_T_init_thread", "tool interface"),
        ("ompi_mpi_comm_world", "another library's mpi.h"),
    ] {
        let source = format!("int {function}(void); int main(void) {{ return {function}(); }}");
        let linked = Folder::with(&[("other.c", &source)]).rove("cc other.c");
        linked.fails(1, &format!("`{function}` is not available: "));
        linked.fails(1, reason);
    }
}

#[test]
fn make_builds_a_project_of_c_and_cxx() {
    let folder = Folder::copy_of("tests/mpi/project");
    let compilers = [
        format!("MPICC='{}' cc", rove()),
        format!("MPICXX='{}' c++", rove()),
    ];
    finish(folder.command("make", "").args(&compilers)).succeeds();
    assert_eq!(
        folder.rove("run census -n 3 -- -n").succeeds(),
        "3 ranks, 6 in all, given -n\n"
    );
}

#[test]
fn cmake_finds_mpi_and_ctest_starts_the_ranks() {
    let folder = Folder::copy_of("tests/mpi/project");
    let toolchain = folder.rove("setup --cmake").succeeds();
    let mut configure = folder.command("cmake", "-G Ninja -B build --toolchain");
    finish(configure.arg(toolchain.trim_end())).succeeds();
    finish(&mut folder.command("cmake", "--build build")).succeeds();
    let tested = finish(&mut folder.command("ctest", "--test-dir build -V")).succeeds();
    assert!(tested.contains("4 ranks, 10 in all, given two words"));
    assert!(tested.contains("1 ranks, 1 in all, given alone.wasm"));
}
