//! Builds and runs a program with Open MPI, over shared memory and loopback only.

use rove_test_cli::toolchain::Folder;
use rove_test_support::{Finished, finish};

#[rustfmt::skip]
const SETTINGS: &[(&str, &str)] = &[
    ("btl", "self,vader"), ("oob_tcp_if_include", "lo"), ("plm", "isolated"), ("pml", "ob1"),
    // These two work without the right to read other processes, which containers often lack.
    ("btl_vader_single_copy_mechanism", "none"), ("osc", "pt2pt"),
    ("mpi_yield_when_idle", "1"),
];

/// Makes the program `native` from a source and its flags.
pub fn build(folder: &Folder, words: &str) {
    let words = format!("-O2 -ffp-contract=off -Wall -Werror {words} -o native -lm");
    let compiler = if words.contains(".f90 ") {
        "mpifort"
    } else {
        "mpicc"
    };
    finish(&mut folder.command(compiler, &words)).succeeds();
}

pub fn run(folder: &Folder, ranks: u32, arguments: &str) -> Finished {
    let mut command = folder.command("mpirun", "--oversubscribe --bind-to none --timeout 300");
    if rustix::process::geteuid().is_root() {
        command.arg("--allow-run-as-root");
    }
    for (name, value) in SETTINGS {
        command.args(["--mca", name, value]);
    }
    command.args(format!("-n {ranks} ./native {arguments}").split_whitespace());
    // Launchers that start at once race to make their common session folder.
    let session = tempfile::tempdir().unwrap();
    command.env("TMPDIR", session.path());
    // hwloc would look for X displays.
    command.env("HWLOC_COMPONENTS", "-gl");
    finish(command.env("OMP_NUM_THREADS", "1"))
}
