//! Parallel regions, and the time between them.

use std::time::Duration;

use rove_profile::summary::{Schedule, Summary, Times};
use rove_test_cli::FAILED;
use rove_test_cli::local::Scene;
use rove_test_support::{build_rust_guest, repository};
use rustix::process::Signal;

use crate::{assert_about, profile, read, region, scene_with, source};

/// Of `shapes.c`, with four threads.
pub fn assert_counts(summary: &Summary, rounds: u64) {
    let counts = ["skewed", "in_turn", "mixed"].map(|function| {
        let region = region(summary, function);
        let loops = region.loops.iter();
        let loops = loops.map(|it| {
            (
                it.schedule,
                it.chunk_size,
                it.runs,
                it.iterations,
                it.chunks,
            )
        });
        let shape = (region.team, region.threads.len(), region.calls);
        assert_eq!(shape, (4, 4, rounds), "{function}");
        (region.barriers, region.tasks, loops.collect::<Vec<_>>())
    });
    let expected = [
        (
            0,
            0,
            vec![(Schedule::Static, 0, rounds, 4 * rounds, 4 * rounds)],
        ),
        (4 * rounds, 0, vec![]),
        (
            rounds,
            6 * rounds,
            vec![(Schedule::Dynamic, 2, rounds, 6 * rounds, 3 * rounds)],
        ),
    ];
    assert_eq!(counts, expected);
}

#[test]
fn a_program_has_its_counts_on_one_core_and_on_two() {
    for cores in [1, 2] {
        let summary = profile("shapes.c", &format!("--threads 4 --cores {cores} -- 60"));
        assert_counts(&summary, 60);
        assert_eq!((summary.cores(), summary.threads), (cores, 4));
        assert!(summary.finished && summary.is_whole());
        assert_eq!(summary.program.args, ["60"]);
        assert!(summary.ranks[0].own_threads.is_empty());
        let core_seconds = f64::from(cores) * summary.seconds;
        let stays = summary.ranks[0].stays.iter();
        let stayed = stays.map(|stay| stay.seconds * f64::from(stay.cores));
        assert_about("core time", stayed.sum(), core_seconds);
        assert!(summary.ranks[0].total().useful < core_seconds * 1.01);
    }
}

#[test]
fn time_that_the_system_takes_away_is_not_work() {
    let scene = scene_with("shapes.c");
    let mut job = scene.start("run guest.wasm --cores 1 --profile profile.json -- 1000000 loud");
    job.until_it_says("round");
    job.signal(Signal::STOP);
    std::thread::sleep(Duration::from_millis(500));
    job.signal(Signal::CONT);
    job.signal(Signal::INT);
    job.wait(FAILED);
    let summary = read(&scene);
    assert!(
        summary.ranks[0].total().useful < summary.seconds - 0.4,
        "{summary:#?}"
    );
}

#[test]
fn a_region_is_named_by_its_function_file_and_line() {
    let summary = profile("shapes.c", "--threads 4 -- 1");
    let text = std::fs::read_to_string(source("shapes.c")).unwrap();
    let skewed = region(&summary, "skewed");
    assert!(skewed.file.ends_with("shapes.c"), "{}", skewed.file);
    let line = text.lines().nth(skewed.line as usize - 1);
    assert_eq!(line, Some("#pragma omp parallel for schedule(static)"));
}

#[test]
fn nested_teams_count_in_the_outermost_region() {
    let summary = profile("nested.cc", "--threads 6 --cores 2");
    assert_eq!(summary.ranks[0].regions.len(), 2);
    let (relax, alone) = (
        region(&summary, "solver::Grid::relax"),
        region(&summary, "main"),
    );
    assert_eq!((relax.calls, relax.team, relax.threads.len()), (1, 2, 6));
    assert_eq!((alone.calls, alone.team, alone.threads.len()), (1, 1, 1));
    let mut threads = relax.threads.iter().chain(&alone.threads);
    assert!(threads.all(|thread| thread.useful > 0.001), "{summary:#?}");
}

#[test]
fn a_redivided_loop_counts_each_iteration_once() {
    let module = rove_test_support::build_guest(&repository("samples/cg.c"));
    let scene = Scene::empty();
    scene.copy(&module, "cg.wasm");
    let loops = |flags: &str| {
        scene.run(
            &format!("run cg.wasm --profile profile.json --cores 2 {flags} -- 8"),
            0,
        );
        let mut regions = read(&scene).ranks.remove(0).regions;
        regions.sort_by_key(|region| region.line);
        assert!(regions.len() == 3 && regions.iter().all(|region| region.redividable));
        assert!(
            regions
                .iter()
                .all(|region| region.redivided == (flags == "--elastic"))
        );
        assert!(
            regions
                .iter()
                .all(|region| region.loops[0].runs == region.calls)
        );
        let each = regions
            .iter()
            .map(|region| region.loops[0].iterations as f64 / region.calls as f64);
        each.collect::<Vec<f64>>()
    };
    assert_eq!(loops("--elastic"), loops("--threads 2"));
}

#[test]
fn the_rust_sdks_loops_are_regions() {
    let scene = Scene::empty();
    let module = build_rust_guest("probe");
    scene.copy(&module, "probe.wasm");
    scene.run("run probe.wasm --profile profile.json --cores 2 -- sums", 0);
    let text = std::fs::read_to_string(repository("tests/rust/sums/src/lib.rs")).unwrap();
    let summary = read(&scene);
    let sums = region(&summary, "rove_test_sums::sums");
    assert!(sums.file.ends_with("sums/src/lib.rs"), "{}", sums.file);
    assert!(
        text.lines()
            .nth(sums.line as usize - 1)
            .unwrap()
            .contains("parallel(")
    );
    assert!(
        sums.redivided && sums.team == 2 && sums.critical_path > 0.0,
        "{sums:#?}"
    );
    let loops = sums.loops[0];
    assert_eq!((loops.schedule, loops.runs), (Schedule::Guided, sums.calls));
    assert!(
        (loops.runs..=loops.iterations).contains(&loops.chunks),
        "{loops:#?}"
    );
}

#[test]
fn unbalanced_sections_get_other_advice_than_a_loop() {
    let scene = scene_with("sections.c");
    scene.run("run guest.wasm --threads 2 --profile profile.json", 0);
    let mut summary = read(&scene);
    let counts = ["in_sections", "in_a_loop"].map(|name| region(&summary, name).sections);
    assert_eq!(counts, [10, 0]);
    // The advice is about these counts, with the times that an idle machine gives.
    let times = |useful| Times {
        useful,
        ..Times::default()
    };
    (summary.seconds, summary.ranks[0].serial) = (0.2, times(0.0));
    for region in &mut summary.ranks[0].regions {
        region.threads = vec![times(0.0025), times(0.1)];
        (
            region.seconds,
            region.critical_path,
            region.loops[0].seconds,
        ) = (0.1, 0.1, 0.1025);
    }
    std::fs::write(scene.path("profile.json"), summary.to_json()).unwrap();
    let report = scene.run("profile profile.json --json", 0).stdout;
    let report: serde_json::Value = serde_json::from_slice(&report).unwrap();
    let about = |start: &str| {
        let advice = report["advice"].as_array().unwrap().iter();
        let mut messages = advice.map(|advice| advice["message"].as_str().unwrap());
        let found = messages.find(|message| message.starts_with(start));
        found.unwrap_or_else(|| panic!("no {start:?} in {}", report["advice"]))
    };
    assert!(about("The sections in in_sections").contains("Splitting the longest section"));
    assert!(about("The loop in in_a_loop").contains("collapse"));
}
