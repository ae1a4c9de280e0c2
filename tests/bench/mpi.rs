//! Messages and MPI-IO beside Open MPI, and messages from Rust and Fortran beside C. Also writes
//! from a second host.

use rove_settings::Settings;
use rove_test_engine::measure::{
    Times, alternate, build_native, compare, guest, parse, run_guest, run_native, settings,
};
use rove_test_engine::{Guest, Share};
use rove_test_support::{build_guest_with, build_rust_guest, repository};
use std::ops::Range;
use std::path::Path;
use std::process::Command;

const SOURCE: &str = "tests/bench/guests/messages.c";
const WITHIN_HOST: &str = "100000";
const OVER_TCP: &str = "4000";

fn one_host() -> Vec<Share> {
    vec![Share {
        ranks: vec![0, 1],
        cores: 2,
    }]
}

fn two_hosts() -> [Share; 2] {
    [0, 1].map(|rank| Share {
        ranks: vec![rank],
        cores: 1,
    })
}

fn two_ranks(guest: &Guest, argument: &str, shares: &[Share]) -> Times {
    parse(
        &run_guest(
            guest,
            Settings {
                ranks: 2,
                ..settings(guest, 1, &[argument])
            },
            shares,
        )
        .0,
    )
}

fn mpirun(program: &Path, flags: &str, transport: &str, count: &str) -> Times {
    let mut command = Command::new("mpirun");
    command.args((rustix::process::geteuid().is_root()).then_some("--allow-run-as-root"));
    let usual = "--mca pml ob1 --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo --mca btl";
    command.args(flags.split(' ').chain(usual.split(' ')));
    parse(&run_native(command.arg(transport).arg(program).arg(count)).0)
}

pub fn halo() {
    let (source, count) = ("tests/bench/guests/halo.c", "5000");
    let (guest, program) = (guest(source), build_native("mpicc", source));
    let shares = [Share {
        ranks: (0..16).collect(),
        cores: 2,
    }];
    let rove = || {
        let settings = Settings {
            ranks: 16,
            ..settings(&guest, 1, &[count])
        };
        parse(&run_guest(&guest, settings, &shares).0)
    };
    let flags = "-np 16 --oversubscribe --mca mpi_yield_when_idle 1";
    let open_mpi = || mpirun(&program, flags, "self,vader", count);
    let times = alternate(7, [&rove, &open_mpi, &open_mpi]);
    compare(
        "Halo exchange ÷ Open MPI, 16 ranks on 2 cores",
        times.each_ref(),
        Some(0.7),
    );
}

pub fn beside_open_mpi() {
    let (guest, program) = (guest(SOURCE), build_native("mpicc", SOURCE));
    let mut in_the_clear = self::guest(SOURCE);
    in_the_clear.encrypted = false;

    let rove = || two_ranks(&guest, WITHIN_HOST, &one_host());
    let open_mpi = || mpirun(&program, "-np 2", "self,vader", WITHIN_HOST);
    let times = alternate(21, [&rove, &open_mpi, &open_mpi]);
    compare(
        "MPI ÷ Open MPI, within a host",
        times.each_ref(),
        Some(1.25),
    );

    let rove = |guest| two_ranks(guest, OVER_TCP, &two_hosts());
    let open_mpi = || mpirun(&program, "-np 2", "self,tcp", OVER_TCP);
    let [encrypted, plaintext, peer, control] = alternate(
        21,
        [
            &|| rove(&guest),
            &|| rove(&in_the_clear),
            &open_mpi,
            &open_mpi,
        ],
    );
    // Open MPI does not encrypt, so the target is for links in the clear.
    for (links, own, target) in [
        ("encrypted", encrypted, None),
        ("with --plaintext-links", plaintext, Some(1.25)),
    ] {
        let title = format!("MPI ÷ Open MPI, over TCP, {links}");
        compare(&title, [&own, &peer, &control], target);
    }
}

/// Open MPI always has all ranks on the machine that has the file. Rove's second host reaches it
/// over TCP, as its messages do. Both have their files on the same disk.
pub fn files() {
    let source = "tests/bench/guests/files.c";
    let program = build_native("mpicc", source);
    let [encrypted, plaintext] = [true, false].map(|is_encrypted| {
        let mut guest = guest(source);
        (guest.encrypted, guest.disk) = (is_encrypted, program.parent().map(Path::to_owned));
        guest
    });
    for (ranks, flags) in [
        (2, "-np 2"),
        (8, "-np 8 --oversubscribe --mca mpi_yield_when_idle 1"),
    ] {
        let rove = |guest: &Guest, shares: &[Share]| {
            let settings = Settings {
                ranks,
                ..settings(guest, 1, &[])
            };
            parse(&run_guest(guest, settings, shares).0)
        };
        let share = |ranks: Range<u32>, cores| Share {
            ranks: ranks.collect(),
            cores,
        };
        let halves = [share(0..ranks / 2, 1), share(ranks / 2..ranks, 1)];
        let open_mpi = || mpirun(&program, flags, "self,vader", "");
        let [together, apart, in_the_clear, peer, control] = alternate(
            7,
            [
                &|| rove(&encrypted, &[share(0..ranks, 2)]),
                &|| rove(&encrypted, &halves),
                &|| rove(&plaintext, &halves),
                &open_mpi,
                &open_mpi,
            ],
        );
        for (hosts, own, target) in [
            ("one host", together, 1.25),
            ("two hosts, encrypted", apart, 2.0),
            ("two hosts, with --plaintext-links", in_the_clear, 2.0),
        ] {
            let title = format!("MPI-IO ÷ Open MPI, {ranks} ranks on {hosts}");
            compare(&title, [&own, &peer, &control], Some(target));
        }
    }
}

pub fn rust_beside_c() {
    let rust = Guest::of_module(&build_rust_guest("messages"));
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

pub fn fortran_beside_c() {
    let (c, source) = (
        guest(SOURCE),
        repository("tests/bench/guests/small_messages.F90"),
    );
    for (binding, flag) in [
        ("mpif.h", "-DMPIF"),
        ("use mpi", "-DMODULE"),
        ("use mpi_f08", "-DF08"),
    ] {
        let fortran = Guest::of_module(&build_guest_with(&source, &["-O3", flag]));
        for cores in [1, 2] {
            let shares = [Share {
                cores,
                ..one_host().remove(0)
            }];
            let time = |guest: &Guest| {
                let settings = Settings {
                    ranks: 2,
                    ..settings(guest, 1, &["20000", "1"])
                };
                let mut times = parse(&run_guest(guest, settings, &shares).0);
                times.retain(|(name, _)| !name.contains("MiB"));
                times
            };
            let times = alternate(61, [&|| time(&fortran), &|| time(&c), &|| time(&c)]);
            compare(
                &format!("MPI from Fortran ({binding}) ÷ from C, two ranks on {cores} core(s)"),
                times.each_ref(),
                Some(1.05),
            );
        }
    }
}

pub fn writes() {
    let mut guest = guest("tests/bench/guests/writes.c");
    for (links, encrypted) in [("encrypted", true), ("with --plaintext-links", false)] {
        guest.encrypted = encrypted;
        let by = |rank| two_ranks(&guest, rank, &two_hosts());
        let times = alternate(5, [&|| by("1"), &|| by("0"), &|| by("0")]);
        let title = format!("Writes from a second host ÷ on the host of rank 0, {links}");
        compare(&title, times.each_ref(), None);
    }
}
