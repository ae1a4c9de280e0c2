// ranks: 4
// checkpoints: 60
/* Ranks take turns to write, and pass the turn on in every way that there is. Whoever has it must find all that was
 * written before, and what it writes over that must stay. */
#include "mpi_check.h"
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ROUNDS = 12, LARGE_EVERY = 37 };
enum way { MESSAGE, PUT, GET, LOCK, OTHER_FILE, NEW_NAME, WAYS };

static int data, log_file, signals, *cells, block[LARGE * 20];
static MPI_Win win;

static void take_turn(int turn) {
    /* Most turns only write, so that no read brings the home up to date. */
    if (turn % 5 == 0 && turn > 0) {
        int last, logged;
        struct stat status;
        CHECK(pread(data, &last, sizeof last, 0) == sizeof last && last == turn - 1);
        CHECK(fstat(log_file, &status) == 0 && status.st_size == turn * sizeof turn);
        CHECK(pread(log_file, &logged, sizeof logged, (turn - 1) * sizeof turn) == sizeof logged && logged == last);
    }
    if (turn % LARGE_EVERY == 0)
        CHECK(pwrite(data, block, sizeof block, 0) == sizeof block);
    CHECK(pwrite(data, &turn, sizeof turn, 0) == sizeof turn);
    CHECK(write(log_file, &turn, sizeof turn) == sizeof turn);
}

static void set_lock(int kind, int turn) {
    CHECK(fcntl(signals, F_SETLKW, &(struct flock){.l_type = kind, .l_start = 100 + turn, .l_len = 1}) == 0);
}

static const char *name_of(int turn) {
    static char name[32];
    sprintf(name, "turn-%d", turn);
    return name;
}

static void pass_on(enum way way, int turn) {
    switch (way) {
    case MESSAGE: MPI_Send(NULL, 0, MPI_INT, next, 0, WORLD); break;
    case PUT:
        MPI_Accumulate(&turn, 1, MPI_INT, next, 0, 1, MPI_INT, MPI_REPLACE, win);
        MPI_Win_flush(next, win);
        break;
    case GET: __atomic_store_n(&cells[1], turn, __ATOMIC_SEQ_CST); break;
    case LOCK: set_lock(F_UNLCK, turn); break;
    case OTHER_FILE: CHECK(pwrite(signals, &turn, sizeof turn, 0) == sizeof turn); break;
    default: CHECK(mkdir(name_of(turn), 0777) == 0);
    }
}

static int has_come(enum way way, int turn) {
    int found = -1;
    switch (way) {
    case MESSAGE: return MPI_Recv(NULL, 0, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE) == MPI_SUCCESS;
    case PUT:
    case GET:
        MPI_Fetch_and_op(NULL, &found, MPI_INT, way == PUT ? rank : previous, way == GET, MPI_NO_OP, win);
        MPI_Win_flush_all(win);
        return found == turn;
    case LOCK: return set_lock(F_WRLCK, turn), 1;
    case OTHER_FILE: return pread(signals, &found, sizeof found, 0) == sizeof found && found == turn;
    default: return rmdir(name_of(turn)) == 0;
    }
}

/* Each way is used by every rank, in runs, so that several hosts lie between a write and its reader. */
static enum way way_of(int turn) { return turn / 3 % WAYS; }

int main(void) {
    MPI_Init(NULL, NULL);
    locate();
    data = open("data", O_RDWR | O_CREAT, 0666);
    log_file = open("log", O_RDWR | O_CREAT | O_APPEND, 0666);
    signals = open("signals", O_RDWR | O_CREAT, 0666);
    MPI_Win_allocate(2 * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &cells, &win);
    cells[0] = cells[1] = -1;
    int turns = ROUNDS * WAYS * size;
    for (int turn = rank; turn < turns; turn += size)
        if (way_of(turn) == LOCK)
            set_lock(F_WRLCK, turn);
    MPI_Barrier(WORLD);

    MPI_Win_lock_all(0, win);
    for (int turn = rank; turn < turns; turn += size) {
        while (turn > 0 && !has_come(way_of(turn - 1), turn - 1))
            usleep(100);
        take_turn(turn);
        if (turn + 1 < turns)
            pass_on(way_of(turn), turn);
    }
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);

    CHECK(lseek(log_file, 0, SEEK_CUR) == (turns - size + rank + 1) * sizeof(int));
    CHECK(pread(log_file, block, sizeof block, 0) == turns * sizeof(int));
    CHECK(is_pattern(block, turns, 0));
    return MPI_Finalize();
}
