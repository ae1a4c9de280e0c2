//! What links, what is refused with a reason, and what the module looks like.

use std::fmt::Write;
use std::fs;

use rove_test_cli::toolchain::Folder;
use rove_test_support::finish;
use wasmparser::{Parser, Payload};

#[track_caller]
fn assert_refused(files: &[(&str, &str)], flags: &str, words: &str) {
    let folder = Folder::with(files);
    let names: Vec<_> = files.iter().map(|(name, _)| *name).collect();
    folder
        .rove(&format!("cc {} {flags} -o app.wasm", names.join(" ")))
        .fails(1, words);
    assert!(!folder.path("app.wasm").exists());
}

#[test]
fn what_a_guest_cannot_have_is_refused_with_the_reason() {
    for (header, call, words) in [
        (
            "mpi.h",
            "MPI_Comm_spawn(0, 0, 0, 0, 0, 0, 0, 0)",
            "`MPI_Comm_spawn` is not available: a job cannot start",
        ),
        ("stdio.h", "misspelled()", "undefined symbol: misspelled"),
    ] {
        let source = format!("#include <{header}>\nint main(void) {{ return {call}; }}\n");
        assert_refused(&[("main.c", &source)], "-ldl", words);
    }
    assert_refused(
        &[("main.c", "int main(void) {}")],
        "-lfftw3",
        "the host's libraries cannot be used",
    );
    assert_refused(
        &[("main.c", "int helper(void) { return 0; }")],
        "",
        "a program needs `int main",
    );
}

#[test]
fn a_call_with_the_wrong_signature_is_an_error_that_names_the_function() {
    let (caller, callee) = (
        "int main(void) { return scale(1); }\n",
        "double scale(double x) { return x; }\n",
    );
    assert_refused(
        &[("main.c", caller), ("scale.c", callee)],
        "",
        "`scale` is called with other",
    );
    let variadic =
        "double printf(const char *, ...);\nint main(void) { return printf(\"%d\", 1); }";
    assert_refused(&[("main.c", variadic)], "", "`printf` is called with other");
    let one_file = "int main(void) { return ((int (*)(int))scale)(1); }\n";
    assert_refused(
        &[("main.c", &[callee, one_file].concat())],
        "-s",
        "`scale` is called with other",
    );
}

#[test]
fn a_native_object_is_named_as_such() {
    let folder = Folder::with(&[("main.c", "int main(void) {}")]);
    finish(&mut folder.command("gcc", "-c main.c")).succeeds();
    folder
        .rove("cc main.o")
        .fails(1, "built for another machine");
}

#[test]
fn old_c_and_every_kind_of_main_run() {
    let folder = Folder::with(&[
        (
            "old.c",
            "main() { return twice(3); }\ntwice(x) { return 2 * x; }\n",
        ),
        (
            "three.c",
            "int main(int c, char **v, char **e) { while (*e && **e != 'Z') e++; return c + (*e)[2]; }",
        ),
        ("archived.c", "int main(int c, char **v) { return 10 + c; }"),
        ("void.c", "void main(void) {}"),
    ]);
    folder.rove("cc old.c -o old.wasm").succeeds();
    assert_eq!(folder.rove("run old.wasm").code, Some(6));
    folder.rove("cc three.c -o three.wasm").succeeds();
    assert_eq!(
        folder.rove("run three.wasm --env Z=A -- x").code,
        Some(2 + 65)
    );
    folder.rove("cc -c archived.c").succeeds();
    finish(&mut folder.command("ar", "rcs libmain.a archived.o")).succeeds();
    folder.rove("cc -L. -lmain -o archived.wasm").succeeds();
    assert_eq!(folder.rove("run archived.wasm").code, Some(11));
    folder.rove("cc void.c").succeeds();
    folder.rove("run a.out").succeeds();
}

#[test]
fn a_plain_program_needs_neither_runtime_nor_exceptions() {
    let folder = Folder::with(&[(
        "main.c",
        "#include <stdio.h>\nint main(void) { puts(\"hello\"); }",
    )]);
    folder.rove("cc -O2 -fopenmp main.c -o app.wasm").succeeds();
    let module = fs::read(folder.path("app.wasm")).unwrap();
    let mut payloads = Parser::new(0).parse_all(&module).map(Result::unwrap);
    assert!(!payloads.any(|payload| matches!(payload, Payload::TagSection(_))));
    let report = folder.rove("inspect --json app.wasm").succeeds();
    for part in ["openmp", "mpi"] {
        assert!(
            report.contains(&format!("\"uses_{part}\": false")),
            "{report}"
        );
    }
}

#[test]
fn long_double_conversions_need_no_flag() {
    let source = r#"#include <stdio.h>
        #include <stdlib.h>
        int main(void) { printf("%-*.2Lf", 1, strtold("1.5", 0)); }"#;
    let folder = Folder::with(&[("main.c", source)]);
    folder.rove("cc main.c").succeeds();
    assert_eq!(folder.rove("run a.out").succeeds(), "1.50");
}

/// A region for each of `widths` that captures that many variables, and a check of each variable.
fn wide_program(widths: &[usize]) -> String {
    let mut source = String::from("int main(void) {\n");
    for &width in widths {
        let each = |text: &str| {
            (0..width)
                .map(|i| text.replace('#', &i.to_string()))
                .collect::<String>()
        };
        let (declare, add, check) = (
            each("int v# = #;"),
            each("v# += 1000;"),
            each("if (v# != 3000 + #) return 1;"),
        );
        writeln!(
            source,
            "{{ {declare}\n#pragma omp parallel\n#pragma omp critical\n{{ {add} }}\n{check} }}"
        )
        .unwrap();
    }
    source + "}\n"
}

#[test]
fn a_region_can_capture_hundreds_of_variables() {
    let folder = Folder::with(&[("wide.c", &wide_program(&[0, 1, 32, 33, 300, 998]))]);
    folder.rove("cc -fopenmp wide.c -o wide.wasm").succeeds();
    folder.rove("run wide.wasm --threads 3").succeeds();
}

#[test]
fn a_region_beyond_webassemblys_limit_is_refused_with_the_cure() {
    assert_refused(
        &[("wide.c", &wide_program(&[999]))],
        "-fopenmp",
        "gather them in a struct",
    );
}
