//! Programs in C and C++, as `rove cc` builds them.

use rove_differential::{End, Host, Nans, Original, build, with_deep_stack};

use crate::compare::{Comparison, Coverage};
use crate::instrument::with_ticks;
use crate::{in_each_form, pausable, run_moving_among};

fn compare(source: &str, level: &str, arguments: &[&str], last_line: &str) -> Coverage {
    let wasm = with_ticks(&build(source, &[level]));
    let (name, new_host) = (format!("{source} {level}"), || {
        Host::with_arguments(arguments)
    });
    let mut coverage = Coverage::default();
    with_deep_stack(|| {
        let comparison = Comparison::new(&name, &wasm, &new_host);
        let printed = comparison.expected.stdout.lines().last();
        assert!(
            printed.is_some_and(|it| it.ends_with(last_line)),
            "{printed:?}"
        );
        comparison.check(30, 400, &mut coverage);
    });
    assert!(coverage.restores > 300, "{coverage:?}");
    coverage
}

#[test]
fn the_samples_agree() {
    compare("../../samples/heat.c", "-O3", &["24", "40"], "verified");
    compare("../../samples/cg.c", "-O3", &["12"], "verified");
    compare("../../samples/nbody.c", "-O2", &["40", "5"], "verified");
}

#[test]
fn indirect_calls_and_callbacks_agree() {
    compare("guests/calls.c", "-O0", &["40"], "done");
    let coverage = compare("guests/calls.c", "-O2", &["400"], "done");
    assert!(
        coverage.deepest > 300 && coverage.with_vectors > 0,
        "{coverage:?}"
    );
}

/// The original traps, so the output is compared with that of a native build.
#[test]
fn calls_through_pointers_of_other_types_work_and_move() {
    for level in ["-O0", "-O2"] {
        let forms = in_each_form(&build("guests/mismatches.c", &[level, "-w"]));
        let mut thread = forms[0].thread(Host::with_arguments(&[]));
        thread.poll().set(true);
        thread.start();
        let slowly = forms.iter().flat_map(|form| [form; 16]).cycle();
        let (outcome, pauses) = run_moving_among(thread, slowly);
        assert_eq!(
            (outcome.stdout.as_str(), outcome.end),
            ("338357 200 144\n", End::Exited(0))
        );
        assert!(pauses > 200, "{pauses}");
    }
}

#[test]
fn setjmp_and_longjmp_agree() {
    for level in ["-O0", "-O2"] {
        compare("guests/jumps.c", level, &[], "done");
    }
}

#[test]
fn cpp_exceptions_agree_inside_try_catch_and_destructors() {
    for level in ["-O0", "-O2"] {
        let coverage = compare("guests/exceptions.cc", level, &["3"], "total 9");
        assert!(coverage.with_exceptions > 100, "{coverage:?}");
    }
}

#[test]
fn a_million_throws_do_not_exhaust_the_collector() {
    let program = pausable(&build("guests/exceptions.cc", &["-O2"]));
    let outcome = with_deep_stack(|| program.run(Host::with_arguments(&["1000000"])));
    assert_eq!(outcome.end, End::Exited(0));
    assert!(outcome.stdout.ends_with("total 500001500000\n"));
}

#[test]
fn a_stack_of_50_000_frames_is_restored_and_stored_compactly() {
    let wasm = with_ticks(&build("guests/calls.c", &["-O2"]));
    let (original, program) = (Original::new(&wasm, Nans::Native), pausable(&wasm));
    with_deep_stack(|| {
        let mut host = Host::with_arguments(&["51000"]);
        host.pause_at = Some(50_500);
        let mut thread = program.thread(host);
        thread.start();
        let image = thread.image();
        assert!(image.frames.len() > 50_000);
        let stored = rmp_serde::to_vec_named(&image).unwrap();
        assert!(stored.len() < 32 * image.frames.len(), "{}", stored.len());
        let expected = original.run(Host::with_arguments(&["51000"]));
        assert_eq!(expected.end, End::Exited(3));
        assert_eq!(thread.move_to(&program).finish(), expected);
    });
}

#[test]
fn stack_overflow_is_caught_with_or_without_names() {
    for flags in [&["-O0"][..], &["-O2"], &["-O2", "-Wl,--strip-all"]] {
        let program = pausable(&build("guests/overflow.c", flags));
        for (how, kib, end) in [
            ("frames", "4000", End::Exited(0)),
            ("frames", "9000", End::StackOverflow),
            ("array", "4000", End::Exited(0)),
            ("array", "9000", End::StackOverflow),
            ("array", "2000000", End::StackOverflow),
            // The low half of this size is small.
            ("array", "4194308", End::StackOverflow),
        ] {
            let outcome = with_deep_stack(|| program.run(Host::with_arguments(&[how, kib])));
            assert_eq!(outcome.end, end, "{flags:?} {how} {kib}");
        }
    }
}
