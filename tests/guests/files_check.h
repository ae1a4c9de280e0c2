/* What the guests about files share. They also pass natively, in an empty folder, for any user but root. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"

/* A check after which a pause is likely to land. */
#define STEP(condition)   \
    do {                  \
        CHECK(condition); \
        work(500000);     \
    } while (0)

#define FAILS(call, number) STEP((errno = 0, (call) == -1 && errno == (number)))

static inline void create(const char *path, const char *text) {
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    STEP(write(file, text, strlen(text)) == (ssize_t)strlen(text) && close(file) == 0);
}

static inline int reads(int file, const char *text) {
    char found[100];
    return read(file, found, sizeof found) == (ssize_t)strlen(text) && memcmp(found, text, strlen(text)) == 0;
}

static inline int holds(const char *path, const char *text) {
    int file = open(path, O_RDONLY);
    return reads(file, text) && close(file) == 0;
}

static inline struct stat status_of(const char *path) {
    struct stat status;
    CHECK(lstat(path, &status) == 0);
    return status;
}
