//! Calls whose types differ from the definition's, and common symbols, work as they do natively.

use rove_test_cli::toolchain::Folder;
use rove_test_support::finish;

/// Runs each command, with `CC` for the compiler, natively and with Rove. Both must print the same.
#[track_caller]
fn assert_as_native(files: &[(&str, &str)], commands: &[&str], expected: &str) {
    for compiler in ["gcc -std=gnu17 -w", "rove-cc -w"] {
        let folder = Folder::with(files);
        for command in commands {
            finish(&mut folder.on_path(&command.replace("CC", compiler))).succeeds();
        }
        let run = finish(folder.command("./a.out", "").env("LD_LIBRARY_PATH", "."));
        assert_eq!(run.succeeds(), expected, "with {compiler}");
    }
}

const CALLEES: &str = r#"
int stored;
long long wide(int *into) { *into = 1; return (1LL << 32) + 2; }
double store(int value) { stored = value; return deeper(value, 0, 0); }
void nothing(int value) { stored += value; }
int first(int a, int b, int unused) { return a + b; }
int mixed(double x, long n, double y, int m) { return x * n + y * m; }
int both(int a, int b) { return a ? a : b; }
"#;

const CALLS: &str = r#"
#include <stdio.h>
extern int stored;
static int own(a, b) long a; char *b; { return b ? 0 : a; }
int (*pointer)(int, int, int);
int main(void) {
  int x, low = wide(&x);
  store(3);
  nothing(4);
  printf("%d %d %d ", x, low, stored);
  printf("%d %d %d ", first(5, 6), mixed(2L, 3, 10.0, 100.0, 9), own(7, 0));
  printf("%d %d %d ", both(0, 8), both(9), time(0) > 1600000000);
  pointer = (int (*)(int, int, int))first;
  printf("%d %d", pointer(1, 2, 3), open("made", 0101, 0600) > 2 && !access("made", 6));
}
"#;

#[test]
fn harmlessly_wrong_calls_work_in_objects_and_archives() {
    let files = [
        ("calls.c", CALLS),
        ("callees.c", CALLEES),
        ("deeper.c", "int deeper(int value) { return value; }"),
        (
            "unused.c",
            "int unused(void) { return store(1.5) + absent(); }",
        ),
    ];
    for commands in [
        &["CC calls.c callees.c deeper.c"][..],
        &[
            "CC -O2 -g -c calls.c callees.c deeper.c unused.c",
            "ar rcT libthin.a calls.o",
            "ar rc libold.a unused.o callees.o deeper.o",
            "CC -L. -lthin -lold",
        ],
    ] {
        assert_as_native(&files, commands, "1 2 7 11 320 7 8 9 1 3 1");
    }
}

#[test]
fn a_small_struct_as_the_result_can_be_ignored_but_not_mistaken() {
    let callee = "struct pair { long a, b; };\n\
                  struct pair step(int *n, int by) { *n += by; return (struct pair){8, 9}; }";
    let main = "int printf(const char *, ...);\nint main(void) { int n = 1; step(&n, 2); printf(\"%d\", n); }";
    assert_as_native(
        &[("main.c", main), ("step.c", callee)],
        &["CC -O1 main.c step.c"],
        "3",
    );

    let main = "int main(void) { int n = 1; return step(&n, 2); }";
    let folder = Folder::with(&[("main.c", main), ("step.c", callee)]);
    (folder.rove("cc -w main.c step.c")).fails(1, "`step` is called with other");
}

const VARIADIC_CALLEES: &str = r#"
#include <stdarg.h>
#include <stdio.h>
int show(const char *format, ...) {
  va_list list;
  va_start(list, format);
  return vprintf(format, list);
}
int other_name(const char *, ...) __attribute__((alias("show")));
int show_after(int number, const char *format, ...) {
  va_list list;
  va_start(list, format);
  return printf("%d:", number) + vprintf(format, list);
}
double fixed(const char *text, long whole, double part, int last) { return text[0] + whole + part + last; }
int (*there)(const char *, ...) = show;
"#;

#[test]
fn variadic_functions_work_without_their_prototypes() {
    let calls = r#"
void printf(const char *, ...);
int show_after(int, ...), other_name(const char *, long);
double fixed(const char *, ...);
static int own(int, ...);
int main(void) {
  show("%s ", "one");
  other_name("%ld ", 2);
  show_after(3, "%d,%g ", 4, 5.5);
  printf("%g ", fixed("0", 1L, 0.5, 2));
  int ends[2], waiting = 0;
  pipe(ends);
  write(ends[1], "abc", 3);
  ioctl(ends[0], 0x541B /* FIONREAD */, &waiting);
  short lock[16] = {1};
  fcntl(open("made", 0102, 0600), 5 /* F_GETLK */, lock);
  printf("%d %d %d ", waiting, lock[0], ((int (*)(int, int, int))own)(2, 30, 40));
  more();
}
static int own(int count, ...) {
  __builtin_va_list list;
  __builtin_va_start(list, count);
  return __builtin_va_arg(list, int) + __builtin_va_arg(list, int);
}
"#;
    let more = "void more(void) { show(\"%d %g %s %d\", 6, 7.5, \"eight\", -9); show(\".\"); }";
    let files = [
        ("calls.c", calls),
        ("more.c", more),
        ("callees.c", VARIADIC_CALLEES),
    ];
    for level in ["-O0", "-O2"] {
        let command = format!("CC {level} calls.c more.c callees.c");
        assert_as_native(
            &files,
            &[&command],
            "one 2 3:4,5.5 51.5 3 2 70 6 7.5 eight -9.",
        );
    }
}

