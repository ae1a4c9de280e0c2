//! Messages between two ranks, beside Open MPI, and from Rust beside C.

use crate::driver::{Guest, Share};
use crate::measure::{
    Times, alternate, build_native, compare, guest, parse, run_guest, run_native, settings,
};
use rove_checkpoint::Settings;
use rove_test_support::build_rust_guest;
use std::path::Path;
use std::process::Command;

const SOURCE: &str = "tests/bench/guests/messages.c";
const WITHIN_HOST: &str = "200000";
const OVER_TCP: &str = "10000";

fn one_host() -> Vec<Share> {
    vec![Share {
        ranks: vec![0, 1],
        cores: 2,
    }]
}

fn two_ranks(guest: &Guest, count: &str, shares: &[Share]) -> Times {
    parse(
        &run_guest(
            guest,
            Settings {
                ranks: 2,
                ..settings(guest, 1, &[count])
            },
            shares,
        )
        .0,
    )
}

pub fn beside_open_mpi() {
    let (guest, program) = (guest(SOURCE), build_native("mpicc", SOURCE));
    let two_hosts = [0, 1]
        .map(|rank| Share {
            ranks: vec![rank],
            cores: 1,
        })
        .to_vec();
    for (place, shares, transport, count) in [
        ("within a host", one_host(), "self,vader", WITHIN_HOST),
        ("over TCP", two_hosts, "self,tcp", OVER_TCP),
    ] {
        let open_mpi = || {
            let mut command = Command::new("mpirun");
            command.args(
                rustix::process::geteuid()
                    .is_root()
                    .then_some("--allow-run-as-root"),
            );
            command.args(["-np", "2", "--mca", "pml", "ob1", "--mca", "btl", transport]);
            command.args([
                "--mca",
                "btl_tcp_if_include",
                "lo",
                "--mca",
                "oob_tcp_if_include",
                "lo",
            ]);
            parse(&run_native(command.arg(&program).arg(count)).0)
        };
        let times = alternate(
            7,
            [&|| two_ranks(&guest, count, &shares), &open_mpi, &open_mpi],
        );
        compare(
            &format!("MPI ÷ Open MPI, {place}"),
            times.each_ref(),
            Some(2.0),
        );
    }
}

pub fn rust_beside_c() {
    let rust = Guest::of_module(&build_rust_guest(
        Path::new(env!("CARGO_BIN_EXE_rove")),
        "messages",
    ));
    let c = guest(SOURCE);
    // Single runs differ by far more than the target, so there are many short ones.
    for cores in [1, 2] {
        let shares = [Share {
            cores,
            ..one_host().remove(0)
        }];
        let time = |guest| two_ranks(guest, "20000", &shares);
        let times = alternate(61, [&|| time(&rust), &|| time(&c), &|| time(&c)]);
        compare(
            &format!("MPI from Rust ÷ from C, two ranks on {cores} core(s)"),
            times.each_ref(),
            Some(1.05),
        );
    }
}
