//! The IR step lies between two runs of clang, and a user must not be able to tell.

use rove_test_cli::toolchain::Folder;

const SUM: &str = "int printf(const char *, ...), total;
static void add(int count, ...) {
  __builtin_va_list list;
  __builtin_va_start(list, count);
  while (count--) total += __builtin_va_arg(list, int);
}
int main(void) { add(3, 1L, 2, 3L); printf(\"%d %ld\", (long)total, 7); }";

#[test]
fn every_form_of_a_source_gets_the_guests_abi() {
    let folder = Folder::with(&[("sum.c", SUM), ("text.i", SUM), ("other.c", "long total;")]);
    for (flags, output) in [
        ("-E -o sum.i", "sum.i"),
        ("-S", "sum.s"),
        ("-S -emit-llvm", "sum.ll"),
        ("-c -emit-llvm -g -O2", "sum.bc"),
        ("-fsyntax-only", "text.i"),
    ] {
        folder
            .rove(&format!("cc -w -fcommon {flags} sum.c"))
            .succeeds();
        folder
            .rove(&format!("cc -w -fcommon {output} other.c"))
            .succeeds();
        assert_eq!(folder.rove("run a.out").succeeds(), "6 7", "{output}");
    }
}

#[test]
fn each_message_comes_once_and_a_failure_leaves_no_object() {
    let late = "__attribute__((warning(\"too slow\"))) void slow(void);\nvoid f(void) { int unused; slow(); }";
    let folder = Folder::with(&[("late.c", late)]);
    let build = folder.rove("cc -Wall -c late.c");
    for warning in ["unused variable 'unused'", "too slow [-W"] {
        assert_eq!(build.stderr.matches(warning).count(), 1, "{build:?}");
    }
    for (flag, error) in [
        ("-Werror=attribute-warning", "too slow [-W"),
        ("-Werror=unused-variable", "unused variable"),
        ("-fno-such-flag", "unknown argument"),
    ] {
        folder.rove("cc -w -c late.c").succeeds();
        let build = folder.rove(&format!("cc {flag} -c late.c"));
        assert_eq!(build.stderr.matches(error).count(), 1, "{build:?}");
        build.fails(1, error);
        assert!(!folder.path("late.o").exists());
    }
}

#[test]
fn dependencies_through_the_preprocessor_name_the_object() {
    let folder = Folder::with(&[("sum.c", SUM)]);
    folder
        .rove("cc -w -Wp,-MMD,deps -c sum.c -o one.o")
        .succeeds();
    assert_eq!(folder.read("deps"), "one.o: sum.c\n");
}

#[test]
fn sqrt_stays_one_instruction_unless_its_errno_can_be_read() {
    let source = "#include <errno.h>\n#include <math.h>\n#include <stdlib.h>
        static double root(double x) { return sqrt(x); }
        double f(const char *text, double x) {
          x = root(x);
        #ifndef OBSERVED
          errno = 0;
        #endif
          long n = strtol(text, 0, 10);
          return errno ? 0 : sqrt(x + n);
        }";
    let folder = Folder::with(&[("root.c", source)]);
    for (flags, is_called) in [
        ("", false),
        ("-DOBSERVED", true),
        ("-DOBSERVED -fno-math-errno", false),
    ] {
        let assembly = folder
            .rove(&format!("cc -O2 -S -o - {flags} root.c"))
            .succeeds();
        assert_eq!(
            assembly.contains("call\tsqrt"),
            is_called,
            "{flags}: {assembly}"
        );
    }
}
