/* The sizes of the steps in which MPI-IO moves data. None of them bounds an access. */
#pragma once

enum {
    /* Scattered accesses go through the file in windows of this size, which stay in the processor's cache. */
    WINDOW_BYTES = 1 << 20,
    /* The pieces of one batch. */
    MOST_PIECES = 1 << 15,
    /* A run of this length is worth a file call, or a message, of its own. */
    LARGE_BYTES = 64 << 10,
    /* Reading a gap of this length costs about as much as the call that would skip it. */
    GAP_BYTES = 8 << 10,
    /* Runs of this length are read as quickly one by one, by the rank that wants them, as through the leader. */
    COARSE_BYTES = 4 << 10,
    /* The runs of one member that are compared with the others'. A write of more is aggregated. */
    MOST_COMPARED_RUNS = 1 << 20,
    /* The messages that a leader has under way at once. */
    SLOTS = 4,
    /* The runs that a cursor lists at once. */
    LISTED_RUNS = 256,
    /* What is converted from or to another representation at once. */
    CONVERTED_BYTES = 256 << 10,
};
