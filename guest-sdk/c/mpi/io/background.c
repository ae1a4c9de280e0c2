/* The non-blocking collectives. A thread carries a file's out in turn, so that they advance whatever the program
 * does, and it ends when there are no more. */
#include "transfer.h"

#include <signal.h>

struct job {
    struct job *next;
    struct transfer transfer;
    /* If the call has failed, there is an error and no request. The other members must still hear of it. */
    int error;
    MPI_Request request;
};

static void carry_out(struct job *job) {
    int error = transfer_together(&job->transfer, job->error);
    if (!job->error) {
        release_type(job->transfer.items.type);
        finish_request(job->request, status_of(&job->transfer, error));
    }
}

static void *work(void *argument) {
    struct file *file = argument;
    pthread_mutex_lock(&file->job_guard);
    for (struct job *job; (job = file->first_job);) {
        pthread_mutex_unlock(&file->job_guard);
        carry_out(job);
        pthread_mutex_lock(&file->job_guard);
        file->first_job = job->next;
        free(job);
    }
    pthread_cond_broadcast(&file->jobs_done);
    pthread_mutex_unlock(&file->job_guard);
    return NULL;
}

/* The thread takes none of the program's signals. */
static int start_thread(struct file *file) {
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool has_started = pthread_create(&thread, NULL, work, file) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    NEED(has_started, NO_MEM);
    pthread_detach(thread);
    return MPI_SUCCESS;
}

static int enqueue(struct file *file, struct job *job) {
    pthread_mutex_lock(&file->job_guard);
    int error = file->first_job ? MPI_SUCCESS : start_thread(file);
    if (!error) {
        *(file->first_job ? &file->last_job->next : &file->first_job) = job;
        file->last_job = job;
    }
    pthread_mutex_unlock(&file->job_guard);
    return error;
}

static int start_together(struct transfer *transfer, enum pointer pointer, MPI_Offset etypes, MPI_Request *request) {
    struct file *file = transfer->file;
    struct job *job = allocate(1, sizeof *job);
    NEED(job, NO_MEM);
    int error = request ? prepare(transfer, pointer, etypes) ?: pending_request(file->object.handle, &job->request)
                        : MPI_ERR_ARG;
    if (request)
        *request = job->request;
    if (!error)
        retain_type(transfer->items.type);
    job->transfer = *transfer;
    job->error = error;
    /* Without a thread, waiting for the others here is still better than leaving them to wait for ever. */
    if (enqueue(file, job)) {
        carry_out(job);
        free(job);
    }
    return error;
}

DEFINE_ACCESS(iread_at_all, void, false, EXPLICIT, start_together, MPI_Request)
DEFINE_ACCESS(iread_all, void, false, INDIVIDUAL, start_together, MPI_Request)
DEFINE_ACCESS(iwrite_at_all, const void, true, EXPLICIT, start_together, MPI_Request)
DEFINE_ACCESS(iwrite_all, const void, true, INDIVIDUAL, start_together, MPI_Request)
