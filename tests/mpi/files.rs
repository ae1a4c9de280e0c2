//! MPI-IO under `mpirun`, where the files are the caller's own.

use rove_test_cli::toolchain::Folder;
use rove_test_support::{finish, repository};

const GREETINGS: &str = r#"
#include <mpi.h>
int main(int argc, char **argv) {
  MPI_File file;
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  MPI_File_open(MPI_COMM_WORLD, argv[1], MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  MPI_File_write_at_all(file, 2 * rank, &"abc"[rank], 1, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  return MPI_Finalize();
}
"#;

#[test]
fn a_collective_write_changes_only_its_own_bytes_of_the_callers_file() {
    let folder = Folder::with(&[("app.c", GREETINGS), ("notes", "0123456")]);
    finish(&mut folder.on_path("mpicc app.c -o app")).succeeds();
    finish(
        folder
            .on_path("mpirun -n 3 ./app")
            .arg(folder.path("notes")),
    )
    .succeeds();
    assert_eq!(folder.read("notes"), "a1b3c56");

    let words = "MPI_File_open failed: MPI_ERR_NO_SUCH_FILE: \
                 cannot open \"absent\": No such file or directory";
    finish(&mut folder.on_path("mpirun -n 3 ./app absent")).fails(47, words);
}

#[test]
fn the_guests_of_mpi_io_pass_on_the_kernels_files() {
    for (name, ranks) in [("files", 3), ("views", 4)] {
        let folder = Folder::with(&[]);
        let source = repository(&format!("tests/guests/mpi_io_{name}.c"));
        finish(folder.on_path("mpicc -O2 -o app").arg(source)).succeeds();
        finish(&mut folder.on_path(&format!("mpirun -n {ranks} ./app 2"))).succeeds();
    }
}
