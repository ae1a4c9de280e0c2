// ranks: 2
#include "mpi_check.h"

static int deletions, reported;

static int count_deletion(int object, int key, void *value, void *extra) { return deletions++, MPI_SUCCESS; }
static void remember(MPI_Win *win, int *code, ...) { reported = *code; }

static void questions(void) {
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int version, subversion, length, level;
    MPI_Comm parent;
    MPI_Get_version(&version, &subversion);
    MPI_Query_thread(&level);
    MPI_Comm_get_parent(&parent);
    CHECK(version == 3 && subversion == 1 && level == MPI_THREAD_SINGLE && parent == MPI_COMM_NULL);
    MPI_Get_library_version(text, &length);
    CHECK(!strncmp(text, "Rove", 4) && length == strlen(text));
    MPI_Get_processor_name(text, &length);
    CHECK(!strcmp(text, "rove") && length == 4);
    double before = MPI_Wtime();
    work(200000);
    CHECK(MPI_Wtime() > before && MPI_Wtick() > 0 && MPI_Wtick() < 1e-3);
}

static void placement_does_not_show(void) {
    MPI_Comm own;
    int result;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &own);
    MPI_Comm_compare(own, MPI_COMM_SELF, &result);
    CHECK(result == MPI_CONGRUENT && !MPI_Comm_free(&own));
    MPI_Cart_map(WORLD, 1, (int[]){1}, (int[]){0}, &result);
    CHECK(result == (rank ? MPI_UNDEFINED : 0));
    MPI_Graph_map(WORLD, 2, (int[]){1, 2}, (int[]){1, 0}, &result);
    CHECK(result == rank);
}

static void datatypes_have_attributes(void) {
    MPI_Datatype type, copy;
    MPI_Count bytes, lb, extent;
    MPI_Aint ub;
    int key, flag, before = deletions;
    void *value;
    MPI_Type_create_resized(MPI_SHORT_INT, -2, 10, &type);
    MPI_Type_create_keyval(MPI_TYPE_DUP_FN, count_deletion, &key, NULL);
    MPI_Type_set_attr(type, key, &key);
    MPI_Type_dup(type, &copy);
    MPI_Type_delete_attr(type, key);
    MPI_Type_get_attr(copy, key, &value, &flag);
    MPI_Type_size_x(copy, &bytes);
    MPI_Type_get_true_extent_x(copy, &lb, &extent);
    MPI_Type_ub(copy, &ub);
    CHECK(flag && value == &key && bytes == 6 && lb == 0 && extent == 8 && ub == 8);
    MPI_Status status;
    MPI_Status_set_elements_x(&status, copy, 5);
    MPI_Get_count(&status, MPI_BYTE, &flag);
    CHECK(flag == 14);
    MPI_Type_free(&type), MPI_Type_free(&copy), MPI_Type_free_keyval(&key);
    CHECK(deletions == before + 2);
}

static void windows_have_attributes_and_handlers(void) {
    MPI_Win win;
    MPI_Errhandler handler, found;
    MPI_Info hints;
    int *flag, key, keys, before = deletions, one = 1;
    MPI_Alloc_mem(sizeof *flag, MPI_INFO_NULL, &flag);
    *flag = 0;
    MPI_Win_create(flag, sizeof *flag, 1, MPI_INFO_NULL, WORLD, &win);
    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_deletion, &key, NULL);
    MPI_Win_set_attr(win, key, NULL);
    MPI_Win_create_errhandler(remember, &handler);
    MPI_Win_set_errhandler(win, handler);
    MPI_Win_get_errhandler(win, &found);
    MPI_Win_get_info(win, &hints);
    MPI_Info_get_nkeys(hints, &keys);
    MPI_Win_flush_all(win);
    CHECK(found == handler && keys == 6 && reported == MPI_ERR_RMA_SYNC);

    MPI_Win_lock_all(MPI_MODE_NOCHECK, win);
    MPI_Put(&one, 1, MPI_INT, next, 0, 1, MPI_INT, win);
    MPI_Win_flush_local_all(win);
    while (!*flag)
        MPI_Win_sync(win);
    MPI_Win_unlock_all(win);
    MPI_Errhandler_free(&handler), MPI_Errhandler_free(&found), MPI_Info_free(&hints);
    MPI_Win_free_keyval(&key), MPI_Win_free(&win), MPI_Free_mem(flag);
    CHECK(deletions == before + 1);
}

static void a_request_outlives_its_datatype_and_communicator(void) {
    static char attached[100];
    MPI_Comm comm;
    MPI_Datatype type;
    MPI_Request requests[2];
    int in[2], bytes;
    void *address;
    MPI_Buffer_attach(attached, sizeof attached);
    MPI_Comm_dup_with_info(WORLD, MPI_INFO_ENV, &comm);
    MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Bsend_init((int[]){0, 9, 1}, 1, type, next, 0, comm, &requests[0]);
    MPI_Recv_init(in, 2, MPI_INT, previous, 0, comm, &requests[1]);
    MPI_Type_free(&type), MPI_Comm_free(&comm);
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK(is_pattern(in, 2, 0));
    MPI_Request_free(&requests[0]), MPI_Request_free(&requests[1]);
    MPI_Buffer_detach(&address, &bytes);
}

/* The callback of an attribute of MPI_COMM_SELF runs first, while MPI still works. */
static int at_finalize(MPI_Comm comm, int key, void *value, void *extra) { return deletions = -1, MPI_Barrier(WORLD); }

static int is_in_phase(int initialized, int finalized) {
    int flags[2];
    MPI_Initialized(&flags[0]);
    MPI_Finalized(&flags[1]);
    return flags[0] == initialized && flags[1] == finalized;
}

int main(void) {
    int key;
    CHECK(is_in_phase(0, 0) && !MPI_Init(NULL, NULL) && is_in_phase(1, 0));
    locate();
    for (int round = 0; round < 20; round++) {
        questions();
        placement_does_not_show();
        datatypes_have_attributes();
        windows_have_attributes_and_handlers();
        a_request_outlives_its_datatype_and_communicator();
    }
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    CHECK(!MPI_Finalize() && deletions == -1 && is_in_phase(1, 1));
}
