//! Whole runs of `rove run` on one core, beside native `clang -O3`, and the time to start one.

use crate::measure::{Rounds, alternate, build_native, compare, median, run_native, show, verdict};
use crate::openmp::CLANG;
use rove_test_support::{build_guest_with, repository};
use std::process::Command;
use std::time::Instant;

const MEAN_AT_MOST: f64 = 1.15;
const EACH_AT_MOST: f64 = 1.5;
const START_AT_MOST: f64 = 0.020;

const PROGRAMS: [(&str, &[&str]); 10] = [
    ("tests/differential/kernels/matrix.c", &["150", "100"]),
    ("tests/differential/kernels/stencil.c", &["40", "12000"]),
    ("tests/differential/kernels/sparse.c", &["4000", "20000"]),
    ("tests/differential/kernels/sieve.c", &["400000", "700"]),
    ("tests/differential/kernels/blocks.c", &["5000"]),
    ("tests/differential/kernels/sort.c", &["100000", "40"]),
    ("tests/differential/kernels/fibonacci.c", &["40"]),
    ("samples/heat.c", &["256", "7000"]),
    ("samples/cg.c", &["260"]),
    ("samples/nbody.c", &["1400", "30"]),
];

fn seconds(command: &mut Command) -> f64 {
    let start = Instant::now();
    run_native(command.env("OMP_NUM_THREADS", "1"));
    start.elapsed().as_secs_f64()
}

fn rove_run(source: &str, args: &[&str]) -> impl Fn() -> f64 {
    let module = build_guest_with(&repository(source), &["-O3", "-fopenmp"]);
    let run = move || {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rove"));
        seconds(
            command
                .arg("run")
                .arg(&module)
                .args(["--cores", "1", "--"])
                .args(args),
        )
    };
    // This one compiles.
    run();
    run
}

pub fn kernels() {
    let mut columns: [Rounds; 3] = Default::default();
    for (source, args) in PROGRAMS {
        let name = source.rsplit('/').next().unwrap().trim_end_matches(".c");
        let (rove, program) = (rove_run(source, args), build_native(CLANG, source));
        let native = || vec![(name.to_string(), seconds(Command::new(&program).args(args)))];
        let times = alternate(5, [&|| vec![(name.to_string(), rove())], &native, &native]);
        (columns.iter_mut().zip(times)).for_each(|(column, times)| column.extend(times));
    }
    let title = "rove run ÷ native clang -O3, on 1 core";
    let ratios = compare(title, columns.each_ref(), Some(EACH_AT_MOST));
    let mean = (ratios.iter().map(|it| it.ln()).sum::<f64>() / ratios.len() as f64).exp();
    println!(
        "geometric mean {mean:.2} (at most {MEAN_AT_MOST}): {}",
        verdict(mean <= MEAN_AT_MOST)
    );
}

pub fn start() {
    let run = rove_run("samples/nbody.c", &["2", "1"]);
    let time = median((0..41).map(|_| run()).collect());
    println!(
        "\nrove run of a cached sample with next to no work: {} (at most {}): {}",
        show(time),
        show(START_AT_MOST),
        verdict(time <= START_AT_MOST)
    );
}
