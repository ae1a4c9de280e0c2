//! What rewriting costs: the time of the rewritten module ÷ that of the original, on wasmtime.
//!
//! The runs of one program share one core at the same time, and their CPU times are compared, so
//! whatever else the machine does slows them alike. Arguments choose programs by name.

use std::sync::Barrier;
use std::time::Duration;

use rove_differential::{End, Host, Nans, Original, Outcome, Pausable, build};
use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};
use rustix::time::{ClockId, clock_gettime};

const TARGET: f64 = 1.03;
/// For tiny recursive functions.
const FIBONACCI_TARGET: f64 = 1.2;
/// `rove cc` leaves unrolling to the rewriter, which would handicap the original. This undoes that.
#[rustfmt::skip]
const FLAGS: [&str; 5] = ["-O3", "-mllvm", "-unroll-runtime=true", "-mllvm", "-unroll-partial-threshold=30"];
const ROUNDS: usize = 3;
const EARLY: Duration = Duration::from_millis(40);

const PROGRAMS: [(&str, &str, &[&str]); 10] = [
    ("matrix", "kernels/matrix.c", &["150", "80"]),
    ("stencil", "kernels/stencil.c", &["40", "7000"]),
    ("sparse", "kernels/sparse.c", &["4000", "10000"]),
    ("sieve", "kernels/sieve.c", &["400000", "600"]),
    ("blocks", "kernels/blocks.c", &["5000"]),
    ("sort", "kernels/sort.c", &["100000", "25"]),
    ("fibonacci", "kernels/fibonacci.c", &["40"]),
    ("heat", "../../samples/heat.c", &["256", "7000"]),
    ("cg", "../../samples/cg.c", &["280"]),
    ("nbody", "../../samples/nbody.c", &["1400", "40"]),
];

/// In the order of the columns. The first is what the others are divided by.
#[derive(Clone, Copy, PartialEq)]
enum Run {
    Original,
    Control,
    Rewritten,
    Resumed,
}

const RUNS: [Run; 4] = [Run::Original, Run::Control, Run::Rewritten, Run::Resumed];

struct Program {
    arguments: &'static [&'static str],
    originals: [Original; 2],
    pausable: Pausable,
}

fn main() {
    let chosen: Vec<String> =
        (std::env::args().skip(1).filter(|it| !it.starts_with('-'))).collect();
    println!("Rewritten ÷ original, on plain wasmtime (control: the original again)");
    println!("program     seconds  control rewritten  resumed  compile     size");
    let mut rows = Vec::new();
    for (name, source, arguments) in PROGRAMS {
        if chosen.is_empty() || chosen.iter().any(|it| it == name) {
            let (seconds, row) = measure(&build(source, &FLAGS), arguments);
            print_row(&format!("{name:<10} {seconds:8.2}"), &row);
            if name == "fibonacci" {
                judge(&row, FIBONACCI_TARGET);
            }
            rows.push(row);
        }
    }
    let means: [f64; 5] = std::array::from_fn(|column| {
        let logarithms: f64 = rows.iter().map(|row| row[column].ln()).sum();
        (logarithms / rows.len() as f64).exp()
    });
    print_row("geometric mean", &means);
    judge(&means, TARGET);
}

fn judge(row: &[f64; 5], target: f64) {
    let is_met = row[1].max(row[2]) <= target;
    let verdict = if is_met { "met" } else { "MISSED" };
    println!("  rewritten and resumed at most {target}: {verdict}");
}

fn print_row(label: &str, [control, rewritten, resumed, compile, size]: &[f64; 5]) {
    println!("{label:<19} {control:8.3} {rewritten:9.3} {resumed:8.3} {compile:8.2} {size:8.2}");
}

/// The original's seconds, and the ratios of the other runs, of compile time and of code size.
fn measure(wasm: &[u8], arguments: &'static [&'static str]) -> (f64, [f64; 5]) {
    let process = ClockId::ProcessCPUTime;
    let control = Original::new(wasm, Nans::Native);
    let (original, plain_compile) = timed(process, || Original::new(wasm, Nans::Native));
    let (pausable, compile) = timed(process, || Pausable::new(wasm, Nans::Native, &[]));
    let size = pausable.code_bytes() as f64 / original.code_bytes() as f64;
    let program = Program {
        arguments,
        originals: [original, control],
        pausable,
    };
    let rounds = [(); ROUNDS].map(|()| program.race());
    let median = |value: &dyn Fn([f64; 4]) -> f64| {
        let mut values = rounds.map(value);
        values.sort_by(f64::total_cmp);
        values[ROUNDS / 2]
    };
    let [control, rewritten, resumed] = [1, 2, 3].map(|run| median(&|it| it[run] / it[0]));
    let ratios = [control, rewritten, resumed, compile / plain_compile, size];
    (median(&|round| round[0]), ratios)
}

impl Program {
    /// The CPU seconds of each run.
    fn race(&self) -> [f64; 4] {
        let mut core = CpuSet::new();
        core.set(sched_getcpu());
        let start = Barrier::new(RUNS.len());
        let results = std::thread::scope(|scope| {
            let (core, start) = (&core, &start);
            let threads = RUNS.map(|run| {
                scope.spawn(move || {
                    sched_setaffinity(None, core).unwrap();
                    start.wait();
                    self.run(run)
                })
            });
            threads.map(|thread| thread.join().unwrap())
        });
        for (outcome, _) in &results {
            assert_eq!(outcome.end, End::Exited(0));
            assert_eq!(*outcome, results[0].0);
        }
        results.map(|(_, seconds)| seconds)
    }

    fn run(&self, run: Run) -> (Outcome, f64) {
        let (host, clock) = (Host::with_arguments(self.arguments), ClockId::ThreadCPUTime);
        if let Some(original) = self.originals.get(run as usize) {
            let mut seconds = 0.0;
            let outcome = original.run_timed(host, |run| seconds = timed(clock, run).1);
            return (outcome, seconds);
        }
        let (thread, seconds) = timed(clock, || {
            let mut thread = self.pausable.thread(host);
            let poll = thread.poll();
            std::thread::scope(|scope| {
                if run == Run::Resumed {
                    scope.spawn(move || {
                        std::thread::sleep(EARLY);
                        poll.set(true);
                    });
                }
                thread.start();
            });
            assert_eq!(thread.is_paused(), run == Run::Resumed);
            thread.run_to_end();
            thread
        });
        (thread.finish(), seconds)
    }
}

fn timed<T>(clock: ClockId, work: impl FnOnce() -> T) -> (T, f64) {
    let now = || Duration::try_from(clock_gettime(clock)).unwrap();
    let start = now();
    (work(), (now() - start).as_secs_f64())
}
