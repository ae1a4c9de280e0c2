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

#[test]
fn without_a_profiler_a_program_links_in_one_run() {
    let folder = Folder::with(&[("program.c", PROGRAM)]);
    let linked = folder.rove("cc -v program.c -o a.wasm");
    assert_eq!(linked.stderr.matches("wasm-ld ").count(), 1, "{linked:?}");
    assert_eq!(folder.rove("run a.wasm").succeeds(), "");
}

#[test]
fn a_profiler_in_c_sees_the_calls_of_each_fortran_binding() {
    for binding in ["include 'mpif.h'", "use mpi", "use mpi_f08"] {
        let source = format!(
            "{binding}
            integer(MPI_ADDRESS_KIND) :: address
            call MPI_Init(ierror)
            call MPI_Send(7, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, ierror)
            call MPI_Recv(n, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE, ierror)
            call MPI_Get_address(n, address, ierror)
            call PMPI_Barrier(MPI_COMM_WORLD, ierror)
            call MPI_Pcontrol(2)
            call MPI_Finalize(ierror)
            end"
        );
        let folder = with_profiler(("program.f90", &source));
        let words = "fc program.f90 -L. -lprofiler -o a.wasm";
        folder.rove(words).succeeds();
        assert_eq!(folder.rove("run a.wasm").succeeds(), COUNTS, "{binding}");
    }
}

#[test]
fn a_profiler_in_fortran_replaces_the_standards_specific_names() {
    let profiler = "subroutine MPI_Barrier(comm, ierror)
            integer :: comm
            print '(a)', 'old'
            call PMPI_Barrier(comm, ierror)
        end
        subroutine MPI_Barrier_f08(comm, ierror)
            use mpi_f08, unused => MPI_Barrier_f08
            type(MPI_Comm), intent(in) :: comm
            integer, optional, intent(out) :: ierror
            print '(a)', 'new'
            call PMPI_Barrier(comm, ierror)
        end";
    let program = "subroutine old
            use mpi
            call MPI_Barrier(MPI_COMM_WORLD, ierror)
        end
        use mpi_f08
        call MPI_Init()
        call old
        call MPI_Barrier(MPI_COMM_WORLD)
        call MPI_Finalize()
        end";
    let folder = Folder::with(&[("profiler.f90", profiler), ("program.f90", program)]);
    folder.rove("fc -c profiler.f90").succeeds();
    finish(&mut folder.on_path("ar rc libprofiler.a profiler.o")).succeeds();
    let words = "fc program.f90 libprofiler.a -o a.wasm";
    folder.rove(words).succeeds();
    assert_eq!(folder.rove("run a.wasm").succeeds(), "old\nnew\n");
}
