//! The programs in `programs/` see the same under Rove as under Open MPI, stopped or not.

use crate::jobs::Job;
use crate::open_mpi;
use rove_test_cli::toolchain::Folder;

#[track_caller]
fn assert_same(rove: &str, open_mpi: &str) {
    for (number, (ours, theirs)) in rove.lines().zip(open_mpi.lines()).enumerate() {
        assert_eq!(ours, theirs, "line {}, Rove on the left", number + 1);
    }
    assert_eq!(rove, open_mpi);
}

/// `rounds` make the program last long enough to be stopped.
fn compare(name: &str, rounds: u32) {
    let folder = Folder::copy_of("tests/mpi/programs");
    open_mpi::build(&folder, &format!("{name}.c"));
    folder
        .rove(&format!("cc -O1 -Wall -Werror {name}.c -o program.wasm"))
        .succeeds();
    let [_, of_seven] = [4, 7].map(|ranks| {
        let expected = open_mpi::run(&folder, ranks, "").succeeds();
        let last_rank = format!("\n{}: ", ranks - 1);
        assert!(expected.contains(&last_rank) && !expected.contains("NOT "));
        let seen = folder.rove(&format!("run program.wasm -n {ranks}"));
        assert_same(&seen.succeeds(), &expected);
        expected
    });
    let job = Job::start(&folder, 1, "program.wasm -n 7", &rounds.to_string());
    assert_same(&job.finish_with_stops(8).succeeds(), &of_seven);
}

#[test]
fn messages() {
    compare("messages", 3);
}

#[test]
fn datatypes() {
    compare("datatypes", 5);
}

#[test]
fn collectives() {
    compare("collectives", 3);
}

#[test]
fn communicators() {
    compare("communicators", 100);
}

#[test]
fn topologies() {
    compare("topologies", 200);
}

#[test]
fn windows() {
    compare("windows", 10);
}
