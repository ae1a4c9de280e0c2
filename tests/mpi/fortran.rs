//! Building programs against the Fortran bindings. What the calls do is tested in `tests/guests`.

use rove_test_cli::toolchain::Folder;
use rove_test_support::finish;

use crate::building::declared_in;

#[rustfmt::skip]
const OF_MPI_1: [&str; 15] = [
    "Address", "Type_hvector", "Type_hindexed", "Type_struct", "Type_extent", "Type_lb", "Type_ub",
    "Keyval_create", "Keyval_free", "Attr_put", "Attr_get", "Attr_delete",
    "Errhandler_create", "Errhandler_set", "Errhandler_get",
];

#[test]
fn every_call_of_c_exists_under_each_of_its_fortran_names() {
    let mut names = declared_in("__rove_mpi_calls.h");
    names.retain(|name| !["2c", "c2f", "c2f08"].iter().any(|it| name.ends_with(it)));
    names.extend(["MPI_F_sync_reg", "PMPI_F_sync_reg"].map(String::from));
    assert!(names.len() > 700);

    let (mut uses, mut symbols, mut checks) = (String::new(), String::new(), String::new());
    for name in &names {
        let symbol = name.to_lowercase();
        symbols += &format!("void {symbol}_(void);\n");
        checks += &format!("assert(is_there({symbol}_));\n");
        if !OF_MPI_1.contains(&name.split_once('_').unwrap().1) {
            uses += &format!("{name}, &\n");
            for ending in ["f08", "f08ts", "fts"] {
                symbols += &format!("__attribute__((weak)) void {symbol}_{ending}_(void);\n");
            }
            checks += &format!(
                "assert(is_there({symbol}_f08_) || (is_there({symbol}_f08ts_) && is_there({symbol}_fts_)));\n"
            );
        }
    }
    let unit =
        |module| format!("subroutine of_{module}\nuse {module}, only: {uses}MPI_Sizeof\nend\n");
    let fortran = unit("mpi") + &unit("mpi_f08") + "call check\nend\n";
    let c = format!(
        "#include <assert.h>\n{symbols}\
         __attribute__((noinline)) static int is_there(void (*volatile f)(void)) {{ return !!f; }}\n\
         void check_(void) {{\n{checks}}}"
    );
    let folder = Folder::with(&[("names.f90", &fortran), ("symbols.c", &c)]);
    folder.rove("fc names.f90 symbols.c -o a.wasm").succeeds();
    folder.rove("run a.wasm").succeeds();
}

#[test]
fn c_and_fortran_share_handles_statuses_attributes_and_requests() {
    let folder = Folder::copy_of("tests/mpi/mixed");
    finish(&mut folder.on_path("mpifort -O2 -c main.f90")).succeeds();
    finish(&mut folder.on_path("mpicc helpers.c main.o -o a.wasm")).succeeds();
    folder.rove("run -n 2 a.wasm").succeeds();
}

#[test]
fn buffers_of_any_type_need_no_adapter() {
    let source = "include 'mpif.h'
        character(8) :: word = 'abcdefgh'
        integer(MPI_ADDRESS_KIND) :: size = 8, position = 0
        call MPI_Init(ierror)
        call MPI_Bcast(word, 8, MPI_CHARACTER, 0, MPI_COMM_WORLD, ierror)
        call MPI_Bcast(number, 1, MPI_INTEGER, 0, MPI_COMM_WORLD, ierror)
        call MPI_Pack_external('external32', 'xyz', 3, MPI_CHARACTER, word, size, position, ierror)
        print '(a)', word
        call MPI_Finalize(ierror)
        end";
    let folder = Folder::with(&[("any.f90", source)]);
    folder.rove("fc -w -c any.f90").succeeds();
    let linked = folder.rove("fc -v any.o -o a.wasm");
    assert_eq!(linked.stderr.matches("wasm-ld ").count(), 1, "{linked:?}");
    assert_eq!(folder.rove("run a.wasm").succeeds(), "xyzdefgh\n");
}

