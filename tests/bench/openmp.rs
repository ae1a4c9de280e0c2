//! The samples under different shapes, and single constructs, beside native code with libomp.

use rove_settings::Settings;
use rove_test_engine::Share;
use rove_test_engine::measure::{
    Rounds, alternate, build_native, compare, guest, parse, run_guest, run_native, settings,
};
use std::process::Command;

pub const CLANG: &str = "clang-22";
const SAMPLES: [(&str, &[&str]); 3] = [
    ("heat", &["1024", "300"]),
    ("cg", &["300"]),
    ("nbody", &["3000", "6"]),
];

fn two_cores() -> [Share; 1] {
    [Share {
        ranks: vec![0],
        cores: 2,
    }]
}

pub fn samples() {
    let mut columns: [Rounds; 6] = Default::default();
    for (name, args) in SAMPLES {
        let source = format!("samples/{name}.c");
        let (guest, program) = (guest(&source), build_native(CLANG, &source));
        let own_time = |(_, stderr): (String, String)| {
            let seconds = stderr
                .lines()
                .find_map(|line| line.strip_prefix("time: ")?.strip_suffix(" s"));
            vec![(name.to_string(), seconds.unwrap().parse().unwrap())]
        };
        let shaped = |threads, elastic| {
            own_time(run_guest(
                &guest,
                Settings {
                    elastic,
                    ..settings(&guest, threads, args)
                },
                &two_cores(),
            ))
        };
        let native = || {
            own_time(run_native(
                Command::new(&program)
                    .args(args)
                    .env("OMP_NUM_THREADS", "2"),
            ))
        };
        let fixed = || shaped(2, false);
        let times = alternate(
            21,
            [
                &fixed,
                &fixed,
                &|| shaped(64, true),
                &|| shaped(8, false),
                &native,
                &native,
            ],
        );
        columns
            .iter_mut()
            .zip(times)
            .for_each(|(column, times)| column.extend(times));
    }
    let [fixed, control, elastic, crowded, native, native_again] = &columns;
    compare(
        "--elastic ÷ fixed teams, on 2 cores",
        [elastic, fixed, control],
        Some(1.04),
    );
    compare(
        "8 threads ÷ 2 threads, on 2 cores",
        [crowded, fixed, control],
        Some(1.10),
    );
    compare(
        "Rove ÷ native clang -O3 with libomp, on 2 cores",
        [fixed, native, native_again],
        Some(1.5),
    );
}

pub fn constructs() {
    let source = "tests/bench/guests/constructs.c";
    let (guest, program) = (guest(source), build_native(CLANG, source));
    for (threads, count) in [(2, "200000"), (8, "10000")] {
        let rove =
            || parse(&run_guest(&guest, settings(&guest, threads, &[count]), &two_cores()).0);
        let native = || {
            parse(
                &run_native(
                    Command::new(&program)
                        .arg(count)
                        .env("OMP_NUM_THREADS", threads.to_string()),
                )
                .0,
            )
        };
        let times = alternate(5, [&rove, &native, &native]);
        let title = format!("OpenMP constructs ÷ libomp, {threads} threads on 2 cores");
        if threads == 2 {
            compare(&title, times.each_ref(), Some(1.5));
            continue;
        }
        // Only the region and the barrier have a target here.
        let [first, rest] = [0..2, 2..times[0].len()]
            .map(|lines| times.each_ref().map(|it| it[lines.clone()].to_vec()));
        compare(&title, first.each_ref(), Some(0.5));
        compare(&title, rest.each_ref(), None);
    }
}

pub fn allocation() {
    let source = "tests/bench/guests/allocation.c";
    let (guest, program) = (guest(source), build_native(CLANG, source));
    let rove = || parse(&run_guest(&guest, settings(&guest, 2, &[]), &two_cores()).0);
    let native = || parse(&run_native(&mut Command::new(&program)).0);
    let times = alternate(5, [&rove, &native, &native]);
    compare(
        "malloc and free ÷ glibc, on two threads",
        times.each_ref(),
        Some(1.5),
    );
}
