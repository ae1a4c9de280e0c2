// ranks: 3
/* Opening, deleting and resizing files, their hints, and their errors. */
#include "mpi_io_check.h"
#include <sys/stat.h>
#include <unistd.h>

enum { CREATE = MPI_MODE_CREATE | MPI_MODE_RDWR };

static int exists(const char *name) { return access(name, F_OK) == 0; }

static void says(int code, const char *words) {
    char text[MPI_MAX_ERROR_STRING];
    MPI_Error_string(code, text, &(int){0});
    CHECK(strstr(text, words));
}

static void delete(const char *name) {
    MPI_Barrier(WORLD);
    if (rank == size - 1)
        OK(MPI_File_delete(name, NO_INFO));
    MPI_Barrier(WORLD);
    CHECK(!exists(name));
}

static void failed_opens(void) {
    MPI_File file;
    int code = MPI_File_open(WORLD, "absent.dat", MPI_MODE_RDONLY, NO_INFO, &file);
    CHECK(code == MPI_ERR_NO_SUCH_FILE && file == MPI_FILE_NULL);
    says(code, "cannot open \"absent.dat\": No such file or directory");
    FAILS(MPI_File_open(WORLD, "no/folder", CREATE, NO_INFO, &file), NO_SUCH_FILE);
    FAILS(MPI_File_open(WORLD, ".", MPI_MODE_RDONLY, NO_INFO, &file), BAD_FILE);
    FAILS(MPI_File_delete("absent.dat", NO_INFO), NO_SUCH_FILE);
    FAILS(MPI_File_open(MPI_COMM_NULL, "a", CREATE, NO_INFO, &file), COMM);

    int modes[] = {0, MPI_MODE_RDONLY | MPI_MODE_RDWR, MPI_MODE_RDONLY | MPI_MODE_CREATE, CREATE | MPI_MODE_SEQUENTIAL};
    for (int index = 0; index < COUNT(modes); index++)
        FAILS(MPI_File_open(WORLD, "a", modes[index], NO_INFO, &file), AMODE);
    FAILS(MPI_File_open(WORLD, "a", rank == 1 ? 0 : CREATE, NO_INFO, &file), AMODE);
    FAILS(MPI_File_open(WORLD, "a", CREATE | (rank ? MPI_MODE_EXCL : 0), NO_INFO, &file), NOT_SAME);
    CHECK(!exists("a"));

    char name[1000] = {0};
    memset(name, 'n', sizeof name - 1);
    says(MPI_File_open(WORLD, name, CREATE, NO_INFO, &file), "nnn\": File name too long");
}

static void modes(void) {
    MPI_File file, other;
    MPI_Offset position;
    int value = rank, mode;
    OK(MPI_File_open(WORLD, "ufs:modes", MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_WRONLY, NO_INFO, &file));
    CHECK(exists("modes"));
    FAILS(MPI_File_open(WORLD, "modes", CREATE | MPI_MODE_EXCL, NO_INFO, &other), FILE_EXISTS);
    OK(MPI_File_write_at(file, 4 * rank, &value, 1, MPI_INT, IGNORE));
    FAILS(MPI_File_read(file, &value, 1, MPI_INT, IGNORE), ACCESS);
    OK(MPI_File_close(&file));
    CHECK(file == MPI_FILE_NULL);

    OK(MPI_File_open(WORLD, "modes", MPI_MODE_RDONLY | MPI_MODE_APPEND, NO_INFO, &file));
    OK(MPI_File_get_amode(file, &mode));
    CHECK(mode == (MPI_MODE_RDONLY | MPI_MODE_APPEND));
    OK(MPI_File_get_position(file, &position));
    CHECK(position == 4 * size);
    OK(MPI_File_get_position_shared(file, &position));
    CHECK(position == 4 * size);
    FAILS(MPI_File_write(file, &value, 1, MPI_INT, IGNORE), READ_ONLY);
    FAILS(MPI_File_write_all(file, &value, 1, MPI_INT, IGNORE), READ_ONLY);
    FAILS(MPI_File_set_size(file, 0), READ_ONLY);
    OK(MPI_File_read_at(file, 4 * next, &value, 1, MPI_INT, IGNORE));
    CHECK(value == next);
    OK(MPI_File_close(&file));
    delete("modes");

    /* Only the name of a file system is a prefix. */
    file = scratch_file(WORLD, "at-12:30");
    mkdir("below", 0777);
    CHECK(exists("at-12:30") && chdir("below") == 0);
    OK(MPI_File_close(&file));
    CHECK(chdir("..") == 0 && !exists("at-12:30"));
}

