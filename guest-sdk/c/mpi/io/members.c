/* How the members of a file's group wait for each other, and talk. */
#include "file.h"

void await_jobs(struct file *file) {
    pthread_mutex_lock(&file->job_guard);
    while (file->first_job)
        pthread_cond_wait(&file->jobs_done, &file->job_guard);
    pthread_mutex_unlock(&file->job_guard);
}

/* What a member tells the others of its error. */
struct news {
    int error;
    char text[MPI_MAX_ERROR_STRING];
};

static struct news news_of(int error) {
    struct news news = {error};
    if (error)
        describe_error(error, news.text, NULL);
    return news;
}

/* The text starts with the name of its class. */
static int adopt(const struct news *news) {
    if (news->error)
        explain_error(news->error, "%s", strchr(news->text, ' ') + 1);
    return news->error;
}

int agree(const struct file *file, int error, uint64_t arguments, const char *call) {
    if (file->size == 1)
        return error;
    /* The greatest of each tell the first member that has failed, and whether all arguments are equal. */
    uint64_t own[] = {error ? file->size - file->rank : 0, arguments, ~arguments}, most[3];
    struct collective greatest = {ALL_REDUCE, file->comm, .op = MPI_MAX, .send = even(own, 3, MPI_UINT64_T),
                                  .receive = even(most, 3, MPI_UINT64_T)};
    TRY(run_collective(&greatest, NULL, call));
    if (most[0]) {
        struct news news = news_of(error);
        TRY(broadcast(file->comm, file->size - most[0], &news, sizeof news, call));
        return error ?: adopt(&news);
    }
    if (most[1] != ~most[2])
        return refuse(MPI_ERR_NOT_SAME, "use", file->name, "the ranks' arguments differ where they must be the same");
    return MPI_SUCCESS;
}

int send_bytes(const struct file *file, int to, const void *data, int bytes, MPI_Request *request, const char *call) {
    return keep(ASK(host(send)(data, bytes, MPI_BYTE, to, 0, file->comm, request ? NONBLOCKING : BLOCKING, call)),
                request);
}

int receive_bytes(const struct file *file, int from, void *data, int room, MPI_Request *request, const char *call) {
    MPI_Status unwanted;
    int mode = request ? NONBLOCKING : BLOCKING;
    return keep(ASK(host(receive)(data, room, MPI_BYTE, from, 0, file->comm, mode, &unwanted, call)), request);
}

/* A collective would fail once a member has left the world, but a message fails only with that member. */
int part(const struct file *file, int last_act(const struct file *), const char *call) {
    struct news news;
    if (!leads(file)) {
        TRY(send_bytes(file, file->leader, NULL, 0, NULL, call));
        TRY(receive_bytes(file, file->leader, &news, sizeof news, NULL, call));
        return adopt(&news);
    }
    for (int member = 0; member < file->size; member++)
        if (member != file->rank)
            receive_bytes(file, member, NULL, 0, NULL, call);
    news = news_of(last_act(file));
    for (int member = 0; member < file->size; member++)
        if (member != file->rank)
            send_bytes(file, member, &news, sizeof news, NULL, call);
    return news.error;
}
