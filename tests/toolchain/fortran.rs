//! `rove fc` as a driver: its flags, its outputs, its messages and its links.

use std::fs;

use rove_test_cli::toolchain::Folder;
use rove_test_support::finish;

const KINDS: (&str, &str) = (
    "kinds.f90",
    "module kinds\n integer, parameter :: wp = 8\n integer :: calls = 0\nend module\n",
);
const SOLVER: (&str, &str) = (
    "solver.F90",
    "module solver
  use kinds
  use, intrinsic :: iso_c_binding
#include \"scale.h\"
contains
  real(wp) function solve(x) bind(c)
    real(wp), value :: x
    include 'shift.inc'
    calls = calls + 1
    solve = SCALE * x + shift
    print '(a, i2)', 'call', calls
  end function
end module
",
);
const SCALE: (&str, &str) = ("scale.h", "#define SCALE FACTOR\n");
const SHIFT: (&str, &str) = ("shift.inc", "real, parameter :: shift = 0.5\n");
const MAIN: (&str, &str) = (
    "main.f",
    "      USE SOLVER\n      X = SOLVE(2D0)\n      PRINT '(F4.1)', X\n      END\n",
);

/// Runs each command with Rove's folder on the PATH, and returns what the last one prints.
#[track_caller]
pub fn run_all(folder: &Folder, commands: &[&str]) -> String {
    let outputs = commands
        .iter()
        .map(|it| finish(&mut folder.on_path(it)).succeeds());
    outputs.fold(String::new(), |_, last| last)
}

#[test]
fn modules_go_where_they_are_told_and_several_sources_are_compiled_in_order() {
    let folder = Folder::with(&[KINDS, SOLVER, SCALE, SHIFT, MAIN]);
    let commands = [
        "mkdir one two",
        "rove-fc -DFACTOR=3 -J one kinds.f90 solver.F90 main.f",
        "./a.out",
    ];
    assert_eq!(run_all(&folder, &commands), "call 1\n 6.5\n");
    assert!(folder.path("one/solver.mod").is_file() && !folder.path("solver.mod").exists());

    let commands = [
        "mpif90 -D FACTOR=4 -module-dir two -c kinds.f90 solver.F90",
        "ar rcs libsolver.a kinds.o solver.o",
        "mpifort -Itwo main.f -L. -lsolver -lmpi_mpifh -o app",
        "./app",
    ];
    assert_eq!(run_all(&folder, &commands), "call 1\n 8.5\n");
}

#[test]
fn c_and_cxx_link_fortran_with_or_without_a_flag() {
    let c = "#include <stdio.h>\ndouble solve(double);\n\
             int main(void) { printf(\"C's \"); return solve(1) != 2.5; }";
    let cxx = "#include <iostream>\nextern \"C\" double solve(double);\n\
               int main() { std::cout << \"C's \"; return solve(1) != 2.5; }";
    let folder = Folder::with(&[KINDS, SOLVER, SCALE, SHIFT, ("main.c", c), ("main.cc", cxx)]);
    let libraries = [
        "rove-fc -DFACTOR=2 -fPIC -c kinds.f90 solver.F90",
        "rove-ar rcs libstatic.a kinds.o solver.o",
        "rove-fc -shared kinds.o solver.o -o libshared.so",
    ];
    run_all(&folder, &libraries);
    for link in [
        "rove-cc main.c kinds.o solver.o -lgfortran -lquadmath",
        "rove-cc main.c -L. -lshared",
        "rove-c++ main.cc -L. -lstatic",
        "rove-fc -std=legacy -fbackslash main.c libstatic.a",
    ] {
        assert_eq!(
            run_all(&folder, &[link, "./a.out"]),
            "C's call 1\n",
            "{link}"
        );
    }
}

#[test]
fn dependencies_name_includes_and_modules() {
    let folder = Folder::with(&[KINDS, SOLVER, SCALE, SHIFT, MAIN]);
    fs::create_dir(folder.path("mods")).unwrap();
    let rule = folder.rove("fc -M -Jmods solver.F90 main.f").succeeds();
    let expected = "solver.o mods/solver.mod: solver.F90 \\\n scale.h \\\n shift.inc \\\n mods/kinds.mod\n\
                    main.o: main.f \\\n mods/solver.mod\n";
    assert_eq!(rule, expected);

    folder.rove("fc -c -MMD kinds.f90").succeeds();
    assert_eq!(folder.read("kinds.d"), "kinds.o kinds.mod: kinds.f90\n");
    folder
        .rove("fc -c -DFACTOR=1 -MD -MP -MF rule -MT all solver.F90")
        .succeeds();
    let expected = "all solver.mod: solver.F90 \\\n scale.h \\\n shift.inc \\\n kinds.mod\n\
                    scale.h:\nshift.inc:\nkinds.mod:\n";
    assert_eq!(folder.read("rule"), expected);
    assert!(folder.path("solver.o").is_file());
}

