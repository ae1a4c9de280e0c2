/* Tables of handles, and other small things that the library shares. */
#include "library.h"

#include <pthread.h>

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;

void lock_library(void) { pthread_mutex_lock(&guard); }
void unlock_library(void) { pthread_mutex_unlock(&guard); }

static int store(struct table *table, int index, void *entry) {
    NEED(index < PAGES * PAGE_ENTRIES, NO_MEM);
    void ***page = &table->pages[index / PAGE_ENTRIES];
    if (!*page)
        __atomic_store_n(page, allocate(PAGE_ENTRIES, sizeof(void *)), __ATOMIC_RELEASE);
    NEED(*page, NO_MEM);
    (*page)[index % PAGE_ENTRIES] = entry;
    if (!entry && index < table->lowest_vacancy)
        table->lowest_vacancy = index;
    return MPI_SUCCESS;
}

int set_entry(struct table *table, int handle, void *entry) {
    lock_library();
    int error = store(table, index_of(handle), entry);
    unlock_library();
    return error;
}

int add_entry(struct table *table, void *entry, int *handle) {
    NEED(entry, NO_MEM);
    lock_library();
    int index = table->lowest_vacancy > table->first ? table->lowest_vacancy : table->first;
    while (look_up(table, table->kind << 24 | index))
        index++;
    table->lowest_vacancy = index;
    int error = store(table, index, entry);
    unlock_library();
    if (!error)
        *handle = table->kind << 24 | index;
    return error;
}

void *allocate(int64_t count, size_t size) { return count < 0 || count > SIZE_MAX ? NULL : calloc(count ?: 1, size); }

void copy_text(char *into, const char *text, size_t size, int *length) {
    size_t kept = strnlen(text, size - 1);
    memmove(into, text, kept);
    into[kept] = '\0';
    if (length)
        *length = kept;
}
