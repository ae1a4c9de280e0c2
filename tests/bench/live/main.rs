//! How long a job stands still when it moves, by its own wall clock.

use std::time::{Duration, Instant};

use rove_test_cli::grid::{Grid, until};

const MOVES: usize = 7;
const AT_MOST_MS: f64 = 250.0;

/// The longest stop that the job has noticed during `action`, and how long that took.
fn longest_stop(grid: &Grid, id: &str, action: &[&str]) -> (f64, Duration) {
    let (before, start) = (grid.logs(id).len(), Instant::now());
    grid.rove(action).succeeds();
    let took = start.elapsed();
    std::thread::sleep(Duration::from_millis(700));
    let log = grid.logs(id);
    let stops = (log[before..].lines()).filter_map(|line| line.strip_prefix("stood still "));
    let longest = stops.map(|time| time.parse().unwrap()).fold(0.0, f64::max);
    (longest, took)
}

/// Prints the stops, and gives their median.
fn report(title: &str, runs: impl Iterator<Item = (f64, Duration)>) -> f64 {
    let (mut stops, mut times): (Vec<f64>, Vec<Duration>) = runs.unzip();
    stops.sort_by(f64::total_cmp);
    times.sort();
    let (median, worst) = (stops[stops.len() / 2], stops[stops.len() - 1]);
    let time = times[times.len() / 2];
    println!("{title:<36}{median:>8.0} ms{worst:>8.0} ms{time:>10.2?}");
    median
}

fn main() {
    println!(
        "\n{:<36}{:>11}{:>11}{:>10}",
        "a job of 1 GiB stands still", "median", "worst", "in all"
    );
    for (share, hot, moves) in [("1%", "10.24", MOVES), ("all", "1024", 1)] {
        let grid = Grid::new(&["a", "b"]);
        let id = grid.submit("large", &["--cores", "1", "--host", "a"], &["1024", hot]);
        until("the job's first step", || {
            grid.logs(&id).contains("at ").then_some(())
        });
        std::thread::sleep(Duration::from_millis(500));
        let checkpoint = std::iter::once(longest_stop(&grid, &id, &["checkpoint", &id]));
        report(&format!("{share} hot: its first checkpoint"), checkpoint);
        let hosts = ["b", "a"].iter().cycle().take(moves);
        let stops = hosts.map(|host| longest_stop(&grid, &id, &["migrate", &id, "--to", host]));
        let median = report(&format!("{share} hot: a move"), stops);
        if moves > 1 {
            let verdict = if median <= AT_MOST_MS {
                "met"
            } else {
                "MISSED"
            };
            println!("  at most {AT_MOST_MS} ms: {verdict}");
        }
    }
}
