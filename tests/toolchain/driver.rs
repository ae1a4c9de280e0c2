//! `rove cc` behaves as build systems expect of a compiler.

use std::fs::{self, File};

use rove_test_cli::toolchain::Folder;
use rove_test_support::{finish, rove};

const ANSWER: &str = "#include \"answer.h\"\nint answer(void) { return ANSWER; }\n";
const MAIN: &str = "int answer(void);\nint main(void) { return answer(); }\n";

fn project() -> Folder {
    Folder::with(&[
        ("answer.c", ANSWER),
        ("answer.h", "#define ANSWER 42\n"),
        ("main.c", MAIN),
    ])
}

#[track_caller]
fn assert_answers(folder: &Folder, module: &str) {
    let run = folder.rove(&format!("run {module}"));
    assert_eq!(run.code, Some(42), "{run:?}");
}

#[test]
fn questions_need_no_libraries() {
    let folder = Folder::with(&[]);
    let ask = |words| {
        finish(
            folder
                .command(rove(), words)
                .env("ROVE_CACHE", folder.path("cache")),
        )
    };
    assert!(ask("cc --version").succeeds().contains("clang version"));
    assert!(ask("c++ --help").succeeds().contains("-fopenmp"));
    assert_eq!(
        ask("cc -dumpmachine").succeeds(),
        "wasm64-unknown-unknown\n"
    );
    assert!(ask("cc -Wl,--version").succeeds().contains("LLD"));
    ask("cc").fails(1, "no input files");
    ask("cc absent.c").fails(1, "absent.c: no such file");
    assert!(!folder.path("cache").exists());
}

#[test]
fn it_stops_at_any_stage() {
    let folder = project();
    assert!(
        folder
            .rove("cc -E answer.c")
            .succeeds()
            .contains("return 42;")
    );
    assert_eq!(
        folder.rove("cc -MM answer.c main.c").succeeds(),
        "answer.o: answer.c answer.h\nmain.o: main.c\n"
    );
    assert_eq!(folder.rove("cc -fsyntax-only answer.c").succeeds(), "");
    folder.rove("cc -c answer.c -o /dev/null").succeeds();
    assert!(!folder.path("answer.o").exists());

    folder.rove("cc -O2 -S answer.c").succeeds();
    assert!(folder.read("answer.s").contains("i32.const\t42"));
    folder.rove("cc -Werror -c answer.s main.c").succeeds();
    folder.rove("cc main.o answer.o").succeeds();
    assert_answers(&folder, "a.out");
}

#[test]
fn dependency_files_name_the_users_targets() {
    let folder = project();
    folder.rove("cc -MMD -c answer.c -o one.o").succeeds();
    assert_eq!(folder.read("one.d"), "one.o: answer.c answer.h\n");
    folder
        .rove("cc -MMD -MF deps -MT goal -c answer.c")
        .succeeds();
    assert_eq!(folder.read("deps"), "goal: answer.c answer.h\n");
    folder
        .rove("cc -MMD main.c answer.o -o app.wasm")
        .succeeds();
    assert_eq!(folder.read("app.d"), "app.wasm: main.c\n");
}

#[test]
fn sources_come_from_stdin_response_files_and_any_name() {
    let folder = project();
    fs::rename(folder.path("answer.c"), folder.path("the answer.txt")).unwrap();
    fs::write(folder.path("outer"), "-oapp.wasm\n@inner").unwrap();
    fs::write(folder.path("inner"), "-x c 'the answer.txt' -xnone").unwrap();
    let stdin = File::open(folder.path("main.c")).unwrap();
    finish(folder.command(rove(), "cc -xc - @outer").stdin(stdin)).succeeds();
    assert_answers(&folder, "app.wasm");
}

#[test]
fn a_source_can_be_a_pipe_with_a_name() {
    let folder = project();
    let script = "cat main.c | \"$0\" cc -xc /dev/stdin answer.c";
    finish(folder.command("sh", "-c").arg(script).arg(rove())).succeeds();
    assert_answers(&folder, "a.out");
}

