//! How the server copes with a large grid, and how soon a job starts. Arguments choose sections by name.

mod agents;
mod planner;
mod server;
mod start;

use std::time::Duration;

/// Queued jobs. There are a tenth as many hosts.
const SIZES: [usize; 2] = [1_000, 10_000];
const ROUNDS: usize = 11;
const SECTIONS: [(&str, fn()); 3] = [
    ("planner", planner::hardest_passes),
    ("server", server::under_load),
    ("start", start::first_instruction),
];

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

fn verdict(time: Duration, at_most_ms: u64) -> String {
    let word = match time <= Duration::from_millis(at_most_ms) {
        true => "met",
        false => "MISSED",
    };
    format!("at most {at_most_ms} ms: {word}")
}

fn heading(title: &str) {
    let [small, large] = SIZES.map(|jobs| format!("{jobs}/{}", jobs / 10));
    println!("\n{title:<44}{small:>12}{large:>12}{:>8}", "growth");
}

/// Prints the median at each size. The sizes take turns, so that a noisy spell falls on both.
fn compare(name: &str, at_most_ms: Option<u64>, mut measure: impl FnMut(usize) -> Duration) {
    let rounds: Vec<[Duration; 2]> = (0..ROUNDS).map(|_| [0, 1].map(&mut measure)).collect();
    let [small, large] = [0, 1].map(|size| median(rounds.iter().map(|it| it[size]).collect()));
    let growth = large.div_duration_f64(small);
    let verdict = at_most_ms.map_or(String::new(), |most| verdict(large, most));
    println!("{name:<44}{small:>12.2?}{large:>12.2?}{growth:>8.1}  {verdict}");
}

fn main() {
    let words = std::env::args().skip(1);
    let chosen: Vec<String> = words.filter(|word| !word.starts_with('-')).collect();
    for (name, section) in SECTIONS {
        if chosen.is_empty() || chosen.iter().any(|word| word == name) {
            section();
        }
    }
}
