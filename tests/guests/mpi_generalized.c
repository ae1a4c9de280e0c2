// ranks: 2
/* Generalized requests: their callbacks, every call that completes one, and completion by another thread. */
#include "mpi_check.h"
#include <pthread.h>

struct task {
    MPI_Request request;
    int queries, frees, cancels, was_complete, error;
};

static int query(void *extra, MPI_Status *status) {
    struct task *task = extra;
    work(5000);
    task->queries++;
    status->MPI_SOURCE = 7;
    status->MPI_TAG = 8;
    MPI_Status_set_elements(status, MPI_INT, 9);
    MPI_Status_set_cancelled(status, task->cancels > 0);
    return task->error;
}

static int release(void *extra) {
    struct task *task = extra;
    task->frees++;
    return task->error;
}

static int cancel(void *extra, int is_complete) {
    struct task *task = extra;
    task->cancels++;
    task->was_complete = is_complete;
    return MPI_SUCCESS;
}

static MPI_Request begin(struct task *task) {
    *task = (struct task){0};
    MPI_Grequest_start(query, release, cancel, task, &task->request);
    return task->request;
}

static void one_at_a_time(void) {
    struct task task;
    MPI_Request request = begin(&task);
    MPI_Status status;
    int flag;
    MPI_Test(&request, &flag, &status);
    CHECK(!flag && !task.queries);
    MPI_Grequest_complete(request);
    MPI_Request_get_status(request, &flag, &status);
    CHECK(flag && task.queries == 1 && !task.frees && is_status(&status, 7, 8, 9));
    status = (MPI_Status){0};
    MPI_Wait(&request, &status);
    CHECK(request == MPI_REQUEST_NULL && task.frees == 1 && is_status(&status, 7, 8, 9) && !was_cancelled(&status));

    request = begin(&task);
    MPI_Grequest_complete(request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(task.queries == 1 && task.frees == 1);
}

static void cancelled_and_freed(void) {
    struct task task;
    MPI_Request request = begin(&task);
    MPI_Status status;
    MPI_Cancel(&request);
    CHECK(task.cancels == 1 && !task.was_complete);
    MPI_Grequest_complete(request);
    MPI_Cancel(&request);
    CHECK(task.cancels == 2 && task.was_complete);
    MPI_Wait(&request, &status);
    CHECK(was_cancelled(&status));

    request = begin(&task);
    MPI_Request_free(&request);
    CHECK(request == MPI_REQUEST_NULL && !task.frees);
    MPI_Grequest_complete(task.request);
    CHECK(task.frees == 1 && !task.queries);

    request = begin(&task);
    MPI_Grequest_complete(request);
    MPI_Request_free(&request);
    CHECK(task.frees == 1 && !task.queries);
}

static void among_others(void) {
    struct task tasks[2];
    int got = -1, index, flag, count, indices[3];
    MPI_Status statuses[3];
    MPI_Request requests[3] = {begin(&tasks[0]), MPI_REQUEST_NULL, begin(&tasks[1])};
    MPI_Irecv(&got, 1, MPI_INT, previous, 0, WORLD, &requests[1]);
    MPI_Send(&rank, 1, MPI_INT, next, 0, WORLD);
    MPI_Waitany(3, requests, &index, statuses);
    CHECK(index == 1 && got == previous);
    MPI_Grequest_complete(requests[2]);
    MPI_Testall(3, requests, &flag, statuses);
    CHECK(!flag && !tasks[1].frees);
    MPI_Waitsome(3, requests, &count, indices, statuses);
    CHECK(count == 1 && indices[0] == 2 && is_status(statuses, 7, 8, 9) && tasks[1].frees == 1);
    MPI_Grequest_complete(requests[0]);
    MPI_Testall(3, requests, &flag, statuses);
    CHECK(flag && is_status(statuses, 7, 8, 9) && tasks[0].frees == 1 && requests[0] == MPI_REQUEST_NULL);
}

static void forgive(MPI_Comm *comm, int *code, ...) { *code = MPI_SUCCESS; }

static void failing(void) {
    struct task tasks[2];
    MPI_Status statuses[2];
    MPI_Request requests[2] = {begin(&tasks[0]), begin(&tasks[1])};
    tasks[1].error = MPI_ERR_IO;
    MPI_Grequest_complete(requests[0]);
    MPI_Grequest_complete(requests[1]);
    FAILS(MPI_Waitall(2, requests, statuses), IN_STATUS);
    CHECK(statuses[0].MPI_ERROR == MPI_SUCCESS && statuses[1].MPI_ERROR == MPI_ERR_IO);
    FAILS(MPI_Grequest_complete(MPI_REQUEST_NULL), REQUEST);

    /* A call returns what the handler has left, and has still done nothing. */
    MPI_Errhandler handler;
    MPI_Aint lb = -1, extent = -1;
    MPI_Comm_create_errhandler(forgive, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    CHECK(MPI_Type_get_extent(MPI_DATATYPE_NULL, &lb, &extent) == MPI_SUCCESS && lb == -1 && extent == -1);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Errhandler_free(&handler);
}

enum { TASKS = 20 };

static void *complete_each(void *tasks) {
    for (int index = 0; index < TASKS; index++) {
        work(20000);
        MPI_Grequest_complete(((struct task *)tasks)[index].request);
    }
    return NULL;
}

static void from_another_thread(void) {
    struct task tasks[TASKS];
    MPI_Request requests[TASKS];
    pthread_t thread;
    for (int index = 0; index < TASKS; index++)
        requests[index] = begin(&tasks[index]);
    pthread_create(&thread, NULL, complete_each, tasks);
    for (int index = 0; index < TASKS; index += 3)
        MPI_Request_free(&requests[index]);
    MPI_Waitall(TASKS, requests, MPI_STATUSES_IGNORE);
    pthread_join(thread, NULL);
    for (int index = 0; index < TASKS; index++)
        CHECK(tasks[index].frees == 1 && tasks[index].queries == (index % 3 != 0));
}

int main(void) {
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &(int){0});
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    locate();
    for (int round = 0; round < 10; round++) {
        one_at_a_time();
        cancelled_and_freed();
        among_others();
        failing();
        from_another_thread();
    }
    return MPI_Finalize();
}
