/* Error classes, codes and their texts. A predefined code is its own class. */
#include "library.h"

#include <stdarg.h>
#include <stdio.h>

#define TEXT(class, text) [MPI_ERR_##class] = "MPI_ERR_" #class ": " text

static const char *const texts[] = {
    [MPI_SUCCESS] = "MPI_SUCCESS: no error",
    TEXT(BUFFER, "the buffer is null, outside memory, or too small"),
    TEXT(COUNT, "a count is negative or too large"),
    TEXT(TYPE, "the datatype is invalid, unsuitable, or not committed"),
    TEXT(TAG, "the tag is invalid"),
    TEXT(COMM, "the communicator is invalid, or not of a kind that this call takes"),
    TEXT(RANK, "no such rank"),
    TEXT(REQUEST, "the request or message is invalid, or in the wrong state"),
    TEXT(ROOT, "the root is no rank of the communicator"),
    TEXT(GROUP, "the group is invalid"),
    TEXT(OP, "the operation is invalid, or not defined for the datatype"),
    TEXT(TOPOLOGY, "the communicator lacks such a topology, or is too small for it"),
    TEXT(DIMS, "the dimensions are invalid"),
    TEXT(ARG, "an argument is invalid"),
    TEXT(UNKNOWN, "an unknown error"),
    TEXT(TRUNCATE, "the message is longer than the receive buffer"),
    TEXT(OTHER, "the call is not allowed now"),
    TEXT(INTERN, "an internal error"),
    TEXT(IN_STATUS, "the errors are in the statuses"),
    TEXT(PENDING, "the request is not complete"),
    TEXT(KEYVAL, "the attribute key is invalid"),
    TEXT(NO_MEM, "out of memory, or too many MPI objects"),
    TEXT(BASE, "the base address is invalid"),
    TEXT(INFO_KEY, "the info key is empty or too long"),
    TEXT(INFO_VALUE, "the info value is too long"),
    TEXT(INFO_NOKEY, "no such info key"),
    TEXT(INFO, "the info object is invalid"),
    TEXT(WIN, "the window is invalid"),
    TEXT(SIZE, "the size is invalid"),
    TEXT(DISP, "the displacement or its unit is invalid"),
    TEXT(LOCKTYPE, "the lock type is invalid"),
    TEXT(ASSERT, "the assertion is invalid"),
    TEXT(RMA_CONFLICT, "accesses to a window conflict"),
    TEXT(RMA_SYNC, "the call does not fit the window's epochs"),
    TEXT(RMA_RANGE, "the access is outside the target's window"),
    TEXT(RMA_ATTACH, "the memory overlaps some that is attached"),
    TEXT(RMA_SHARED, "ranks share no memory, so that each can move alone: use a communicator from "
                     "MPI_Comm_split_type with MPI_COMM_TYPE_SHARED, or MPI_Win_allocate"),
    TEXT(RMA_FLAVOR, "the window is not of a kind that this call takes"),
    TEXT(UNSUPPORTED_DATAREP, "the data representation is not supported"),
    TEXT(UNSUPPORTED_OPERATION, "the operation is not supported"),
    TEXT(SPAWN, "processes cannot be spawned"),
    TEXT(PORT, "the port is invalid"),
    TEXT(SERVICE, "the service is invalid"),
    TEXT(NAME, "no such service"),
    TEXT(FILE, "the file is invalid"),
    TEXT(NOT_SAME, "the ranks' arguments differ"),
    TEXT(AMODE, "the access mode is invalid"),
    TEXT(NO_SUCH_FILE, "no such file"),
    TEXT(FILE_EXISTS, "the file exists"),
    TEXT(BAD_FILE, "the file's name is invalid"),
    TEXT(ACCESS, "access is denied"),
    TEXT(NO_SPACE, "no space is left"),
    TEXT(QUOTA, "the quota is used up"),
    TEXT(READ_ONLY, "the file is read-only"),
    TEXT(FILE_IN_USE, "the file is in use"),
    TEXT(DUP_DATAREP, "the data representation exists"),
    TEXT(CONVERSION, "a conversion has failed"),
    TEXT(IO, "an input or output error"),
    TEXT(LASTCODE, "the last predefined code"),
};

struct code {
    int class;
    char text[MPI_MAX_ERROR_STRING];
};

static struct table codes = {CODE, .first = MPI_ERR_LASTCODE + 1};
int last_error_code = MPI_ERR_LASTCODE;

static bool is_predefined(int code) { return code >= MPI_SUCCESS && code <= MPI_ERR_LASTCODE; }

static struct code *find_code(int code) { return code == index_of(code) ? look_up(&codes, CODE << 24 | code) : NULL; }

/* The details of each class's latest error. They are `fresh` until it has been raised. */
static struct details {
    bool is_fresh;
    char *text;
} details[MPI_ERR_LASTCODE + 1];

void explain_error(int class, const char *format, ...) {
    char *text = malloc(MPI_MAX_ERROR_STRING);
    if (text) {
        int length = sprintf(text, "%.*s: ", (int)strcspn(texts[class], ":"), texts[class]);
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(text + length, MPI_MAX_ERROR_STRING - length, format, arguments);
        va_end(arguments);
    }
    lock_library();
    free(details[class].text);
    details[class] = (struct details){true, text};
    unlock_library();
}

void note_raised(int code) {
    if (!is_predefined(code))
        return;
    lock_library();
    if (!details[code].is_fresh) {
        free(details[code].text);
        details[code].text = NULL;
    }
    details[code].is_fresh = false;
    unlock_library();
}

bool describe_error(int code, char *text, int *length) {
    const struct code *added = find_code(code);
    lock_library();
    const char *known = is_predefined(code) ? details[code].text ?: texts[code] : added ? added->text : NULL;
    copy_text(text, known ?: "", MPI_MAX_ERROR_STRING, length);
    unlock_library();
    return known;
}

int MPI_Error_class(int code, int *errorclass) {
    REQUIRE(WORLD, errorclass && (is_predefined(code) || find_code(code)), ARG);
    *errorclass = is_predefined(code) ? code : find_code(code)->class;
    return MPI_SUCCESS;
}

int MPI_Error_string(int code, char *text, int *length) {
    REQUIRE(WORLD, text && length && describe_error(code, text, length), ARG);
    return MPI_SUCCESS;
}

/* Adds a class of its own if `class` is MPI_UNDEFINED. */
static int add_code(int class, int *number) {
    NEED(number, ARG);
    struct code *code = allocate(1, sizeof *code);
    TRY(add_entry(&codes, code, number));
    last_error_code = *number = index_of(*number);
    code->class = class == MPI_UNDEFINED ? *number : class;
    return MPI_SUCCESS;
}

int MPI_Add_error_class(int *errorclass) { return RAISE(WORLD, add_code(MPI_UNDEFINED, errorclass)); }

int MPI_Add_error_code(int errorclass, int *code) {
    const struct code *added = find_code(errorclass);
    REQUIRE(WORLD, is_predefined(errorclass) || (added && added->class == errorclass), ARG);
    return RAISE(WORLD, add_code(errorclass, code));
}

int MPI_Add_error_string(int code, const char *text) {
    REQUIRE(WORLD, find_code(code) && text && strlen(text) < MPI_MAX_ERROR_STRING, ARG);
    strcpy(find_code(code)->text, text);
    return MPI_SUCCESS;
}
