//! A program's or a library's own `MPI_` functions replace Rove's, which stay reachable as `PMPI_`.

use rove_test_cli::toolchain::Folder;
use rove_test_support::finish;

/// Sendrecv and Finalize use the same functions inside the library, which the counts must not show.
const PROGRAM: &str = "#include <mpi.h>
int main(void) {
    int value = 7;
    MPI_Aint address;
    MPI_Init(0, 0);
    MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
    MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Sendrecv_replace(&value, 1, MPI_INT, 0, 0, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Get_address(&value, &address);
    MPI_Address(&value, &address);
    MPI_Pcontrol(2);
    return MPI_Finalize();
}";

const PROFILER: &str = r#"#include <mpi.h>
#include <stdio.h>
static int sends, addresses, barriers, level;
int MPI_Send(const void *buffer, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm) {
    return sends++, PMPI_Send(buffer, count, type, dest, tag, comm);
}
int MPI_Get_address(const void *place, MPI_Aint *address) { return addresses++, PMPI_Get_address(place, address); }
int MPI_Barrier(MPI_Comm comm) { return barriers++, PMPI_Barrier(comm); }
int MPI_Pcontrol(int given, ...) { return level = given, MPI_SUCCESS; }
int MPI_Finalize(void) {
    int error = PMPI_Finalize();
    printf("%d sends, %d addresses, %d barriers, level %d\n", sends, addresses, barriers, level);
    return error;
}"#;

const COUNTS: &str = "1 sends, 1 addresses, 0 barriers, level 2\n";

fn with_profiler(program: (&str, &str)) -> Folder {
    let folder = Folder::with(&[program, ("profiler.c", PROFILER)]);
    folder.rove("cc -c profiler.c").succeeds();
    finish(&mut folder.on_path("ar rc libprofiler.a profiler.o")).succeeds();
    folder
}

#[test]
fn a_profiler_sees_the_calls_of_the_program_and_no_others() {
    let folder = with_profiler(("program.c", PROGRAM));
    for inputs in [
        "program.c profiler.o",
        "program.c -L. -lprofiler -lmpi",
        "-lmpi libprofiler.a program.c",
    ] {
        folder.rove(&format!("cc {inputs} -o a.wasm")).succeeds();
        assert_eq!(folder.rove("run a.wasm").succeeds(), COUNTS, "{inputs}");
    }
}