#[test]
fn a_pointer_to_a_variadic_function_works_with_its_own_type() {
    let main = r#"
#include <stdio.h>
int show(const char *, ...), absent(const char *, ...) __attribute__((weak));
extern int (*there)(const char *, ...);
struct pair { long a, b; };
static struct pair swap(struct pair pair, ...) { return (struct pair){pair.b, pair.a}; }
int (*volatile table[])(const char *, ...) = {printf, show};
int main(void) {
  struct pair (*volatile swapper)(struct pair, ...) = swap;
  int (*volatile missing)(const char *, ...) = absent;
  table[0]("%d %g ", 1, 2.5);
  table[1]("%ld %d %d ", swapper((struct pair){3, 4}, 0).a, there == show, !missing);
  ((int (*)(const char *))table[0])("end");
}
"#;
    let files = [("main.c", main), ("callees.c", VARIADIC_CALLEES)];
    assert_as_native(&files, &["CC -O2 main.c callees.c"], "1 2.5 4 1 1 end");
}

#[test]
fn a_pointer_that_is_wrong_about_variable_arguments_traps_or_is_refused() {
    let calls = [
        "int (*volatile p)(const char *, char *) = (void *)printf; p(\"%s\", \"text\");",
        "int (*volatile p)(const char *, ...) = (void *)fputs; p(\"text\", stdout);",
    ];
    for call in calls {
        let source = format!("#include <stdio.h>\nint main(void) {{ {call} }}");
        let folder = Folder::with(&[("main.c", &source)]);
        folder.rove("cc main.c").succeeds();
        folder.rove("run a.out").fails(134, "pointer");
    }
    let source = "int show(), (*p)() = show;\nint main(void) { return p(\"%s\", \"text\"); }";
    let folder = Folder::with(&[("main.c", source), ("callees.c", VARIADIC_CALLEES)]);
    (folder.rove("cc -w main.c callees.c")).fails(1, "the address of `show` is taken");
}

#[test]
fn a_trap_below_an_adapted_call_has_its_lines() {
    let folder = Folder::with(&[
        ("main.c", "int main(void) {\n\n  fail(1);\n}"),
        (
            "fail.c",
            "long fail(long a, long b) {\n  __builtin_trap();\n}",
        ),
    ]);
    folder.rove("cc -g -w main.c fail.c").succeeds();
    let run = folder.rove("run a.out");
    assert!(run.stderr.contains("main.c:3"), "{run:?}");
    run.fails(134, "fail.c:2");
}

#[test]
fn a_probe_links_with_a_warning_and_traps_if_it_is_run() {
    let folder = Folder::with(&[(
        "any.c",
        "char drand48();\nint main(void) { return drand48(); }",
    )]);
    let build = folder.rove("cc any.c");
    assert!(
        build
            .stderr
            .contains("warning: `drand48` is called with other"),
        "{build:?}"
    );
    build.succeeds();
    folder.rove("run a.out").fails(134, "drand48");
}

#[test]
fn the_largest_common_symbol_wins_and_a_value_wins_over_all() {
    let files = [
        (
            "main.c",
            r#"#include <stdio.h>
            char block[1], after[64]; int counter, valued; extern int only_there; void fill(void);
            int main(void) {
              fill();
              printf("%d %d %d %d %d", after[9], counter, valued, only_there, (int)((long)block % 256));
            }"#,
        ),
        (
            "fill.c",
            "char block[4096] __attribute__((aligned(256))); int counter;\n\
             void fill(void) { counter++; for (int i = 0; i < 4096; i++) block[i] = 1; }",
        ),
        ("value.c", "int valued = 42;"),
        ("alone.c", "int only_there;"),
        (
            "unused.c",
            "int counter; int absent(); int unused(void) { return absent(); }",
        ),
    ];
    let commands = [
        "CC -fcommon -MD -O1 -g -c main.c fill.c value.c alone.c unused.c",
        "ar rc libold.a unused.o fill.o value.o alone.o",
        "CC -s main.o libold.a",
        "grep stdio.h main.d",
    ];
    assert_as_native(&files, &commands, "0 1 42 0 0");
}

#[test]
fn a_shared_library_has_its_constructors_and_its_own_libraries() {
    let files = [
        ("inner.c", "int inner(void) { return 40; }"),
        (
            "outer.c",
            "int inner(void), starts;\nint outer(void) { return inner() + starts; }",
        ),
        (
            "start.c",
            "extern int starts;\n__attribute__((constructor)) static void start(void) { starts += 2; }",
        ),
        (
            "main.c",
            "#include <stdio.h>\nint outer(void);\nint main(void) { printf(\"%d\", outer()); }",
        ),
    ];
    let commands = [
        "CC -fPIC -c inner.c",
        "ar rc libinner.a inner.o",
        "CC -fPIC -shared -Wl,-soname,libouter.so outer.c start.c -L. -linner -o libouter.so",
        "CC main.c -L. -louter libouter.so",
    ];
    assert_as_native(&files, &commands, "42");
}

#[test]
fn a_c_program_can_use_a_shared_library_in_cxx() {
    let library =
        "#include <string>\nextern \"C\" int length(int n) { return std::to_string(n).size(); }";
    let main = "int length(int);\nint main(void) { return length(100); }";
    let folder = Folder::with(&[("text.cc", library), ("main.c", main)]);
    folder
        .rove("c++ -shared text.cc -o libtext.so.1")
        .succeeds();
    folder.rove("cc main.c libtext.so.1").succeeds();
    assert_eq!(folder.rove("run a.out").code, Some(3));
}
