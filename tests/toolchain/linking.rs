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
            "unistd.h",
            "fork()",
            "`fork` is not available: a job is one process",
        ),
        ("sys/wait.h", "wait(0)", "`wait` is not available"),
        (
            "sys/socket.h",
            "socket(AF_INET, SOCK_STREAM, 0)",
            "`socket` is not available: a job has no network",
        ),
        ("netdb.h", "!gethostbyname(\"localhost\")", "no network"),
        (
            "dlfcn.h",
            "!dlopen(\"plugin.so\", RTLD_NOW)",
            "link them statically",
        ),
        ("unistd.h", "alarm(1)", "nothing sends signals"),
        ("threads.h", "thrd_create(0, 0, 0)", "use pthread_create"),
        ("stdio.h", "misspelled()", "undefined symbol: misspelled"),
    ] {
        let source = format!("#include <{header}>\nint main(void) {{ return {call}; }}\n");
        assert_refused(&[("main.c", &source)], "-ldl", words);
    }
    assert_refused(
        &[("main.c", "int main(void) {}")],
        "-lblas",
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
    folder
        .rove("cc void.c")
        .fails(1, "a program needs `int main");
}

#[test]
fn a_plain_program_needs_only_wasi() {
    let folder = Folder::with(&[(
        "main.c",
        "#include <stdio.h>\nint main(void) { puts(\"hello\"); }",
    )]);
    folder.rove("cc -O2 -fopenmp main.c -o app.wasm").succeeds();
    let (mut imports, mut exports) = (Vec::new(), Vec::new());
    let module = fs::read(folder.path("app.wasm")).unwrap();
    for payload in Parser::new(0).parse_all(&module) {
        match payload.unwrap() {
            Payload::ImportSection(section) => {
                imports.extend(section.into_imports().map(Result::unwrap))
            }
            Payload::ExportSection(section) => {
                exports.extend(section.into_iter().map(|e| e.unwrap().name))
            }
            Payload::TagSection(_) => panic!("it uses exceptions"),
            _ => {}
        }
    }
    imports.retain(|import| import.module != "wasi_snapshot_preview1");
    assert_eq!(
        imports
            .iter()
            .map(|i| (i.module, i.name))
            .collect::<Vec<_>>(),
        [("env", "memory")]
    );
    exports.sort();
    assert_eq!(exports, ["__stack_high", "__stack_low", "_start", "memory"]);
}

#[test]
fn long_double_conversions_are_linked_where_they_are_used() {
    let program = |body: &str| {
        format!("#include <stdio.h>\n#include <stdlib.h>\nint main(void) {{ {body}; }}")
    };
    let folder = Folder::with(&[
        ("plain.c", &program(r#"printf("%.2f", 1.5)"#)),
        ("print.c", &program(r#"printf("%-*.2Lf", 1, 1.5L)"#)),
        (
            "parse.c",
            &program(r#"printf("%.2f", (double)strtold("1.5", 0))"#),
        ),
    ]);
    for name in ["plain", "print", "parse"] {
        folder
            .rove(&format!("cc {name}.c -o {name}.wasm"))
            .succeeds();
        assert_eq!(folder.rove(&format!("run {name}.wasm")).succeeds(), "1.50");
        let module = fs::read(folder.path(&format!("{name}.wasm"))).unwrap();
        let multiplies_in_software = module.windows(8).any(|bytes| bytes == b"__multf3");
        assert_eq!(multiplies_in_software, name != "plain");
    }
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

#[test]
fn time_works_undeclared_unless_it_would_overrun_its_argument() {
    let seeded = "int main(void) { return !(time(0) > 1600000000 && clock() < 1e12); }";
    let short = "int main(void) { long now; time(&now); }";
    let folder = Folder::with(&[("seeded.c", seeded), ("short.c", short)]);
    folder.rove("cc seeded.c -o seeded.wasm").succeeds();
    folder.rove("run seeded.wasm").succeeds();
    folder.rove("cc short.c").fails(1, "include its header");
}
