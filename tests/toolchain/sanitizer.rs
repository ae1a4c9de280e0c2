//! `-fsanitize=undefined`.

use rove_test_cli::toolchain::Folder;
use rove_test_support::Finished;

const FIRST_REPORT: &str = "undefined.c:11:5: runtime error: null pointer returned";

fn run(flags: &str, options: &str) -> (Folder, Finished) {
    let folder = Folder::copy_of("tests/toolchain/sanitizer");
    let build = format!("cc -w -fsanitize=undefined {flags} undefined.c -o undefined.wasm");
    folder.rove(&build).succeeds();
    let run = folder.rove(&format!("run undefined.wasm {options}"));
    (folder, run)
}

#[test]
fn each_fault_is_reported_once_with_its_line_and_values() {
    let (folder, run) = run("", "");
    run.fails(1, FIRST_REPORT);
    assert_eq!(run.stdout, "went on\n");
    let source = folder.read("undefined.c");
    let expected = (1..).zip(source.lines());
    let expected: Vec<_> = expected
        .filter_map(|(number, line)| Some((number, line.split_once("// ")?.1)))
        .collect();
    let reports: Vec<_> = (run.stderr.lines())
        .filter_map(|line| line.split_once(": runtime error: "))
        .collect();
    assert_eq!(reports.len(), expected.len(), "{}", run.stderr);
    for ((place, report), (number, start)) in reports.into_iter().zip(expected) {
        let is_there = place.starts_with(&format!("undefined.c:{number}:"));
        assert!(is_there && report.starts_with(start), "{place}: {report}");
    }
}

#[test]
fn a_program_that_may_not_recover_ends_at_its_first_fault() {
    for (flags, options) in [
        ("-fno-sanitize-recover=all", ""),
        ("", "--env UBSAN_OPTIONS=halt_on_error=1"),
    ] {
        let (_, run) = run(flags, options);
        run.fails(1, FIRST_REPORT);
        assert_eq!(run.stderr.matches("runtime error").count(), 1);
    }
}

#[test]
fn the_trapping_form_names_the_function() {
    let (_, run) = run("-fsanitize-trap=undefined", "");
    run.fails(134, "in gives");
    assert!(!run.stderr.contains("runtime error"));
}
