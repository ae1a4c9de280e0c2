//! Tests that steer a job in a particular way.

use crate::trial;
use libtest_mimic::Trial;
use rove_engine::{Event, Outcome};
use rove_settings::Settings;
use rove_test_engine::{Guest, Run};
use rove_test_support::{repository, wait_until};
use std::time::Duration;

const MOMENT: Duration = Duration::from_millis(20);

pub fn trials() -> Vec<Trial> {
    macro_rules! all {
        ($($test:ident),* $(,)?) => { vec![$(trial(stringify!($test), $test)),*] };
    }
    all![
        a_dropped_job_frees_its_threads,
        a_pause_lands_inside_one_long_pass,
        a_restore_takes_the_length_of_the_output_from_the_manifest,
        a_running_loop_is_redivided_when_a_core_comes,
        elastic_teams_follow_the_cores,
        fixed_teams_keep_their_size_and_refuse_spare_cores,
        only_running_counts_as_time_and_the_time_limit_leaves_the_job_whole,
    ]
}

fn guest(name: &str) -> Guest {
    Guest::build(&repository(&format!("tests/guests/steered/{name}.c")))
}

fn start(guest: &Guest, argument: &str) -> Run {
    guest.start_with(
        Settings {
            args: vec![argument.into()],
            ..guest.settings()
        },
        1,
    )
}

/// The job ends right after its pass, so only a pause inside the pass can find it alive twice.
fn a_pause_lands_inside_one_long_pass() {
    let guest = guest("long_passes");
    for how in ["loop", "memset", "memmove"] {
        let run = start(&guest, how);
        run.run_until("begun");
        for _ in 0..5 {
            run.run_for(Duration::from_millis(2));
            assert!(run.pause(), "the {how} ran to its end");
        }
    }
}

fn a_running_loop_is_redivided_when_a_core_comes() {
    let guest = guest("rendezvous");
    for schedule in ["0", "1", "2", "3"] {
        for by_restore in [false, true] {
            let mut run = start(&guest, schedule);
            while !run.job().status().usage.in_parallel_region {
                assert_eq!(run.run_for(MOMENT), None);
            }
            assert_eq!(run.run_for(MOMENT), None);
            if by_restore {
                assert!(run.pause());
                run.restore(&run.checkpoint(), 2);
            } else {
                run.job().resize(2).unwrap();
            }
            assert_eq!(run.finish().0, Outcome::Exited(0));
        }
    }
}

fn elastic_teams_follow_the_cores() {
    let guest = guest("team_sizes");
    let run = guest.start_with(
        Settings {
            elastic: true,
            threads: 64,
            ..guest.settings()
        },
        1,
    );
    let Some(Event::Warning(warning)) = run.job().wait(Duration::ZERO) else {
        panic!("no warning for a program that asks about its team");
    };
    assert!(warning.contains("asks about its team"), "{warning}");
    run.run_until("1 of 64;");
    for cores in [3, 2] {
        run.job().resize(cores).unwrap();
        run.run_until(&format!("{cores} of 64;"));
    }
    assert_eq!(run.printed(0), "1 of 64;\n3 of 64;\n2 of 64;\n");
}

fn fixed_teams_keep_their_size_and_refuse_spare_cores() {
    let run = guest("team_sizes").start(1);
    run.run_until("4 of 4;");
    for cores in [4, 1, 3] {
        run.job().resize(cores).unwrap();
        run.run_for(MOMENT);
    }
    let refusal = run.job().resize(5).unwrap_err().to_string();
    assert!(
        refusal.contains("--threads 5") && refusal.contains("--elastic"),
        "{refusal}"
    );
    assert_eq!(
        (run.printed(0).as_str(), run.job().status().cores),
        ("4 of 4;\n", 3)
    );
}

fn only_running_counts_as_time_and_the_time_limit_leaves_the_job_whole() {
    let mut run = guest("team_sizes").start(2);
    assert_eq!(run.job().wait(3 * MOMENT), None);
    assert_eq!(
        run.job().running_time(),
        Duration::ZERO,
        "a job that has not been resumed uses no time"
    );
    assert_eq!(run.run_for(MOMENT), None);
    run.job().end_at_time_limit();
    assert_eq!(run.finish().0, Outcome::TimeLimit);
    let manifest = run.checkpoint();
    assert!(manifest.running_time >= MOMENT);
    run.restore(&manifest, 1);
    assert_eq!(run.run_for(MOMENT), None);
}

/// A saved job that is submitted to a grid starts a new log.
fn a_restore_takes_the_length_of_the_output_from_the_manifest() {
    let mut run = guest("team_sizes").start(1);
    run.run_until("4 of 4;");
    assert!(run.pause());
    let mut manifest = run.checkpoint();
    assert_eq!(manifest.ranks[0].output, [8, 0]);
    for output in [[3, 0], [0, 0]] {
        manifest.ranks[0].output = output;
        run.restore(&manifest, 1);
        assert!(run.pause());
        manifest = run.checkpoint();
        assert_eq!(manifest.ranks[0].output, output);
    }
}

/// Each thread holds its rank, and so the work directory. A cycle of owners would keep that open.
fn a_dropped_job_frees_its_threads() {
    let mut run = guest("team_sizes").start(1);
    assert!(run.pause());
    assert_eq!(run.checkpoint().ranks[0].threads, 1);
    let workdir = run.workdir().canonicalize().unwrap();
    let is_open = || {
        let mut descriptors = std::fs::read_dir("/proc/self/fd").unwrap().flatten();
        descriptors.any(|it| it.path().read_link().is_ok_and(|path| path == workdir))
    };
    assert!(is_open());
    run.parts.clear();
    wait_until("the work directory to close", || (!is_open()).then_some(()));
}
