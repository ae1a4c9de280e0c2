/* Info objects. */
#include "library.h"

#include <__rove_abi_wasi.h>
#include <pthread.h>
#include <stdio.h>

struct pair {
    char key[MPI_MAX_INFO_KEY + 1], value[MPI_MAX_INFO_VAL + 1];
};

/* In the order in which they were first set. */
struct info {
    int count;
    struct pair *pairs;
};

static struct table infos = {INFO, .first = 1};
static struct info environment;

static struct pair *find_pair(const struct info *info, const char *key) {
    for (int index = 0; index < info->count; index++)
        if (!strcmp(info->pairs[index].key, key))
            return &info->pairs[index];
    return NULL;
}

/* No other thread can use the object meanwhile. */
static int set(struct info *info, const char *key, const char *value) {
    struct pair *pair = find_pair(info, key);
    if (!pair) {
        struct pair *more = reallocarray(info->pairs, info->count + 1, sizeof *more);
        NEED(more, NO_MEM);
        info->pairs = more;
        pair = &more[info->count++];
        strcpy(pair->key, key);
    }
    copy_text(pair->value, value, sizeof pair->value, NULL);
    return MPI_SUCCESS;
}

/* The host has the arguments, also if the program has given MPI_Init none. */
static void describe_command(void) {
    size_t count, bytes;
    if (__rove_host_args_sizes_get(&count, &bytes) || count == 0)
        return;
    TEMPORARY char **words = allocate(count, sizeof *words);
    TEMPORARY char *text = malloc(bytes);
    if (!words || !text || __rove_host_args_get((void **)words, text))
        return;
    set(&environment, "command", words[0]);
    for (size_t index = 2; index < count; index++)
        words[index][-1] = ' ';
    if (count > 1)
        set(&environment, "argv", words[1]);
}

static void describe_environment(void) {
    static const char *const levels[] = {"MPI_THREAD_SINGLE", "MPI_THREAD_FUNNELED", "MPI_THREAD_SERIALIZED",
                                         "MPI_THREAD_MULTIPLE"};
    char ranks[sizeof "-2147483648"];
    snprintf(ranks, sizeof ranks, "%d", own_place.end - own_place.first);
    describe_command();
    set(&environment, "maxprocs", ranks);
    set(&environment, "host", PROCESSOR_NAME);
    set(&environment, "arch", sizeof(void *) == 8 ? "wasm64" : "wasm32");
    set(&environment, "thread_level", levels[provided_level]);
}

static struct info *find_info(MPI_Info handle) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (handle != MPI_INFO_ENV)
        return look_up(&infos, handle);
    if (phase != UNSTARTED)
        pthread_once(&once, describe_environment);
    return &environment;
}

bool is_info_or_null(MPI_Info info) { return info == MPI_INFO_NULL || find_info(info); }

static int create(const struct info *model, MPI_Info *handle) {
    NEED(handle, ARG);
    struct info *info = allocate(1, sizeof *info);
    TRY(add_entry(&infos, info, handle));
    if (!model)
        return MPI_SUCCESS;
    lock_library();
    if ((info->pairs = allocate(model->count, sizeof *info->pairs)))
        memcpy(info->pairs, model->pairs, (info->count = model->count) * sizeof *info->pairs);
    unlock_library();
    return info->pairs ? MPI_SUCCESS : MPI_ERR_NO_MEM;
}

int make_info(const char *const *pairs, MPI_Info *info) {
    TRY(create(NULL, info));
    for (; *pairs; pairs += 2)
        TRY(set(find_info(*info), pairs[0], pairs[1]));
    return MPI_SUCCESS;
}

void update_info(MPI_Info handle, MPI_Info changes) {
    const struct info *info = find_info(handle), *newer = find_info(changes);
    lock_library();
    for (int index = 0; newer && index < info->count; index++)
        info->pairs[index] = *(find_pair(newer, info->pairs[index].key) ?: &info->pairs[index]);
    unlock_library();
}

