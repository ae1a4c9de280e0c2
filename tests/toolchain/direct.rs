//! `./app`, and the commands of `rove setup --bin`.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use rove_test_cli::toolchain::Folder;
use rove_test_support::{finish, rove};

const ECHO: &str = r#"
#include <stdio.h>
#include <stdlib.h>
extern char **environ;
int main(int argc, char **argv) {
  char line[80] = "";
  for (int i = 0; i < argc; i++) printf("[%s]", argv[i]);
  for (char **variable = environ; *variable; variable++) printf(" %s", *variable);
  FILE *notes = fopen("notes", "r+");
  if (notes) fprintf(notes, "read %s", fgets(line, sizeof line, stdin));
  return notes ? 7 : 8;
}
"#;

const TEAM: &str = r#"
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  int rank, ranks;
  MPI_Init(0, 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (rank == ranks - 1) printf("%d x %d %s %s", ranks, omp_get_max_threads(), getenv("WORD"), argv[argc - 1]);
  return MPI_Finalize();
}
"#;

fn with_app(source: &str) -> Folder {
    let folder = Folder::with(&[("app.c", source), ("notes", "")]);
    finish(&mut folder.on_path("mpicc -g -fopenmp app.c -o app")).succeeds();
    folder
}

#[test]
fn a_program_has_its_callers_arguments_variables_and_files() {
    let folder = with_app(ECHO);
    let mut command = folder.command("./app", "-- --help -np");
    command.args(["", "a b"]).env_clear().env("a.b", "c d");
    command.env("ROVE_CACHE", "cache");
    let run = finish(command.stdin(File::open(folder.path("app.c")).unwrap()));
    assert_eq!((run.code, &*run.stderr), (Some(7), ""));
    assert_eq!(
        run.stdout,
        "[./app][--][--help][-np][][a b] ROVE_CACHE=cache a.b=c d"
    );
    assert_eq!(folder.read("notes"), "read \n");
    let left = fs::read_dir(folder.path("")).unwrap();
    assert_eq!(left.count(), ["app", "app.c", "cache", "notes"].len());
}

#[test]
fn rove_run_sandboxes_the_same_file_and_takes_it_for_its_module() {
    let folder = with_app(ECHO);
    assert_eq!(folder.rove("run app").code, Some(8));
    folder.rove("cc -g -fopenmp app.c -o app.wasm").succeeds();
    assert_eq!(
        folder.rove("inspect app").succeeds(),
        folder.rove("inspect app.wasm").succeeds()
    );
    assert!(
        fs::read(folder.path("app.wasm"))
            .unwrap()
            .starts_with(b"\0asm")
    );
}

#[test]
fn a_signal_or_a_trap_ends_the_process_as_it_would_a_native_one() {
    let folder = with_app(
        "#include <stdio.h>\nint main(int argc, char **argv) {\n\
         if (argc > 1) __builtin_trap();\nputs(\"ready\"); fflush(stdout); getchar(); }",
    );
    let mut command = folder.command("./app", "");
    let mut child = (command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()).unwrap();
    let (_stdin, stdout) = (child.stdin.take(), child.stdout.take().unwrap());
    assert_eq!(
        BufReader::new(stdout).lines().next().unwrap().unwrap(),
        "ready"
    );
    finish(&mut folder.command("kill", &child.id().to_string())).succeeds();
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));

    let trapped = folder.command("./app", "trap").output().unwrap();
    assert_eq!(trapped.status.signal(), Some(libc::SIGABRT));
    assert!(String::from_utf8_lossy(&trapped.stderr).contains("main"));
}

#[test]
fn it_survives_being_installed_and_stripped() {
    let folder = with_app(ECHO);
    finish(&mut folder.on_path("install -s app installed")).succeeds();
    let size = |name| folder.path(name).metadata().unwrap().len();
    assert!(size("installed") < size("app"));
    let run = finish(&mut folder.command("./installed", ""));
    assert_eq!(run.code, Some(7), "{run:?}");

    fs::write(folder.path("native.c"), "int main(void) {}").unwrap();
    finish(&mut folder.command("gcc", "-g native.c -o native")).succeeds();
    let before = size("native");
    finish(&mut folder.on_path("strip native")).succeeds();
    assert!(size("native") < before);
}

#[test]
fn rove_may_be_in_a_folder_with_any_name() {
    let folder = Folder::with(&[("app.c", ECHO)]);
    let moved = folder.path("it's $here");
    // Not `fs::copy`: a child of another test could inherit the open file, which then cannot be run.
    finish(folder.command("cp", "").arg(rove()).arg(&moved)).succeeds();
    finish(&mut folder.command(moved, "cc app.c")).succeeds();
    let run = finish(folder.command("./a.out", "").arg("a b"));
    assert!(run.stdout.starts_with("[./a.out][a b] "), "{run:?}");
    assert_eq!(folder.rove("run a.out").code, Some(8));
}

#[test]
fn mpirun_takes_the_usual_flags() {
    let folder = with_app(TEAM);
    fs::create_dir(folder.path("below")).unwrap();
    for (words, printed) in [
        ("./app x", "1 x 3 inherited x"),
        (
            "mpirun -np 3 --oversubscribe -x WORD app -n",
            "3 x 3 inherited -n",
        ),
        (
            "mpiexec -n 2 --mca btl self --bind-to none -x WORD=a=b ./app x",
            "2 x 3 a=b x",
        ),
        (
            "mpiexec -host localhost:2 -genv WORD set --threads=5 -wdir below ../app x",
            "1 x 5 set x",
        ),
    ] {
        let mut command = folder.on_path(words);
        let run = finish(command.env("OMP_NUM_THREADS", "3").env("WORD", "inherited"));
        assert_eq!(run.stderr, "");
        assert_eq!(run.succeeds().trim_end(), printed);
    }
    let narrow =
        wat::parse_str(r#"(module (memory (export "memory") 1) (func (export "_start")))"#);
    fs::write(folder.path("narrow.wasm"), narrow.unwrap()).unwrap();
    for (words, code, message) in [
        ("mpirun -n", 2, "-n needs a value"),
        ("mpirun -n two app", 2, "\"two\" is no value"),
        ("mpirun -n 0 app", 2, "must be a number from 1"),
        ("mpirun --sideways app", 2, "no flag --sideways"),
        ("mpirun --hostfile hosts app", 2, "rove submit"),
        ("mpirun -n 1 app : -n 1 app", 2, "one program"),
        (
            "mpirun narrow.wasm",
            125,
            "32-bit module cannot be run directly: use `rove run`",
        ),
        ("mpirun -n 2 true", 125, "native"),
        ("mpif90 solver.f90", 1, "solver.f90: no such file"),
    ] {
        finish(&mut folder.on_path(words)).fails(code, message);
    }
}

#[test]
fn mpicc_shows_a_command_that_works() {
    let folder = Folder::with(&[("app.c", TEAM)]);
    let ask = |words| finish(&mut folder.on_path(words)).succeeds();
    assert_eq!(ask("mpicxx --showme:link"), "\n");
    let command = ask("mpicc -show -fopenmp app.c -DQUOTE=\"'\"");
    assert!(!folder.path("a.out").exists());
    finish(folder.command("sh", "-c").arg(command)).succeeds();
    assert!(ask("./a.out").starts_with("1 x "));
}
