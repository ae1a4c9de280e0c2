//! What rewriting costs: the time of the rewritten module ÷ that of the original, on wasmtime.
//!
//! The runs of one program share one core at the same time, and their CPU times are compared, so
//! whatever else the machine does slows them alike. Arguments choose programs by name.
//!
//! `BASELINE=FOLDER` divides by the time of `FOLDER/NAME.wasm`, rewritten, in place of the original's.
//! With the wasm32 modules that an earlier release builds, that tells what 64-bit addresses cost.

use std::path::Path;
use std::sync::Barrier;
use std::time::Duration;

use rove_differential::{End, Host, Nans, Original, Outcome, Pausable, build};
use rove_rewrite::Addressing;
use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};
use rustix::time::{ClockId, clock_gettime};

const TARGET: f64 = 1.03;
/// For tiny recursive functions.
const FIBONACCI_TARGET: f64 = 1.2;
/// For the narrow form against a baseline.
const BASELINE_TARGET: f64 = 1.05;
/// `rove cc` leaves unrolling to the rewriter, which would handicap the original. This undoes that.
#[rustfmt::skip]
const FLAGS: [&str; 5] = ["-O3", "-mllvm", "-unroll-runtime=true", "-mllvm", "-unroll-partial-threshold=30"];
const ROUNDS: usize = 3;
const EARLY: Duration = Duration::from_millis(40);

const PROGRAMS: [(&str, &str, &[&str]); 12] = [
    ("matrix", "kernels/matrix.c", &["150", "80"]),
    ("stencil", "kernels/stencil.c", &["40", "7000"]),
    ("sparse", "kernels/sparse.c", &["4000", "10000"]),
    ("sieve", "kernels/sieve.c", &["400000", "600"]),
    ("blocks", "kernels/blocks.c", &["5000"]),
    ("sort", "kernels/sort.c", &["100000", "25"]),
    ("dispatch", "kernels/dispatch.c", &["100000"]),
    ("gather", "kernels/gather.c", &["12000000"]),
    ("fibonacci", "kernels/fibonacci.c", &["40"]),
    ("heat", "../../samples/heat.c", &["256", "7000"]),
    ("cg", "../../samples/cg.c", &["280"]),
    ("nbody", "../../samples/nbody.c", &["1400", "40"]),
];

/// In the order of the columns. The first is what the others are divided by.
#[derive(Clone, Copy, PartialEq)]
enum Run {
    Reference,
    Control,
    Narrow,
    Resumed,
    Wide,
}

const RUNS: [Run; 5] = [
    Run::Reference,
    Run::Control,
    Run::Narrow,
    Run::Resumed,
    Run::Wide,
];

/// The ratios of the other runs, and then those of compile time and of code size.
type Row = [f64; 6];

enum Compiled {
    Original(Original),
    Pausable(Box<Pausable>),
}

struct Program {
    arguments: &'static [&'static str],
    /// For each run.
    modules: [Compiled; 5],
}

fn main() {
    let chosen: Vec<String> =
        (std::env::args().skip(1).filter(|it| !it.starts_with('-'))).collect();
    let folder = std::env::var_os("BASELINE");
    let (reference, flags, target) = match folder {
        Some(_) => ("baseline", &FLAGS[..1], BASELINE_TARGET),
        None => ("original", &FLAGS[..], TARGET),
    };
    println!("Rewritten ÷ {reference}, on plain wasmtime (control: the {reference} again)");
    println!("program     seconds  control   narrow  resumed     wide  compile     size");
    let mut rows = Vec::new();
    for (name, source, arguments) in PROGRAMS {
        if chosen.is_empty() || chosen.iter().any(|it| it == name) {
            let read = |folder| std::fs::read(Path::new(folder).join(name).with_extension("wasm"));
            let baseline = folder.as_ref().map(|folder| read(folder).unwrap());
            let (seconds, row) = measure(&build(source, flags), baseline.as_deref(), arguments);
            print_row(&format!("{name:<10} {seconds:8.2}"), &row);
            if name == "fibonacci" && baseline.is_none() {
                judge(&row, FIBONACCI_TARGET);
            }
            rows.push(row);
        }
    }
    let means: Row = std::array::from_fn(|column| {
        let logarithms: f64 = rows.iter().map(|row| row[column].ln()).sum();
        (logarithms / rows.len() as f64).exp()
    });
    print_row("geometric mean", &means);
    judge(&means, target);
}

fn judge(&[_, narrow, resumed, ..]: &Row, target: f64) {
    let is_met = narrow.max(resumed) <= target;
    let verdict = if is_met { "met" } else { "MISSED" };
    println!("  narrow and resumed at most {target}: {verdict}");
}

fn print_row(label: &str, row: &Row) {
    println!("{label:<19}{}", row.map(|it| format!(" {it:8.3}")).concat());
}

/// Also gives the reference's seconds.
fn measure(wasm: &[u8], baseline: Option<&[u8]>, arguments: &'static [&'static str]) -> (f64, Row) {
    let rewritten =
        |form, wasm| Compiled::Pausable(Pausable::in_form(form, wasm, Nans::Native, &[]).into());
    let compile = |run| match (run, baseline) {
        (Run::Reference | Run::Control, None) => {
            Compiled::Original(Original::new(wasm, Nans::Native))
        }
        (Run::Reference | Run::Control, Some(baseline)) => rewritten(Addressing::Narrow, baseline),
        (Run::Narrow | Run::Resumed, _) => rewritten(Addressing::Narrow, wasm),
        (Run::Wide, _) => rewritten(Addressing::Wide, wasm),
    };
    let compiled = RUNS.map(|run| timed(ClockId::ProcessCPUTime, || compile(run)));
    let [(control, control_seconds), (narrow, narrow_seconds)] =
        [Run::Control, Run::Narrow].map(|run| &compiled[run as usize]);
    let compile = narrow_seconds / control_seconds;
    let size = narrow.code_bytes() as f64 / control.code_bytes() as f64;
    let modules = compiled.map(|(module, _)| module);
    let program = Program { arguments, modules };
    let rounds = [(); ROUNDS].map(|()| program.race());
    let median = |value: &dyn Fn([f64; 5]) -> f64| {
        let mut values = rounds.map(value);
        values.sort_by(f64::total_cmp);
        values[ROUNDS / 2]
    };
    let [control, narrow, resumed, wide] = [1, 2, 3, 4].map(|run| median(&|it| it[run] / it[0]));
    (
        median(&|round| round[0]),
        [control, narrow, resumed, wide, compile, size],
    )
}

impl Compiled {
    fn code_bytes(&self) -> usize {
        match self {
            Compiled::Original(module) => module.code_bytes(),
            Compiled::Pausable(module) => module.code_bytes(),
        }
    }
}

impl Program {
    /// The CPU seconds of each run.
    fn race(&self) -> [f64; 5] {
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
            assert_eq!(outcome.stdout, results[0].0.stdout);
        }
        results.map(|(_, seconds)| seconds)
    }

    fn run(&self, run: Run) -> (Outcome, f64) {
        let (host, clock) = (Host::with_arguments(self.arguments), ClockId::ThreadCPUTime);
        let pausable = match &self.modules[run as usize] {
            Compiled::Pausable(pausable) => pausable,
            Compiled::Original(original) => {
                let mut seconds = 0.0;
                let outcome = original.run_timed(host, |run| seconds = timed(clock, run).1);
                return (outcome, seconds);
            }
        };
        let (thread, seconds) = timed(clock, || {
            let mut thread = pausable.thread(host);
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
