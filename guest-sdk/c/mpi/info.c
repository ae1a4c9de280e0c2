/* Info objects. Rove uses no hints, so a communicator's or a window's own are always none. */
#include "library.h"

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

static struct info *find_info(MPI_Info handle) {
    return handle == MPI_INFO_ENV ? &environment : look_up(&infos, handle);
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

int MPI_Info_create(MPI_Info *info) { return RAISE(WORLD, create(NULL, info)); }

int MPI_Info_dup(MPI_Info info, MPI_Info *newinfo) {
    REQUIRE(WORLD, find_info(info), INFO);
    return RAISE(WORLD, create(find_info(info), newinfo));
}

int MPI_Info_free(MPI_Info *handle) {
    struct info *info = handle ? look_up(&infos, *handle) : NULL;
    REQUIRE(WORLD, info, INFO);
    set_entry(&infos, *handle, NULL);
    free(info->pairs);
    free(info);
    *handle = MPI_INFO_NULL;
    return MPI_SUCCESS;
}

static struct pair *find_pair(const struct info *info, const char *key) {
    for (int index = 0; index < info->count; index++)
        if (!strcmp(info->pairs[index].key, key))
            return &info->pairs[index];
    return NULL;
}

/* Declares `info` and `pair`, which may be null, and locks the library; or raises the error. */
#define LOCK_PAIR(handle, key)                                                \
    struct info *info = find_info(handle);                                    \
    REQUIRE(WORLD, info, INFO);                                               \
    REQUIRE(WORLD, key && *key && strlen(key) <= MPI_MAX_INFO_KEY, INFO_KEY); \
    lock_library();                                                           \
    struct pair *pair = find_pair(info, key)

int MPI_Info_set(MPI_Info handle, const char *key, const char *value) {
    REQUIRE(WORLD, value && strlen(value) <= MPI_MAX_INFO_VAL, INFO_VALUE);
    LOCK_PAIR(handle, key);
    struct pair *more = pair ? NULL : reallocarray(info->pairs, info->count + 1, sizeof *more);
    if (more) {
        info->pairs = more;
        pair = &more[info->count++];
        strcpy(pair->key, key);
    }
    if (pair)
        strcpy(pair->value, value);
    unlock_library();
    REQUIRE(WORLD, pair, NO_MEM);
    return MPI_SUCCESS;
}

int MPI_Info_delete(MPI_Info handle, const char *key) {
    LOCK_PAIR(handle, key);
    if (pair)
        memmove(pair, pair + 1, (&info->pairs[--info->count] - pair) * sizeof *pair);
    unlock_library();
    REQUIRE(WORLD, pair, INFO_NOKEY);
    return MPI_SUCCESS;
}

int MPI_Info_get(MPI_Info handle, const char *key, int length, char *value, int *flag) {
    REQUIRE(WORLD, length >= 0 && value && flag, ARG);
    LOCK_PAIR(handle, key);
    if ((*flag = pair != NULL))
        copy_text(value, pair->value, (size_t)length + 1, NULL);
    unlock_library();
    return MPI_SUCCESS;
}

int MPI_Info_get_valuelen(MPI_Info handle, const char *key, int *length, int *flag) {
    REQUIRE(WORLD, length && flag, ARG);
    LOCK_PAIR(handle, key);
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

#define HINT_CALLS(Name, find, class)                       \
    int MPI_##Name##_set_info(int handle, MPI_Info info) {  \
        REQUIRE(WORLD, find(handle), class);                \
        REQUIRE(handle, is_info_or_null(info), INFO);       \
        return MPI_SUCCESS;                                 \
    }                                                       \
    int MPI_##Name##_get_info(int handle, MPI_Info *info) { \
        REQUIRE(WORLD, find(handle), class);                \
        return RAISE(handle, create(NULL, info));           \
    }

HINT_CALLS(Comm, comm_object, COMM)
HINT_CALLS(Win, find_window, WIN)
