/* Attributes and names of communicators, datatypes and windows. */
#include "languages.h"
#include "window.h"

struct key {
    /* The program's handle, and the attributes that are set with it. */
    int users;
    bool is_freed;
    enum kind kind;
    MPI_Comm_copy_attr_function *copy;
    MPI_Comm_delete_attr_function *erase;
    void *extra;
    /* Null unless the callbacks are Fortran's. */
    void *closure;
};

/* The newest comes first, which is the order of their deletion. */
struct attribute {
    struct attribute *next;
    int key;
    /* Fortran has set it. */
    bool is_number;
    void *value;
};

static struct table keys = {KEY};

int __rove_mpi_null_copy(int object, int key, void *extra, void *value, void *copy, int *flag) {
    *flag = false;
    return MPI_SUCCESS;
}

int __rove_mpi_dup(int object, int key, void *extra, void *value, void *copy, int *flag) {
    *(void **)copy = value;
    *flag = true;
    return MPI_SUCCESS;
}

int __rove_mpi_null_delete(int object, int key, void *value, void *extra) { return MPI_SUCCESS; }

static struct key *find_key(enum kind kind, int handle) {
    struct key *key = look_up(&keys, handle);
    return key && key->kind == kind ? key : NULL;
}

static void release_key(int handle) {
    struct key *key = look_up(&keys, handle);
    if (was_last(&key->users)) {
        set_entry(&keys, handle, NULL);
        free(key->closure);
        free(key);
    }
}

static int create_key(enum kind kind, MPI_Comm_copy_attr_function *copy, MPI_Comm_delete_attr_function *erase,
                      int *handle, void *extra) {
    NEED(handle, ARG);
    struct key *key = allocate(1, sizeof *key);
    NEED(key, NO_MEM);
    *key = (struct key){1, false, kind, copy ?: __rove_mpi_null_copy, erase ?: __rove_mpi_null_delete, extra};
    return add_entry(&keys, key, handle);
}

static int free_key(enum kind kind, int *handle) {
    NEED(handle, ARG);
    struct key *key = find_key(kind, *handle);
    NEED(key && !key->is_freed, KEYVAL);
    key->is_freed = true;
    release_key(*handle);
    *handle = MPI_KEYVAL_INVALID;
    return MPI_SUCCESS;
}

/* The link to the attribute, or the null one at the end. The library is locked. */
static struct attribute **link_to(struct object *object, int key) {
    struct attribute **link = &object->attributes;
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    return link;
}

/* A number's first bytes are also the `int` that MPI 1 has C find there. */
static void *value_for(struct attribute *attribute, bool is_fortran) {
    return attribute->is_number && !is_fortran ? &attribute->value : attribute->value;
}

static bool stored_value(struct object *object, int key, bool is_fortran, void **value) {
    lock_library();
    struct attribute *attribute = *link_to(object, key);
    if (attribute)
        *value = value_for(attribute, is_fortran);
    unlock_library();
    return attribute;
}

static int add(struct object *object, int key, bool is_number, void *value) {
    struct attribute *attribute = allocate(1, sizeof *attribute);
    NEED(attribute, NO_MEM);
    retain(&((struct key *)look_up(&keys, key))->users);
    lock_library();
    *attribute = (struct attribute){object->attributes, key, is_number, value};
    object->attributes = attribute;
    unlock_library();
    return MPI_SUCCESS;
}

/* An attribute whose callback fails stays. */
static int erase(struct object *object, int handle) {
    const struct key *key = find_key(object->handle >> 24, handle);
    NEED(key, KEYVAL);
    void *value;
    if (!stored_value(object, handle, key->closure, &value))
        return MPI_SUCCESS;
    TRY(key->erase(object->handle, handle, value, key->extra));
    lock_library();
    struct attribute **link = link_to(object, handle), *attribute = *link;
    if (attribute)
        *link = attribute->next;
    unlock_library();
    if (attribute)
        release_key(handle);
    free(attribute);
    return MPI_SUCCESS;
}

static int set(struct object *object, int handle, void *value) {
    struct key *key = find_key(object->handle >> 24, handle);
    NEED(key, KEYVAL);
    retain(&key->users);
    int error = erase(object, handle) ?: add(object, handle, false, value);
    release_key(handle);
    return error;
}

static void *predefined_for_comm(int key) {
    static int tag_bound = INT_MAX, host_rank = MPI_PROC_NULL, io_rank = MPI_ANY_SOURCE, zero;
    switch (key) {
    case MPI_TAG_UB: return &tag_bound;
    case MPI_HOST: return &host_rank;
    case MPI_IO: return &io_rank;
    case MPI_WTIME_IS_GLOBAL:
    case MPI_APPNUM: return &zero;
    case MPI_UNIVERSE_SIZE: return &find_comm(MPI_COMM_WORLD)->local->size;
    case MPI_LASTUSEDCODE: return &last_error_code;
    default: return NULL;
    }
}

