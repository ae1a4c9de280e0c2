//! Whole runs of `rove run` on one core and on two, beside native `clang -O3`, and the time to start one.

use crate::openmp::CLANG;
use rove_test_engine::measure::{
    Rounds, alternate, build_native, compare, median, run_native, show, verdict,
};
use rove_test_support::{build_guest_with, repository};
use std::process::Command;
use std::time::Instant;

const ROUNDS: usize = 9;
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

/// The last programs, which use OpenMP.
const SAMPLES: usize = 3;

fn seconds(command: &mut Command, cores: u32) -> f64 {
    let start = Instant::now();
    run_native(command.env("OMP_NUM_THREADS", cores.to_string()));
    start.elapsed().as_secs_f64()
}

fn rove_run(source: &str, args: &[&str], cores: u32) -> impl Fn() -> f64 {
    let module = build_guest_with(&repository(source), &["-O3", "-fopenmp"]);
    let run = move || {
        let mut command = Command::new(rove_test_support::rove());
        command.arg("run").arg(&module);
        command.args(["--cores", &cores.to_string(), "--"]);
        seconds(command.args(args), cores)
    };
    // This one compiles.
    run();
    run
}

fn ratios(programs: &[(&str, &[&str])], cores: u32) -> Vec<[f64; 2]> {
    let mut columns: [Rounds; 3] = Default::default();
    for &(source, args) in programs {
        let name = source.rsplit('/').next().unwrap().trim_end_matches(".c");
        let (rove, program) = (rove_run(source, args, cores), build_native(CLANG, source));
        let named = |seconds| vec![(name.to_string(), seconds)];
        let native = || named(seconds(Command::new(&program).args(args), cores));
        let times = alternate(ROUNDS, [&|| named(rove()), &native, &native]);
        (columns.iter_mut().zip(times)).for_each(|(column, times)| column.extend(times));
    }
    let title = format!("rove run ÷ native clang -O3, on {cores} core(s)");
    let ratios = compare(&title, columns.each_ref(), Some(EACH_AT_MOST));
    let [own_start, peer_start] = start_times();
    let times = |column: usize| columns[column].iter().map(|it| median(it.1.clone()));
    let shares = times(0).zip(times(1));
    let shares = shares.map(|(own, peer)| (1.0 - own_start / own) / (1.0 - peer_start / peer));
    let both = ratios.into_iter().zip(shares);
    let ratios: Vec<_> = both.map(|(ratio, share)| [ratio, ratio * share]).collect();
    println!("geometric mean {:.3}", geometric_means(&ratios)[0]);
    ratios
}

/// Of whole runs, and of those less the time to start.
fn geometric_means(ratios: &[[f64; 2]]) -> [f64; 2] {
    let logarithms = |which: usize| ratios.iter().map(|it| it[which].ln()).sum::<f64>();
    [0, 1].map(|which| (logarithms(which) / ratios.len() as f64).exp())
}

pub fn kernels() {
    let samples = &PROGRAMS[PROGRAMS.len() - SAMPLES..];
    let means = geometric_means(&[ratios(&PROGRAMS, 1), ratios(samples, 2)].concat());
    println!("\nGeometric mean of both (at most {MEAN_AT_MOST})");
    for (name, mean) in ["whole runs", "less the start"].into_iter().zip(means) {
        println!("{name:<18}{mean:.3}  {}", verdict(mean <= MEAN_AT_MOST));
    }
}

/// Of `rove run` and of native code, with next to no work.
fn start_times() -> [f64; 2] {
    let (source, args) = ("samples/nbody.c", ["2", "1"]);
    let (rove, program) = (rove_run(source, &args, 1), build_native(CLANG, source));
    let native = || seconds(Command::new(&program).args(args), 1);
    [&rove as &dyn Fn() -> f64, &native].map(|run| median((0..41).map(|_| run()).collect()))
}

pub fn start() {
    let [time, _] = start_times();
    println!(
        "\nrove run of a cached sample with next to no work: {} (at most {}): {}",
        show(time),
        show(START_AT_MOST),
        verdict(time <= START_AT_MOST)
    );
}
