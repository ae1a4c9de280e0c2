/* A window, for the calls that make, synchronize and access it. */
#pragma once

#include "library.h"

struct exposure {
    char *base;
    MPI_Aint size;
    int unit;
};

/* Why a rank may access a target. */
enum epoch { CLOSED, LOCKED, LOCKED_UNCHECKED, STARTED };

struct window {
    struct object object;
    /* Its own, which names it to the host and carries its synchronization. */
    MPI_Comm comm;
    int size, flavor, model;
    MPI_Info hints;
    struct exposure own;
    /* By target. */
    struct exposure *exposures;
    unsigned char *epochs;
    /* How many targets are locked. */
    int locks;
    bool is_fenced, is_all_locked, has_started;
    /* From MPI_Win_post until its epoch ends. */
    MPI_Request *posted;
    int posted_count;
};

/* Declares `window`, or raises the error. */
#define WITH_WINDOW(win)                            \
    struct window *window = look_up(&windows, win); \
    REQUIRE(WORLD, window, WIN)

static inline int act(struct window *window, enum window_action action, uintptr_t subject, size_t size,
                      const char *call) {
    return ASK(host(window)(action, window->comm, subject, size, call));
}