static int get(struct object *object, int key, void **value, int *flag) {
    NEED(value && flag, ARG);
    enum kind kind = object->handle >> 24;
    *flag = true;
    if (kind == COMM && key >= MPI_TAG_UB && key <= MPI_LASTUSEDCODE) {
        *value = predefined_for_comm(key);
    } else if (kind == WINDOW && key >= MPI_WIN_BASE && key <= MPI_WIN_MODEL) {
        struct window *window = (struct window *)object;
        void *values[] = {window->own.base, &window->own.size, &window->own.unit, &window->flavor, &window->model};
        *value = values[key - MPI_WIN_BASE];
    } else {
        NEED(find_key(kind, key), KEYVAL);
        *flag = stored_value(object, key, false, value);
    }
    return MPI_SUCCESS;
}

static int copy_attribute(int from, struct attribute *attribute, struct object *into) {
    const struct key *key = look_up(&keys, attribute->key);
    if (!key)
        return MPI_SUCCESS;
    void *original = value_for(attribute, key->closure), *copy;
    int is_copied = false;
    TRY(key->copy(from, attribute->key, key->extra, original, &copy, &is_copied));
    if (!is_copied)
        return MPI_SUCCESS;
    /* A plain copy is what the original was, whichever language has made it. */
    return copy == original ? add(into, attribute->key, attribute->is_number, attribute->value)
                            : add(into, attribute->key, key->closure, copy);
}

int copy_attributes(const struct object *from, struct object *into) {
    /* The callbacks may change the list, so they go through a copy, oldest first. */
    int count = 0;
    lock_library();
    for (const struct attribute *attribute = from->attributes; attribute; attribute = attribute->next)
        count++;
    TEMPORARY struct attribute *copies = allocate(count, sizeof *copies);
    const struct attribute *attribute = from->attributes;
    for (int index = count - 1; copies && index >= 0; index--, attribute = attribute->next)
        copies[index] = *attribute;
    unlock_library();
    NEED(copies, NO_MEM);
    for (int index = 0; index < count; index++)
        TRY(copy_attribute(from->handle, &copies[index], into));
    return MPI_SUCCESS;
}

int delete_attributes(struct object *object) {
    while (object->attributes)
        TRY(erase(object, object->attributes->key));
    return MPI_SUCCESS;
}

void mark_fortran_key(int key, void *closure) { ((struct key *)look_up(&keys, key))->closure = closure; }

static struct object *find_object(int handle) {
    return comm_object(handle) ?: find_window(handle) ?: find_type(handle);
}

void mark_fortran_attribute(int handle, int key) {
    struct object *object = find_object(handle);
    lock_library();
    struct attribute *attribute = *link_to(object, key);
    if (attribute)
        attribute->is_number = true;
    unlock_library();
}

MPI_Aint attribute_in_fortran(int handle, int key, void *value) {
    if (key == MPI_WIN_SIZE)
        return *(MPI_Aint *)value;
    if (key <= MPI_WIN_MODEL && key != MPI_WIN_BASE)
        return *(int *)value;
    stored_value(find_object(handle), key, true, &value);
    return (MPI_Aint)value;
}

#define ATTRIBUTE_CALLS(Name, kind, find, class)                                                      \
    int MPI_##Name##_create_keyval(MPI_##Name##_copy_attr_function *copy,                             \
                                   MPI_##Name##_delete_attr_function *erase, int *key, void *extra) { \
        return RAISE(WORLD, create_key(kind, copy, erase, key, extra));                               \
    }                                                                                                 \
    int MPI_##Name##_free_keyval(int *key) { return RAISE(WORLD, free_key(kind, key)); }              \
    int MPI_##Name##_set_attr(int handle, int key, void *value) {                                     \
        REQUIRE(WORLD, find(handle), class);                                                          \
        return RAISE(handle, set(find(handle), key, value));                                          \
    }                                                                                                 \
    int MPI_##Name##_get_attr(int handle, int key, void *value, int *flag) {                          \
        REQUIRE(WORLD, find(handle), class);                                                          \
        return RAISE(handle, get(find(handle), key, value, flag));                                    \
    }                                                                                                 \
    int MPI_##Name##_delete_attr(int handle, int key) {                                               \
        REQUIRE(WORLD, find(handle), class);                                                          \
        return RAISE(handle, erase(find(handle), key));                                               \
    }                                                                                                 \
    int MPI_##Name##_set_name(int handle, const char *name) {                                         \
        REQUIRE(WORLD, find(handle), class);                                                          \
        REQUIRE(handle, name, ARG);                                                                   \
        copy_text(find(handle)->name, name, MPI_MAX_OBJECT_NAME, NULL);                               \
        return MPI_SUCCESS;                                                                           \
    }                                                                                                 \
    int MPI_##Name##_get_name(int handle, char *name, int *length) {                                  \
        REQUIRE(WORLD, find(handle), class);                                                          \
        REQUIRE(handle, name && length, ARG);                                                         \
        copy_text(name, find(handle)->name, MPI_MAX_OBJECT_NAME, length);                             \
        return MPI_SUCCESS;                                                                           \
    }

ATTRIBUTE_CALLS(Comm, COMM, comm_object, COMM)
ATTRIBUTE_CALLS(Type, TYPE, find_type, TYPE)
ATTRIBUTE_CALLS(Win, WINDOW, find_window, WIN)
