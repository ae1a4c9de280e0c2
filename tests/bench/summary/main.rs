//! What the always-on summary costs. Arguments choose sections by name. It needs two idle cores.

use rove_engine::Outcome;
use rove_settings::Settings;
use rove_test_engine::measure::{
    Rounds, Times, alternate, compare, guest, median, parse, settings, verdict,
};
use rove_test_engine::{Guest, Share};

const MOST_COST: f64 = 1.01;
/// Single runs differ by far more than the target, so there are many short ones.
const ROUNDS: usize = 41;

/// Each with its ranks, the threads in each, and its arguments.
const SAMPLES: [(&str, u32, u32, &[&str]); 6] = [
    ("heat", 1, 2, &["512", "600"]),
    ("cg", 1, 2, &["170"]),
    ("nbody", 1, 2, &["2400", "3"]),
    ("ising", 2, 1, &["384", "25"]),
    ("tsunami", 2, 1, &["700", "25"]),
    ("reservoir", 2, 1, &["120", "2"]),
];

/// Runs on two cores. Returns the job's running time, and what it has printed.
fn run(guest: &Guest, settings: &Settings, summary: &str) -> (f64, String) {
    // SAFETY: no job is running, and nothing else in this process reads the environment.
    unsafe { std::env::set_var("ROVE_SUMMARY", summary) };
    let ranks = (0..settings.ranks).collect();
    let mut run = guest.start_on(settings.clone(), &[Share { ranks, cores: 2 }]);
    let (outcome, stdout, stderr) = run.finish();
    assert_eq!(outcome, Outcome::Exited(0), "{stderr}");
    let useful = run.job().summary().ranks[0].total().useful;
    assert_eq!(useful > 0.0, summary == "on");
    (run.job().running_time().as_secs_f64(), stdout)
}

/// With the summary, without it, and without it again.
fn on_and_off(rounds: usize, time: impl Fn(&str) -> Times) -> [Rounds; 3] {
    alternate(rounds, [&|| time("on"), &|| time("off"), &|| time("off")])
}

fn samples() {
    let mut columns: [Rounds; 3] = Default::default();
    for (name, ranks, threads, args) in SAMPLES {
        let guest = guest(&format!("samples/{name}.c"));
        let settings = Settings {
            ranks,
            ..settings(&guest, threads, args)
        };
        let time = |summary: &str| vec![(name.to_string(), run(&guest, &settings, summary).0)];
        for (column, times) in columns.iter_mut().zip(on_and_off(ROUNDS, time)) {
            column.extend(times);
        }
    }
    compare(
        "The samples with ÷ without the summary",
        columns.each_ref(),
        None,
    );
    let [on, off, control] = &columns;
    let over_all = |column: &Rounds| {
        let pairs = column
            .iter()
            .zip(off)
            .flat_map(|(own, off)| own.1.iter().zip(&off.1));
        median(pairs.map(|(own, off)| own / off).collect())
    };
    let (ratio, noise) = (over_all(on), over_all(control));
    let verdict = verdict(ratio <= MOST_COST);
    println!(
        "{:<42}{ratio:>8.3}{noise:>9.3}  {verdict}",
        format!("all (at most {MOST_COST})")
    );
}

/// Of a guest that times its own operations.
fn operations(title: &str, source: &str, [ranks, threads]: [u32; 2], count: &str) {
    let guest = guest(source);
    let settings = Settings {
        ranks,
        ..settings(&guest, threads, &[count])
    };
    let times = on_and_off(ROUNDS, |summary| parse(&run(&guest, &settings, summary).1));
    compare(
        &format!("{title} with ÷ without the summary"),
        times.each_ref(),
        None,
    );
}

fn constructs() {
    let source = "tests/bench/guests/constructs.c";
    operations("Empty constructs on 2 threads", source, [1, 2], "20000");
    operations("Empty constructs on 8 threads", source, [1, 8], "2000");
}

fn messages() {
    operations("Messages", "tests/bench/guests/messages.c", [2, 1], "20000");
}

fn main() {
    let arguments = std::env::args().skip(1);
    let chosen: Vec<String> = arguments.filter(|word| !word.starts_with('-')).collect();
    let is_chosen = |name: &str| chosen.is_empty() || chosen.iter().any(|word| word == name);
    let sections: [(&str, fn()); 3] = [
        ("samples", samples),
        ("constructs", constructs),
        ("mpi", messages),
    ];
    (sections.into_iter().filter(|(name, _)| is_chosen(name))).for_each(|(_, section)| section());
}