#[test]
fn the_preprocessor_runs_by_suffix_or_flag_and_names_the_guests_machine() {
    let source = "#if defined __wasm64__ && defined __linux__ && !defined __aarch64__\n\
                  print '(i0)', N\n#endif\nend\n";
    let plain = "implicit none\ninteger, parameter :: N = 1\nprint '(i0)', N + iargc()\nend\n";
    let folder = Folder::with(&[("a.f90", source), ("a.txt", source), ("plain.f90", plain)]);
    assert!(folder.rove("fc -E -DN=41 a.f90").succeeds().contains("41"));
    for (build, expected) in [
        ("rove-fc -cpp -DN=5 a.f90", "5\n"),
        ("rove-fc -DN=6 -x f95-cpp-input a.txt", "6\n"),
        ("rove-fc -DN=7 plain.f90", "1\n"),
    ] {
        assert_eq!(run_all(&folder, &[build, "./a.out"]), expected);
    }
}

#[test]
fn sources_read_alike_however_they_were_saved() {
    let fixed = format!(
        "C caf\u{e9}\n\tK = 1\n\t1 + 2\n{:<72}+ 4\n   10 PRINT '(I0)', K\n\tEND",
        "      K = K"
    );
    let free = "! caf\u{e9}\n\tk = 1 &\n  & + 2\nprint '(i0)', k\nend";
    let folder = Folder::with(&[]);
    for (name, text) in [("a.f", &*fixed), ("a.f90", free)] {
        let windows = format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
        let latin_1 = Vec::from_iter(text.chars().map(|it| it as u8));
        for bytes in [windows.as_bytes(), &latin_1] {
            fs::write(folder.path(name), bytes).unwrap();
            assert_eq!(
                run_all(&folder, &[&format!("rove-fc {name}"), "./a.out"]),
                "3\n"
            );
        }
    }
    let longer = ["rove-fc -ffixed-line-length-132 a.f", "./a.out"];
    assert_eq!(run_all(&folder, &longer), "7\n");
}

#[test]
fn a_flag_that_has_no_effect_here_says_so_or_is_refused() {
    let folder = Folder::with(&[KINDS]);
    let silent = folder.rove(
        "fc -c kinds.f90 -Og -ggdb3 -march=native -flto -funroll-loops -fimplicit-none -std=f2008 -pedantic \
         -Wall -Wsurprising -Wno-maybe-uninitialized -Werror -fallow-argument-mismatch -fopenmp -frecursive",
    );
    assert_eq!((silent.code, silent.stderr.as_str()), (Some(0), ""));
    for flag in ["-fcheck=all", "-ffpe-trap=invalid", "-finit-real=snan"] {
        (folder.rove(&format!("fc -c kinds.f90 {flag}")))
            .fails(0, &format!("warning: {flag} is ignored: "));
    }
    for (flag, reason) in [
        ("-freal-4-real-8", "-fdefault-real-8"),
        ("-ff2c", "f2c"),
        ("-frecord-marker=8", "markers"),
        ("-fcoarray=lib", "no coarrays"),
        ("-fshort-enums", "-fshort-enums"),
    ] {
        folder
            .rove(&format!("fc -c kinds.f90 {flag}"))
            .fails(1, reason);
    }
}

#[test]
fn errors_name_their_place_or_their_cure() {
    let folder = Folder::with(&[
        ("typo.f90", "implicit none\n\nx = 1\nend\n"),
        ("extended.f90", "real(10) :: x\nend\n"),
        ("bessel.f", "      PRINT *, BESJ0(1.0)\n      END\n"),
        ("user.f90", "use kinds\nprint *, calls\nend\n"),
        KINDS,
    ]);
    folder
        .rove("fc -c typo.f90")
        .fails(1, "typo.f90:3:1: error");
    assert!(!folder.path("typo.o").exists());
    folder.rove("fc extended.f90").fails(1, "REAL(KIND=10)");
    folder.rove("fc bessel.f").fails(1, "as `bessel_j0`");
    run_all(&folder, &["gfortran -c kinds.f90"]);
    folder
        .rove("fc user.f90")
        .fails(1, "comes from another compiler");
    folder.rove("fc -fsyntax-only kinds.f90").succeeds();
    folder
        .rove("fc user.f90")
        .fails(1, "whose object must be linked too");
}

#[test]
fn a_rewritten_idiom_gets_a_warning_and_hides_no_other_error() {
    let old = "      DIMENSION A(2)\n      IF (K .EQ. 1) A(3) =\n     & 1\n";
    let (good, bad) = (
        format!("{old}      END\n"),
        format!("{old}      K = 'X'\n      END\n"),
    );
    let folder = Folder::with(&[("good.f", &good), ("bad.f", &bad)]);
    (folder.rove("fc -c good.f")).fails(
        0,
        "good.f:2: warning: a subscript of 'a' is beyond its bounds",
    );
    folder.rove("fc -c bad.f").fails(1, "bad.f:4:");
}

#[test]
fn the_wrappers_answer_as_those_of_an_mpi_library_do() {
    let folder = Folder::with(&[]);
    assert!(run_all(&folder, &["mpif77 -show -c a.f"]).ends_with(" fc -c a.f\n"));
    assert_eq!(run_all(&folder, &["mpifort --showme:link"]), "\n");
    assert!(run_all(&folder, &["rove-fc --version"]).contains("flang version 22"));
    assert!(run_all(&folder, &["rove-fc -dumpmachine"]).starts_with("wasm64"));
}
