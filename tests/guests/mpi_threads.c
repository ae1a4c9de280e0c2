// ranks: 3
// threads: 3
#include "mpi_check.h"
#include <omp.h>
#include <pthread.h>

enum { THREADS = 3, ROUNDS = 30 };

static void add(void *in, void *inout, int *count, MPI_Datatype *type) { *(int *)inout += *(int *)in; }

static void *do_nothing(void *unused) { return NULL; }

int main(void) {
    /* The team's threads then reuse its place in the host, under other ids. */
    pthread_t earlier;
    CHECK(!pthread_create(&earlier, NULL, do_nothing, NULL) && !pthread_join(earlier, NULL));

    int provided, taken = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    CHECK(provided == MPI_THREAD_MULTIPLE);
    locate();
    MPI_Comm comms[THREADS];
    MPI_Op op;
    MPI_Op_create(add, 1, &op);
    for (int thread = 0; thread < THREADS; thread++)
        MPI_Comm_dup(WORLD, &comms[thread]);
#pragma omp parallel num_threads(THREADS) reduction(+ : taken)
    for (int round = 0, thread = omp_get_thread_num(); round < ROUNDS; round++) {
        int is_main, sum, count = round % 5 ? SMALL : LARGE, *out = pattern(count, thread), *in = pattern(LARGE, 0);
        MPI_Is_thread_main(&is_main);
        CHECK(is_main == (thread == 0));
        /* Any thread may take any message of this round, or of another. */
        MPI_Request request;
        MPI_Message message;
        MPI_Status status;
        MPI_Isend(out, count, MPI_INT, next, thread, WORLD, &request);
        MPI_Mprobe(previous, MPI_ANY_TAG, WORLD, &message, &status);
        MPI_Get_count(&status, MPI_INT, &count);
        MPI_Mrecv(in, count, MPI_INT, &message, MPI_STATUS_IGNORE);
        CHECK(is_pattern(in, count, status.MPI_TAG));
        taken += status.MPI_TAG;
        MPI_Wait(&request, MPI_STATUS_IGNORE);
#pragma omp barrier
        MPI_Comm reversed;
        MPI_Comm_split(comms[thread], 0, -rank, &reversed);
        MPI_Allreduce(&(int){thread + rank}, &sum, 1, MPI_INT, round % 2 ? op : MPI_SUM, reversed);
        CHECK(sum == 3 * thread + 3);
        MPI_Comm_free(&reversed);
        free(out), free(in);
    }
    CHECK(taken == 3 * ROUNDS);
    return MPI_Finalize();
}
