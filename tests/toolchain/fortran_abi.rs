//! What the IR step must get right for Fortran: its calls to and from C, and old code's liberties.

use std::fmt::Write;

use rove_test_cli::toolchain::Folder;
use rove_test_support::finish;

/// Builds `a.out` with and without optimization, for `-On` in the commands, and runs it.
#[track_caller]
fn assert_prints(commands: &[&str], expected: &str) {
    for level in ["-O0", "-O2"] {
        let folder = Folder::copy_of("tests/toolchain/fortran_abi");
        for command in commands {
            finish(&mut folder.on_path(&command.replace("-On", level))).succeeds();
        }
        let output = folder.rove("run a.out --threads 2").succeeds();
        let lines = Vec::from_iter(output.lines().map(str::trim_end));
        assert_eq!(lines.join("; "), expected, "with {level}");
    }
}

#[test]
fn values_pass_between_fortran_and_c() {
    assert_prints(
        &[
            "rove-cc -On -c values.c -o c.o",
            "rove-fc -On values.f90 c.o",
        ],
        "7 21 19; -2 165; 2 -5 5 2 24 -7 4 2; 7 21 19 42 -3 8 <ff >",
    );
}

#[test]
fn calls_and_common_blocks_may_differ_between_files() {
    let commands = [
        "rove-fc -On -w -c old_main.f old_library.f old_data.f",
        "rove-cc -c increment.c",
        "ar rc libold.a old_data.o old_library.o increment.o",
        "rove-fc old_main.o libold.a",
        // The object holds no zeros for the large block.
        "find old_library.o -size -100k -exec mv a.out b.out ;",
        "mv b.out a.out",
    ];
    assert_prints(&commands, "248 2 3 42 6 9 5");
}

#[test]
fn a_common_block_may_have_gigabytes_but_not_four() {
    let source = "real(8) x\ncommon /field/ x(COUNT)\nx(COUNT) = 3\nprint '(i0)', nint(x(1) + x(COUNT))\nend";
    let folder = Folder::with(&[("main.F90", source)]);
    folder.rove("fc -DCOUNT=400000000 main.F90").succeeds();
    assert_eq!(folder.rove("run a.out").succeeds(), "3\n");
    (folder.rove("fc -DCOUNT=600000000 main.F90")).fails(1, "`field_` has 4800000000 bytes");
}

#[test]
fn any_number_of_internal_procedures_can_be_arguments() {
    assert_prints(
        &["rove-fc -On -fopenmp closures.f90"],
        "-642 40 -6500; ab-cde 8",
    );
}

#[test]
fn threadprivate_variables_start_with_their_values_in_each_thread() {
    assert_prints(
        &["rove-fc -On -w -fopenmp private_module.f90 private_main.f90"],
        "115 28 8 400 424 4",
    );
}

#[test]
fn arithmetic_is_not_fused_and_follows_the_rounding_mode() {
    assert_prints(&["rove-fc -On rounding.f90"], "T; 3 -3 3 2; T 3");
}

#[test]
fn a_trap_in_an_internal_procedure_has_files_and_lines() {
    let main = "call outer(inner)\ncontains\nsubroutine inner\n  integer, pointer :: p => null()\n  p = n\nend subroutine\nend";
    let outer = "subroutine outer(f)\n\n  call f\nend";
    let folder = Folder::with(&[("main.f90", main), ("outer.f90", outer)]);
    folder.rove("fc -g main.f90 outer.f90").succeeds();
    let run = folder.rove("run a.out");
    assert!(run.stderr.contains("outer.f90:3"), "{run:?}");
    run.fails(134, "main.f90:5");
}

#[test]
fn thousands_of_calls_with_hidden_lengths_link_without_a_word() {
    let (mut fortran, mut c) = (String::from("n = 0\n"), String::new());
    for number in 0..2000 {
        writeln!(fortran, "call f{number}('N', n)").unwrap();
        writeln!(
            c,
            "void f{number}_(char *how, int *n) {{ *n += *how == 'N'; }}"
        )
        .unwrap();
    }
    let folder = Folder::with(&[
        ("main.f90", &(fortran + "print '(i0)', n\nend")),
        ("library.c", &c),
    ]);
    folder.rove("cc -c library.c").succeeds();
    let build = folder.rove("fc main.f90 library.o");
    assert_eq!(build.stderr, "");
    build.succeeds();
    assert_eq!(folder.rove("run a.out").succeeds(), "2000\n");
}
