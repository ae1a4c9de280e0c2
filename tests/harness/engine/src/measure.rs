//! Running the contenders in turn, and printing what they took.

use crate::{Guest, Share};
use rove_engine::Outcome;
use rove_settings::Settings;
use rove_test_support::{build_guest_with, repository, scratch};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Named times, in seconds.
pub type Times = Vec<(String, f64)>;
/// By name, the time in each round.
pub type Rounds = Vec<(String, Vec<f64>)>;
pub type Contender<'a> = &'a dyn Fn() -> Times;

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The contenders take turns, so that a noisy spell falls on them all.
pub fn alternate<const N: usize>(rounds: usize, contenders: [Contender; N]) -> [Rounds; N] {
    let mut runs = [const { Vec::new() }; N];
    for turn in 0..rounds * N {
        let which = (turn + turn / N) % N;
        runs[which].push(contenders[which]());
    }
    runs.map(|runs: Vec<Times>| {
        let column = |line: usize| runs.iter().map(|run| run[line].1).collect();
        (0..runs[0].len())
            .map(|line| (runs[0][line].0.clone(), column(line)))
            .collect()
    })
}

pub fn show(seconds: f64) -> String {
    match seconds {
        ..1e-6 => format!("{:.0} ns", seconds * 1e9),
        ..1e-3 => format!("{:.2} µs", seconds * 1e6),
        _ => format!("{:.2} ms", seconds * 1e3),
    }
}

pub fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "MISSED" }
}

/// A ratio is the median of each round's. `control` is the peer again: its distance from 1 is the noise.
pub fn compare(title: &str, [own, peer, control]: [&Rounds; 3], at_most: Option<f64>) -> Vec<f64> {
    let target = at_most.map_or(String::new(), |ratio| format!(" (at most {ratio})"));
    println!(
        "\n{title}{target}\n{:<18}{:>12}{:>12}{:>8}{:>9}",
        "", "time", "peer", "ratio", "control"
    );
    let mut ratios = Vec::new();
    for (((name, own), (_, peer)), (_, control)) in own.iter().zip(peer).zip(control) {
        let to_peer = |times: &[f64]| median(times.iter().zip(peer).map(|(a, b)| a / b).collect());
        let (ratio, noise) = (to_peer(own), to_peer(control));
        let verdict = at_most.map_or("", |most| verdict(ratio <= most));
        println!(
            "{name:<18}{:>12}{:>12}{ratio:>8.2}{noise:>9.2}  {verdict}",
            show(median(own.clone())),
            show(median(peer.clone()))
        );
        ratios.push(ratio);
    }
    ratios
}

/// Lines of a name and nanoseconds.
pub fn parse(printed: &str) -> Times {
    let line = |line: &str| {
        let (name, time) = line.rsplit_once(' ').unwrap();
        (name.to_string(), time.parse::<f64>().unwrap() * 1e-9)
    };
    printed.lines().map(line).collect()
}

pub fn guest(source: &str) -> Guest {
    Guest::of_module(&build_guest_with(&repository(source), &["-O3", "-fopenmp"]))
}

pub fn settings(guest: &Guest, threads: u32, args: &[&str]) -> Settings {
    Settings {
        threads,
        args: args.iter().map(|&arg| arg.into()).collect(),
        ..guest.settings()
    }
}

/// Returns stdout and stderr.
pub fn run_guest(guest: &Guest, settings: Settings, shares: &[Share]) -> (String, String) {
    let (outcome, stdout, stderr) = guest.start_on(settings, shares).finish();
    assert_eq!(outcome, Outcome::Exited(0), "{stderr}");
    (stdout, stderr)
}

pub fn build_native(compiler: &str, source: &str) -> PathBuf {
    let program = scratch("native").join(Path::new(source).file_stem().unwrap());
    let mut command = Command::new(compiler);
    run_native(
        command
            .args(["-O3", "-fopenmp", "-o"])
            .arg(&program)
            .arg(repository(source))
            .arg("-lm"),
    );
    program
}

/// Returns stdout and stderr.
pub fn run_native(command: &mut Command) -> (String, String) {
    let output = command.current_dir(scratch("native")).output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(output.status.success(), "{command:?}: {stderr}");
    (stdout, stderr)
}
