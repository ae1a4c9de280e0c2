//! Predicted against measured time for the samples. Arguments choose sections and samples by name.
//! It needs two idle cores.
//!
//! Each round profiles a sample in one setting, predicts another from that summary alone, and then
//! runs it there. A link's latency and bandwidth come from a ping-pong of their own.

mod proxy;
mod setting;

use std::time::{Duration, Instant};

use rove_profile::{Question, predict};
use rove_test_engine::Guest;
use rove_test_engine::measure::{guest, median, show, verdict};

use setting::{Place, Setting};

const ROUNDS: usize = 7;
const MOST_MEDIAN_ERROR: f64 = 0.1;
const PROXY_DELAY: Duration = Duration::from_micros(500);

/// A name, and arguments for a run of some tenths of a second on a fast link and on a slow one.
type Sample = (&'static str, &'static str, &'static str);
const OPENMP: [Sample; 3] = [
    ("heat", "512 3000", ""),
    ("cg", "300", ""),
    ("nbody", "2000 25", ""),
];
const MPI: [Sample; 3] = [
    ("tsunami", "450 70", "450 20"),
    ("ising", "256 300", "384 10"),
    ("reservoir", "100 8", "60 1"),
];

struct Comparison {
    section: &'static str,
    title: &'static str,
    samples: [Sample; 3],
    profiled: Setting,
    predicted: Setting,
}

fn comparisons() -> [Comparison; 5] {
    let setting = |(ranks, threads, place)| Setting {
        ranks,
        threads,
        place,
    };
    let compare = |section, title, samples, profiled, predicted| Comparison {
        section,
        title,
        samples,
        profiled: setting(profiled),
        predicted: setting(predicted),
    };
    let [one, two] = [1, 2].map(Place::Cores);
    let [direct, slow] = [None, Some(PROXY_DELAY)].map(Place::TwoHosts);
    [
        compare(
            "cores",
            "one core to two, 2 threads",
            OPENMP,
            (1, 2, one),
            (1, 2, two),
        ),
        compare(
            "threads",
            "one core to two, 1 thread to 2",
            OPENMP,
            (1, 1, one),
            (1, 2, two),
        ),
        compare(
            "ranks",
            "one core to two, 2 ranks",
            MPI,
            (2, 1, one),
            (2, 1, two),
        ),
        compare("hosts", "one host to two", MPI, (2, 1, two), (2, 1, direct)),
        compare(
            "link",
            "one host to two, through the proxy",
            MPI,
            (2, 1, two),
            (2, 1, slow),
        ),
    ]
}

fn build(sample: &str) -> Guest {
    guest(&format!("samples/{sample}.c"))
}

impl Comparison {
    /// Prints a row, and returns its error: the median over the rounds.
    fn row(&self, (name, usual_args, slow_args): Sample) -> f64 {
        let guest = build(name);
        let is_slow = matches!(self.predicted.place, Place::TwoHosts(Some(_)));
        let args = if is_slow { slow_args } else { usual_args };
        let round = |_| {
            let question = self.predicted.question();
            let profile = self.profiled.run(&guest, args);
            let predicted = predict(&[profile.summary], &question).unwrap().seconds;
            let [measured, again] = [(); 2].map(|()| self.predicted.run(&guest, args).seconds);
            let latency = question.latency_seconds.unwrap_or(0.0);
            [
                profile.seconds,
                latency,
                predicted,
                measured,
                predicted / measured,
                again / measured,
            ]
        };
        let rounds: Vec<[f64; 6]> = (0..ROUNDS).map(round).collect();
        let [profiled, latency, predicted, measured, ratio, control] =
            std::array::from_fn(|column| median(rounds.iter().map(|it| it[column]).collect()));
        println!(
            "{name:<12}{:>12}{:>12}{:>12}{:>12}{:>+8.1}%{:>+8.1}%",
            show(profiled),
            if latency > 0.0 {
                show(latency)
            } else {
                String::new()
            },
            show(predicted),
            show(measured),
            100.0 * (ratio - 1.0),
            100.0 * (control - 1.0),
        );
        (ratio - 1.0).abs()
    }
}

/// The time to predict 1,024 ranks from profiles of 4 and 8.
fn many_ranks(samples: &[Sample]) {
    println!("\npredicting 1,024 ranks on 32 hosts (under 5 s)");
    for &(name, _, args) in samples {
        let (guest, threads, place) = (build(name), 1, Place::Cores(2));
        let run = |ranks| {
            Setting {
                ranks,
                threads,
                place,
            }
            .run(&guest, args)
            .summary
        };
        let question = Question {
            ranks: Some(1024),
            hosts: Some(32),
            cores: Some(512),
            ..Question::default()
        };
        let (summaries, start) = ([4, 8].map(run), Instant::now());
        predict(&summaries, &question).unwrap();
        let seconds = start.elapsed().as_secs_f64();
        println!(
            "{name:<12}{:>12}  {}",
            show(seconds),
            verdict(seconds < 5.0)
        );
    }
}

fn main() {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let is_chosen = |name: &str, among: &[&str]| {
        let is_named = |name: &str| words.iter().any(|word| word == name);
        is_named(name) || !among.iter().any(|name| is_named(name))
    };
    let mut sections = comparisons().map(|it| it.section).to_vec();
    sections.push("many");
    let names: Vec<&str> = OPENMP.iter().chain(&MPI).map(|it| it.0).collect();
    let chosen = |samples: [Sample; 3]| -> Vec<Sample> {
        (samples.into_iter().filter(|it| is_chosen(it.0, &names))).collect()
    };

    let mut errors = Vec::new();
    for comparison in comparisons() {
        let samples = chosen(comparison.samples);
        if is_chosen(comparison.section, &sections) && !samples.is_empty() {
            println!(
                "\n{}\n{:<12}{:>12}{:>12}{:>12}{:>12}{:>9}{:>9}",
                comparison.title,
                "",
                "profiled",
                "latency",
                "predicted",
                "measured",
                "error",
                "control"
            );
            errors.extend(samples.into_iter().map(|sample| comparison.row(sample)));
        }
    }
    if let Some(worst) = errors.iter().copied().reduce(f64::max) {
        let middle = median(errors);
        println!(
            "\nmedian error {:.1}% (at most {:.0}%: {}), worst {:.1}%",
            100.0 * middle,
            100.0 * MOST_MEDIAN_ERROR,
            verdict(middle <= MOST_MEDIAN_ERROR),
            100.0 * worst
        );
    }
    if is_chosen("many", &sections) {
        many_ranks(&chosen(MPI));
    }
}