static void sequential(void) {
    MPI_File file;
    MPI_Offset displacement;
    MPI_Datatype etype, filetype;
    char representation[MPI_MAX_DATAREP_STRING];
    OK(MPI_File_open(WORLD, "tape", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL, NO_INFO, &file));
    OK(MPI_File_write_shared(file, "abc", 3, MPI_CHAR, IGNORE));
    FAILS(MPI_File_write(file, "abc", 3, MPI_CHAR, IGNORE), UNSUPPORTED_OPERATION);
    FAILS(MPI_File_seek_shared(file, 0, MPI_SEEK_SET), UNSUPPORTED_OPERATION);
    FAILS(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", NO_INFO), ARG);
    OK(MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "internal", NO_INFO));
    OK(MPI_File_get_view(file, &displacement, &etype, &filetype, representation));
    CHECK(displacement == 3 * size && etype == MPI_INT && filetype == MPI_INT && !strcmp(representation, "internal"));
    OK(MPI_File_write_ordered(file, &rank, 1, MPI_INT, IGNORE));
    CHECK(size_of(file) == 7 * size);
    OK(MPI_File_close(&file));
    delete("tape");
}

static void sizes(void) {
    MPI_File file = scratch_file(WORLD, "sizes");
    OK(MPI_File_write_at(file, 100 * rank, "x", 1, MPI_CHAR, IGNORE));
    OK(MPI_File_set_size(file, 101));
    CHECK(size_of(file) == 101);
    OK(MPI_File_preallocate(file, 50));
    CHECK(size_of(file) == 101);
    OK(MPI_File_preallocate(file, 5000));
    CHECK(size_of(file) == 5000);
    char bytes[3];
    OK(MPI_File_read_at(file, 99, bytes, 3, MPI_CHAR, IGNORE));
    CHECK(!memcmp(bytes, "\0x\0", 3));
    FAILS(MPI_File_set_size(file, rank), NOT_SAME);
    FAILS(MPI_File_set_size(file, -1), ARG);
    CHECK(size_of(file) == 5000);
    OK(MPI_File_close(&file));
}

static void groups_and_hints(void) {
    MPI_Comm backwards;
    MPI_Group ours, theirs;
    MPI_Info info;
    MPI_File file;
    MPI_Comm_split(WORLD, 0, -rank, &backwards);
    MPI_Info_create(&info);
    MPI_Info_set(info, "file_perm", "0600");
    MPI_Info_set(info, "striping_factor", "8");
    OK(MPI_File_open(backwards, "hinted", CREATE | MPI_MODE_DELETE_ON_CLOSE, info, &file));
    OK(MPI_File_set_info(file, info));
    MPI_Info_free(&info);
    MPI_Comm_group(backwards, &ours);
    MPI_Comm_free(&backwards);

    struct stat status;
    CHECK(stat("hinted", &status) == 0 && (status.st_mode & 0777) == 0600);
    int answer, order[3];
    char value[32];
    OK(MPI_File_get_group(file, &theirs));
    MPI_Group_compare(ours, theirs, &answer);
    CHECK(answer == MPI_IDENT);
    OK(MPI_File_get_info(file, &info));
    MPI_Info_get(info, "filename", sizeof value - 1, value, &answer);
    CHECK(answer && !strcmp(value, "hinted"));
    MPI_Info_get(info, "striping_factor", sizeof value - 1, value, &answer);
    CHECK(!answer);
    OK(MPI_File_write_ordered(file, &rank, 1, MPI_INT, IGNORE));
    OK(MPI_File_read_at_all(file, 0, order, 3, MPI_INT, IGNORE));
    CHECK(order[0] == 2 && order[1] == 1 && order[2] == 0);
    OK(MPI_File_close(&file));
    MPI_Info_free(&info);
    MPI_Group_free(&ours);
    MPI_Group_free(&theirs);
}

