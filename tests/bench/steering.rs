//! How soon a job stops, and how soon it uses a new core.

use rove_settings::Settings;
use rove_test_engine::measure::{guest, median, parse, settings, show, verdict};
use std::time::{Duration, Instant};

const STOP_TARGET: f64 = 0.020;
const PAUSES: usize = 200;
const LONG_PASSES: &str = "tests/guests/steered/long_passes.c";

const GROWTH_TARGET: f64 = 1.8;
const GROWTH_WINDOW: f64 = 0.100;

pub fn stop() {
    println!("\nTime to stop all threads: 8 on 2 cores, {PAUSES} pauses (at most 20 ms)");
    println!("{:<18}{:>12}{:>12}", "", "median", "worst");
    let mut random = fastrand::Rng::with_seed(1);
    for (name, source, args) in [
        ("heat", "samples/heat.c", [].as_slice()),
        ("cg", "samples/cg.c", &[]),
        ("nbody", "samples/nbody.c", &[]),
        ("parked, spinning", "tests/guests/threads_parked.c", &[]),
        ("50,000 frames", "tests/guests/memory_deep_stack.c", &[]),
        ("1 GiB loop", LONG_PASSES, &["loop"]),
        ("1 GiB memmove", LONG_PASSES, &["memmove"]),
    ] {
        let guest = guest(source);
        let mut times = Vec::new();
        while times.len() < PAUSES {
            let run = guest.start_with(settings(&guest, 8, args), 2);
            while times.len() < PAUSES {
                run.run_for(Duration::from_micros(random.u64(500..6000)));
                let start = Instant::now();
                if !run.job().pause() {
                    break;
                }
                times.push(start.elapsed().as_secs_f64());
            }
        }
        let worst = times.iter().copied().fold(0.0, f64::max);
        let verdict = verdict(worst <= STOP_TARGET);
        println!(
            "{name:<18}{:>12}{:>12}  {verdict}",
            show(median(times)),
            show(worst)
        );
    }
}

pub fn grow() {
    let guest = guest("tests/bench/guests/one_loop.c");
    let speedup = |cores| {
        let run = guest.start_with(
            Settings {
                elastic: true,
                ..settings(&guest, 64, &[])
            },
            1,
        );
        run.run_for(Duration::from_millis(400));
        let resized = run.job().running_time().as_secs_f64();
        run.job().resize(cores).unwrap();
        run.run_for(Duration::from_millis(150));
        run.pause();
        let points: Vec<(f64, f64)> = parse(&run.printed(0))
            .into_iter()
            .map(|(done, time)| (time, done.parse().unwrap()))
            .collect();
        let done_at = |time: f64| {
            let after = points.partition_point(|point| point.0 < time);
            let ((t0, done0), (t1, done1)) = (points[after - 1], points[after]);
            done0 + (done1 - done0) * (time - t0) / (t1 - t0)
        };
        let rate = |from: f64, to: f64| (done_at(to) - done_at(from)) / (to - from);
        rate(resized, resized + GROWTH_WINDOW) / rate(resized - 2.0 * GROWTH_WINDOW, resized)
    };
    let (grown, control): (Vec<f64>, Vec<f64>) = (0..9).map(|_| (speedup(2), speedup(1))).unzip();
    let (grown, control) = (median(grown), median(control));
    println!(
        "\nAn elastic static loop's rate in the 100 ms after a second core comes ÷ before (at least 1.8)"
    );
    println!(
        "{grown:.2}, and {control:.2} with no second core  {}",
        verdict(grown >= GROWTH_TARGET)
    );
}