#[test]
fn the_module_takes_what_programs_pass_and_refuses_what_would_overwrite_memory() {
    let program = |statement: &str| {
        let source = format!(
            "module things
                type thing
                    integer :: number
                contains
                    procedure, nopass :: act
                end type
            contains
                subroutine act()
                end subroutine
            end module
            use mpi
            use things
            type(thing) :: object
            integer :: mpi_comm, mpi_status, requests(2, 2), statuses(MPI_STATUS_SIZE, 4)
            {statement}
            end"
        );
        Folder::with(&[("calls.f90", &source)]).rove("fc -c calls.f90")
    };
    let taken = "call MPI_Waitall(4, requests, statuses, ierror)
        call MPI_Wait(requests(1, 1), statuses(1, 2), ierror)
        call MPI_Isend(object, 4, MPI_BYTE, 0, 0, mpi_comm, requests(1, 1), ierror)
        call MPI_Gatherv(object, 4, MPI_BYTE, 'text', 4, 0, MPI_BYTE, root=0, comm=mpi_comm, ierror=ierror)";
    program(taken).succeeds();
    for (statement, argument) in [
        (
            "call MPI_Wait(requests(1, 1), mpi_status, ierror)",
            "status",
        ),
        ("call MPI_Get_address(object, number, ierror)", "INTEGER(8)"),
        ("call MPI_Barrier(mpi_comm)", "ierror"),
    ] {
        program(statement).fails(1, argument);
    }
}

#[test]
fn wider_default_kinds_leave_the_bindings_as_they_are() {
    for binding in ["include 'mpif.h'", "use mpi"] {
        let source = format!(
            "{binding}
            integer(MPI_INTEGER_KIND) :: size, ierror
            call MPI_Init(ierror)
            call MPI_Comm_size(MPI_COMM_WORLD, size, ierror)
            print '(i0, l2)', size, MPI_Wtick() > 0 .and. MPI_Wtick() < 1
            call MPI_Finalize(ierror)
            end"
        );
        let folder = Folder::with(&[("wide.f90", &source)]);
        let words = "fc -fdefault-integer-8 -fdefault-real-8 wide.f90 -o a.wasm";
        folder.rove(words).succeeds();
        assert_eq!(folder.rove("run a.wasm").succeeds(), "1 T\n");
    }
}

#[test]
fn what_was_written_before_an_abort_is_kept() {
    let source = "use mpi_f08
        call MPI_Init()
        open (10, file='log.txt')
        write (10, '(a)') 'logged'
        print '(a)', 'printed'
        call MPI_Abort(MPI_COMM_WORLD, 3)
        end";
    let folder = Folder::with(&[("abort.f90", source)]);
    folder.rove("fc abort.f90 -o abort").succeeds();
    let run = finish(&mut folder.command(folder.path("abort"), ""));
    run.fails(3, "MPI_Abort");
    assert_eq!(run.stdout, "printed\n");
    assert_eq!(folder.read("log.txt"), "logged\n");
}

#[test]
fn what_would_quietly_use_other_memory_ends_the_job_with_its_cause() {
    let source = "use mpi
        integer :: grid(2, 2)
        call MPI_Init(ierror)
        select case (command_argument_count())
        case (0)
            call MPI_Irecv(grid(1, :), 3, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, new, ierror)
        case (1)
            call MPI_Buffer_attach(grid(1, :), 8, ierror)
        case (2)
            call MPI_Type_contiguous(2**30, MPI_INTEGER, new, ierror)
            call MPI_Type_extent(new, length, ierror)
        end select
        end";
    let folder = Folder::with(&[("wrong.f90", source)]);
    folder.rove("fc wrong.f90 -o a.wasm").succeeds();
    for (arguments, class, words) in [
        ("", 2, "MPI_Irecv failed: MPI_ERR_COUNT: the items reach"),
        ("a", 1, "this call needs contiguous memory"),
        ("a b", 13, "use MPI_Type_get_extent"),
    ] {
        let run = folder.rove(&format!("run a.wasm -- {arguments}"));
        run.fails(class, words);
    }
}

#[test]
fn dynamic_processes_fail_to_link_by_name() {
    let source = "use mpi
        call MPI_Comm_spawn('x', MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, new, MPI_ERRCODES_IGNORE, ierror)
        end";
    let linked = Folder::with(&[("spawn.f90", source)]).rove("fc spawn.f90");
    linked.fails(1, "`mpi_comm_spawn_` is not available: a job cannot start");
}