static void bad_arguments(void) {
    MPI_File file = scratch_file(WORLD, "arguments"), closed = file;
    MPI_Datatype pair, backwards;
    MPI_Request request;
    int values[4] = {0};
    MPI_Type_contiguous(2, MPI_SHORT, &pair);
    FAILS(MPI_File_write(file, values, 1, pair, IGNORE), TYPE);
    FAILS(MPI_File_set_view(file, 0, MPI_SHORT, pair, "native", NO_INFO), TYPE);
    FAILS(MPI_File_set_view(file, 0, MPI_DOUBLE, committed(pair), "native", NO_INFO), TYPE);
    MPI_Type_create_hindexed_block(1, 1, &(MPI_Aint){-8}, MPI_INT, &backwards);
    FAILS(MPI_File_set_view(file, 4, MPI_INT, committed(backwards), "native", NO_INFO), TYPE);
    FAILS(MPI_File_set_view(file, -4, MPI_INT, MPI_INT, "native", NO_INFO), ARG);
    FAILS(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "ebcdic", NO_INFO), UNSUPPORTED_DATAREP);
    FAILS(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, rank ? "native" : "external32", NO_INFO), NOT_SAME);
    FAILS(MPI_File_write(file, values, -1, MPI_INT, IGNORE), COUNT);
    FAILS(MPI_File_write(file, NULL, 1, MPI_INT, IGNORE), BUFFER);
    FAILS(MPI_File_write_at(file, -1, values, 1, MPI_INT, IGNORE), ARG);
    FAILS(MPI_File_write_at(file, INT64_MAX - 1, values, 1, MPI_INT, IGNORE), ARG);
    FAILS(MPI_File_seek(file, -1, MPI_SEEK_CUR), ARG);
    FAILS(MPI_File_read_all_end(file, values, IGNORE), OTHER);
    CHECK(size_of(file) == 0);

    /* One rank's mistake is reported by all, and leaves none waiting. */
    FAILS(MPI_File_write_at_all(file, 0, values, rank == 1 ? -1 : 1, MPI_INT, IGNORE), COUNT);
    FAILS(MPI_File_write_ordered(file, values, rank == 2 ? -1 : 1, MPI_INT, IGNORE), COUNT);
    int code = MPI_File_iread_all(file, values, rank == 0 ? -1 : 1, MPI_INT, &request);
    FAILS(code ?: MPI_Wait(&request, IGNORE), COUNT);
    OK(MPI_File_close(&file));
    FAILS(MPI_File_sync(closed), FILE);
    FAILS(MPI_File_close(&file), FILE);
    MPI_Type_free(&pair);
    MPI_Type_free(&backwards);
}

static void failed_writes(void) {
    MPI_File file;
    OK(MPI_File_open(WORLD, "/dev/full", MPI_MODE_WRONLY, NO_INFO, &file));
    FAILS(MPI_File_write(file, &rank, 1, MPI_INT, IGNORE), NO_SPACE);
    int code = MPI_File_write_at_all(file, 4 * rank, &rank, 1, MPI_INT, IGNORE);
    FAILS(code, NO_SPACE);
    says(code, "cannot write \"/dev/full\": No space left on device");
    OK(MPI_File_close(&file));
}

static MPI_File last_file;
static int last_class;

static void note_error(MPI_File *file, int *code, ...) {
    last_file = *file;
    last_class = class_of(*code);
}

static void handlers(void) {
    MPI_Errhandler handler;
    MPI_File file;
    OK(MPI_File_get_errhandler(MPI_FILE_NULL, &handler));
    CHECK(handler == MPI_ERRORS_RETURN);
    OK(MPI_File_create_errhandler(note_error, &handler));
    OK(MPI_File_set_errhandler(MPI_FILE_NULL, handler));
    MPI_Errhandler_free(&handler);
    FAILS(MPI_File_open(WORLD, "absent.dat", MPI_MODE_RDONLY, NO_INFO, &file), NO_SUCH_FILE);
    CHECK(last_file == MPI_FILE_NULL && last_class == MPI_ERR_NO_SUCH_FILE);
    file = scratch_file(WORLD, "handled");
    OK(MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN));
    FAILS(MPI_File_seek(file, 0, 77), ARG);
    CHECK(last_file == file && last_class == MPI_ERR_ARG);
    OK(MPI_File_close(&file));
}

RUN(3, failed_opens, modes, sequential, sizes, groups_and_hints, bad_arguments, failed_writes, handlers)
