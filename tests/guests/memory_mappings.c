// checkpoints: 5
/* Mappings can be cut, grown, replaced and emptied page by page, and what is unmapped is used again. */
#define _GNU_SOURCE
#include "check.h"
#include <errno.h>
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS, WRITABLE = PROT_READ | PROT_WRITE };

static void expect_pages(const char *start, int pages, char mark) {
    for (int index = 0; index < pages * PAGE; index++)
        CHECK(start[index] == mark);
}

static char *map(int pages, char mark) {
    char *start = mmap(NULL, pages * PAGE - 1, WRITABLE, ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED && (uintptr_t)start % PAGE == 0);
    expect_pages(start, pages, 0);
    return memset(start, mark, pages * PAGE);
}

static void parts_are_unmapped(void) {
    char *start = map(40, 1);
    CHECK(!munmap(start, PAGE) && !munmap(start + 10 * PAGE, 10 * PAGE) && !munmap(start + 39 * PAGE, 1));
    CHECK(munmap(start + PAGE + 1, PAGE) == -1 && errno == EINVAL);
    char *other = map(5, 2);
    expect_pages(start + PAGE, 9, 1);
    expect_pages(start + 20 * PAGE, 19, 1);
    CHECK(!munmap(other, 5 * PAGE) && !munmap(start + PAGE, 38 * PAGE));
}

static void mappings_change_size(void) {
    char *start = map(4, 1), *neighbour = map(100, 2);
    CHECK((start = mremap(start, 4 * PAGE, 300 * PAGE, MREMAP_MAYMOVE)) != MAP_FAILED);
    expect_pages(start, 4, 1);
    expect_pages(start + 4 * PAGE, 296, 0);
    CHECK(mremap(start, 300 * PAGE, 2 * PAGE, 0) == start && mremap(start, 2 * PAGE, 5 * PAGE, 0) == start);
    expect_pages(start, 2, 1);
    expect_pages(start + 2 * PAGE, 3, 0);
    expect_pages(neighbour, 100, 2);
    CHECK(!munmap(start, 5 * PAGE) && !munmap(neighbour, 100 * PAGE));
}

static void pages_are_emptied(void) {
    char *start = map(4, 1);
    CHECK(!madvise(start + PAGE, PAGE, MADV_DONTNEED));
    CHECK(mmap(start + 2 * PAGE, PAGE, WRITABLE, ANONYMOUS | MAP_FIXED, -1, 0) == start + 2 * PAGE);
    expect_pages(start, 1, 1);
    expect_pages(start + PAGE, 2, 0);
    expect_pages(start + 3 * PAGE, 1, 1);
    CHECK(!munmap(start, 4 * PAGE));
}

int main(void) {
    CHECK(getpagesize() == PAGE && sysconf(_SC_PAGESIZE) == PAGE);
    size_t in_use = 0;
    for (int round = 0; round < 8; round++) {
        parts_are_unmapped();
        mappings_change_size();
        pages_are_emptied();
        in_use = in_use ?: mallinfo2().uordblks;
        CHECK(mallinfo2().uordblks == in_use);
    }
}