int copy_info(MPI_Info info, MPI_Info *copy) {
    NEED(find_info(info), INFO);
    return create(find_info(info), copy);
}

void destroy_info(MPI_Info handle) {
    struct info *info = look_up(&infos, handle);
    if (info) {
        set_entry(&infos, handle, NULL);
        free(info->pairs);
        free(info);
    }
}

int MPI_Info_create(MPI_Info *info) { return RAISE(WORLD, create(NULL, info)); }
int MPI_Info_dup(MPI_Info info, MPI_Info *newinfo) { return RAISE(WORLD, copy_info(info, newinfo)); }

int MPI_Info_free(MPI_Info *handle) {
    REQUIRE(WORLD, handle && look_up(&infos, *handle), INFO);
    destroy_info(*handle);
    *handle = MPI_INFO_NULL;
    return MPI_SUCCESS;
}

/* Declares `info`, and locks the library; or raises the error. */
#define LOCK_INFO(handle, key)                                                \
    struct info *info = find_info(handle);                                    \
    REQUIRE(WORLD, info, INFO);                                               \
    REQUIRE(WORLD, key && *key && strlen(key) <= MPI_MAX_INFO_KEY, INFO_KEY); \
    lock_library()

int MPI_Info_set(MPI_Info handle, const char *key, const char *value) {
    REQUIRE(WORLD, value && strlen(value) <= MPI_MAX_INFO_VAL, INFO_VALUE);
    LOCK_INFO(handle, key);
    int error = set(info, key, value);
    unlock_library();
    return RAISE(WORLD, error);
}

int MPI_Info_delete(MPI_Info handle, const char *key) {
    LOCK_INFO(handle, key);
    struct pair *pair = find_pair(info, key);
    if (pair)
        memmove(pair, pair + 1, (&info->pairs[--info->count] - pair) * sizeof *pair);
    unlock_library();
    REQUIRE(WORLD, pair, INFO_NOKEY);
    return MPI_SUCCESS;
}

int MPI_Info_get(MPI_Info handle, const char *key, int length, char *value, int *flag) {
    REQUIRE(WORLD, length >= 0 && value && flag, ARG);
    LOCK_INFO(handle, key);
    struct pair *pair = find_pair(info, key);
    if ((*flag = pair != NULL))
        copy_text(value, pair->value, (size_t)length + 1, NULL);
    unlock_library();
    return MPI_SUCCESS;
}

int MPI_Info_get_valuelen(MPI_Info handle, const char *key, int *length, int *flag) {
    REQUIRE(WORLD, length && flag, ARG);
    LOCK_INFO(handle, key);
    struct pair *pair = find_pair(info, key);
    if ((*flag = pair != NULL))
        *length = strlen(pair->value);
    unlock_library();
    return MPI_SUCCESS;
}

int MPI_Info_get_nkeys(MPI_Info info, int *count) {
    REQUIRE(WORLD, find_info(info), INFO);
    ANSWER(WORLD, count, find_info(info)->count);
}

int MPI_Info_get_nthkey(MPI_Info handle, int index, char *key) {
    const struct info *info = find_info(handle);
    REQUIRE(WORLD, info, INFO);
    lock_library();
    bool exists = key && index >= 0 && index < info->count;
    if (exists)
        strcpy(key, info->pairs[index].key);
    unlock_library();
    REQUIRE(WORLD, exists, ARG);
    return MPI_SUCCESS;
}

/* MPI 3.1 has no hints for communicators. */
int MPI_Comm_set_info(MPI_Comm comm, MPI_Info info) {
    REQUIRE(WORLD, find_comm(comm), COMM);
    REQUIRE(comm, is_info_or_null(info), INFO);
    return MPI_SUCCESS;
}

int MPI_Comm_get_info(MPI_Comm comm, MPI_Info *info) {
    REQUIRE(WORLD, find_comm(comm), COMM);
    return RAISE(comm, create(NULL, info));
}
