/* The calls of MPI-IO, which all fail. An error on a file is by default only returned, and few
 * programs look at it, so these end the job rather than lose its output in silence. */
static _Noreturn void refuse(const char *call);

#define ROVE_MPI_IO { refuse(__func__); }
#include "library.h"

static void refuse(const char *call) {
    end_job(MPI_ERR_UNSUPPORTED_OPERATION, call,
            "Rove has no MPI-IO: use the C library's files, which all ranks share");
}
