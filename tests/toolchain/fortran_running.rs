//! What a Fortran program does where no native build can be the reference.

use rove_test_cli::toolchain::Folder;
use rove_test_support::{Finished, finish};

use crate::fortran::run_all;

fn build_and_run(flags: &str, source: &str) -> (Folder, Finished) {
    let folder = Folder::with(&[("a.f90", source)]);
    folder.rove(&format!("fc {flags} a.f90")).succeeds();
    let run = finish(&mut folder.command("./a.out", ""));
    (folder, run)
}

#[test]
fn each_way_to_stop_has_its_code_and_message() {
    let source = "character :: way
        call get_command_argument(1, way)
        x = 1.0 / (2 + len_trim(way))
        print '(f4.2)', x
        if (way == '1') stop 3
        if (way == '2') stop 'enough'
        if (way == '3') error stop
        if (way == '4') error stop 42
        if (way == '5') error stop 'broken'
        stop
        end";
    let (folder, plain) = build_and_run("", source);
    assert_eq!((plain.code, plain.stderr.as_str()), (Some(0), ""));
    for (way, code, message) in [
        ("1", 3, "Fortran STOP: code 3"),
        ("2", 0, "enough"),
        ("3", 1, "Fortran ERROR STOP: code 1"),
        ("4", 42, "Fortran ERROR STOP: code 42"),
        ("5", 1, "Fortran ERROR STOP: broken"),
    ] {
        let run = finish(&mut folder.command("./a.out", way));
        assert_eq!((run.code, run.stderr.trim()), (Some(code), message));
        assert_eq!(run.stdout, "0.33\n");
    }
}

#[test]
fn what_was_printed_before_a_trap_is_shown_with_the_traps_line() {
    let source = "integer, pointer :: nowhere => null()\nprint '(a)', 'so far'\nnowhere = 1\nend";
    let (folder, _) = build_and_run("-g", source);
    let run = folder.rove("run a.out");
    run.fails(134, "a.f90:3");
    assert_eq!(run.stdout, "so far\n");
}

#[test]
fn an_error_in_input_names_its_line_and_loses_no_output() {
    let source = "write (7, '(a)') 'logged'\nread *, n\nend";
    let (folder, run) = build_and_run("", source);
    assert!(run.stderr.contains("a.f90:2): End of file"), "{run:?}");
    assert_eq!(folder.read("fort.7"), "logged\n");
}

#[test]
fn commands_fail_as_they_do_in_c() {
    let source = "character(40) :: why
        call system('mkdir one', status)
        call execute_command_line('mkdir two', exitstat=i, cmdstat=j, cmdmsg=why)
        print '(3i3, 1x, a)', status, i, j, trim(why)
        call execute_command_line('mkdir three')
        end";
    let (_, run) = build_and_run("", &format!("integer :: status\n{source}"));
    assert_eq!(run.stdout, " -1 -1 -1 a Rove job cannot start processes\n");
    for words in [
        "not run: mkdir one\n",
        "not run: mkdir two\n",
        "has no CMDSTAT=",
    ] {
        assert!(run.stderr.contains(words), "{run:?}");
    }
}

/// gfortran splits records of 2 GiB in the same way.
#[test]
fn records_that_gfortran_has_split_read_whole() {
    let write = "open (1, file='data', form='unformatted')
        write (1) [(i, i = 1, 30000)]
        write (1) 'short'
        write (1) [(-i, i = 1, 11)]
        end";
    let read = "integer :: long(30000), other(11)
        character(5) :: word
        open (1, file='data', form='unformatted')
        read (1) long
        read (1) word
        read (1) other(1:2)
        backspace (1)
        read (1) other
        print '(l1, 1x, a, i4)', all(long == [(i, i = 1, 30000)]), word, sum(other)
        do i = 1, 3
          backspace (1)
        end do
        read (1) other
        read (1)
        read (1)
        read (1, iostat=i)
        print '(i0, l2)', sum(other), is_iostat_end(i)
        end";
    let folder = Folder::with(&[("write.f90", write), ("read.f90", read)]);
    let commands = [
        "gfortran -fmax-subrecord-length=18 write.f90",
        "./a.out",
        "rove-fc read.f90",
        "./a.out",
    ];
    assert_eq!(run_all(&folder, &commands), "T short -66\n66 T\n");
}

#[test]
fn threads_and_ranks_print_whole_lines_and_have_their_own_large_locals() {
    let source = "!$omp parallel do num_threads(4) schedule(static, 1)
        do i = 1, 200
          call report(i)
        end do
        end
        subroutine report(i)
          integer, volatile :: own(3000000)
          character(8) :: text
          own(3000000) = i
          write (text, '(i8)') i
          print '(a, *(i4))', text, (own(3000000), j = 1, 50)
        end";
    let folder = Folder::with(&[("a.f90", source)]);
    let printed = run_all(
        &folder,
        &["rove-fc -O1 -fopenmp a.f90", "mpirun -n 2 ./a.out"],
    );
    let mut lines = Vec::from_iter(printed.lines());
    lines.sort_unstable();
    let line = |i| format!("{i:8}{}", format!("{i:4}").repeat(50));
    assert_eq!(
        lines,
        Vec::from_iter((1..=200).flat_map(|i| [line(i), line(i)]))
    );
}