#[test]
fn libraries_are_found_on_library_path_past_the_hosts() {
    let folder = project();
    for (compiler, prefix) in [("gcc", "native"), ("rove-cc", "guest")] {
        fs::create_dir(folder.path(prefix)).unwrap();
        finish(&mut folder.on_path(&format!("{compiler} -c answer.c"))).succeeds();
        finish(&mut folder.on_path(&format!("ar rc {prefix}/libanswer.a answer.o"))).succeeds();
    }
    let mut link = folder.command(rove(), "cc main.c -lanswer");
    finish(link.env("LIBRARY_PATH", "absent:native:guest")).succeeds();
    assert_answers(&folder, "a.out");
}

#[test]
fn flags_for_native_builds_are_accepted_in_silence() {
    let folder = project();
    let flags = "-Werror -O5 -Ofast -march=native -mtune=generic -mcmodel=medium -m64 -mavx2 -mfma -flto -fPIC \
        -ftree-vectorize -ftree-vectorizer-verbose=2 -funroll-loops --param l1-cache-size=32 -fopenmp=libgomp \
        -fschedule-insns -Wno-maybe-uninitialized -foffload=disable -pipe -g -I/usr/include -static -rdynamic -pthread -lm -lrt -lgomp -lpthread -l dl -L/usr/lib \
        -Wl,-rpath,/opt/lib -Wl,-rpath -Wl,/opt -Wl,--as-needed,-z,relro -Wl,--start-group -Wl,--end-group";
    for step in ["-c answer.c", "main.c answer.o -o app.wasm"] {
        let build = folder.rove(&format!("cc {step} {flags}"));
        assert_eq!((build.code, build.stderr.as_str()), (Some(0), ""));
    }
    assert_answers(&folder, "app.wasm");
}

#[test]
fn mistakes_are_named_and_lose_nothing() {
    let folder = project();
    fs::write(folder.path("loop"), "@loop").unwrap();
    for (words, message) in [
        ("-r answer.c", "build a static library"),
        ("-m32 answer.c", "64-bit pointers"),
        (
            "-shared answer.c -lfftw3",
            "the host's libraries cannot be used",
        ),
        ("-mrelaxed-simd answer.c", "different results"),
        ("--target=x86_64-linux-gnu answer.c", "always built for"),
        ("-fno-such-flag -c answer.c", "-fno-such-flag"),
        (
            "-fsanitize=undefined,address answer.c",
            "no sanitizer runtime",
        ),
        ("solver.cu", "CUDA is not supported"),
        ("answer.c -o", "-o needs a value"),
        ("-c answer.c main.c -o both.o", "several sources"),
        ("main.c answer.c -o ./answer.c", "would overwrite the input"),
        ("-c answer.c -o answer.c", "would overwrite the input"),
        ("@loop", "includes itself"),
        ("@absent", "cannot read the response file absent"),
    ] {
        folder.rove(&format!("cc {words}")).fails(1, message);
    }
    assert_eq!(folder.read("answer.c"), ANSWER);
}

#[test]
fn flags_for_the_hosts_mpi_do_no_harm() {
    let source = "#include <mpi.h>\nint main(void) { MPI_Init(0, 0); MPI_Barrier(MPI_COMM_WORLD); return 42; }";
    let folder = Folder::with(&[("main.c", source)]);
    let flags = finish(&mut folder.command("mpicc.openmpi", "--showme main.c")).succeeds();
    let (_compiler, flags) = flags.split_once(' ').unwrap();
    assert!(flags.contains("-I/"), "{flags}");
    folder.rove(&format!("cc {flags}")).succeeds();
    assert_answers(&folder, "a.out");
}

#[test]
fn clangs_cycle_counter_counts() {
    let source = "int main(void) { unsigned long start = __builtin_readcyclecounter();\n\
                  for (volatile int i = 0; i < 1000000; i++);\n\
                  return __builtin_readcyclecounter() > start ? 42 : 1; }";
    let folder = Folder::with(&[("main.c", source)]);
    folder.rove("cc -Wall -pedantic -Werror main.c").succeeds();
    assert_answers(&folder, "a.out");
}
