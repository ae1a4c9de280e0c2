/* Worksharing loops. The compiler has already made each count upwards by one, between inclusive bounds. */
#include "host.h"

/* LLVM's schedule codes. The ordered forms lie 32 above the first six. */
enum {
    STATIC_CHUNKED = 33,
    STATIC,
    DYNAMIC_CHUNKED,
    GUIDED_CHUNKED,
    RUNTIME,
    AUTO,
    STATIC_SIMD = 45,
    GUIDED_SIMD,
    RUNTIME_SIMD,
    ORDERED_OFFSET = 32,
    DISTRIBUTE_CHUNKED = 91,
    DISTRIBUTE,
    /* `rove fc` adds this to the schedule of a `distribute parallel do`. */
    AMONG_TEAMS_TOO = 1 << 28,
    MODIFIERS = 3 << 29,
};

/* Among a location's flags. */
enum { OF_SECTIONS = 0x400 };

static _Thread_local bool in_slice;

static uint64_t chunk_size(int32_t schedule, int64_t given) {
    return schedule == STATIC || schedule == DISTRIBUTE ? 0 : given > 0 ? given : 1;
}

/* The compiled loop steps past its end by up to a round of chunks. If the loop's variable has too
 * little `headroom` for that, it would wrap, so each thread gets one block instead. */
static bool would_wrap(uint64_t count, uint64_t chunk, uint64_t headroom, enum property sharers) {
    enum { MOST_SHARERS = 4096 };
    if (chunk <= headroom / (MOST_SHARERS + 1))
        return false;
    uint64_t size = host(get)(sharers, 0);
    return chunk <= (count - 1) / size && chunk > headroom / (size + 1);
}

/* Gives each team one block, and each of its threads one block of that. */
static void share_among_teams_and_threads(uint64_t count, struct chunk *share) {
    struct chunk block;
    host(distribute)(count, 0, &block);
    host(static_loop)(block.end - block.start, 0, share);
    share->start += block.start;
    share->end += block.start;
    if (share->start == share->end)
        share->start = share->end = count;
    share->stride = share->start < count ? count - share->start : 1;
    share->has_last &= block.has_last;
}

static void share_loop(int32_t schedule, uint64_t count, int64_t given, uint64_t headroom, struct chunk *share) {
    if (schedule & AMONG_TEAMS_TOO)
        return share_among_teams_and_threads(count, share);
    schedule &= ~MODIFIERS;
    bool among_teams = schedule == DISTRIBUTE || schedule == DISTRIBUTE_CHUNKED;
    uint64_t chunk = chunk_size(schedule, given);
    if (would_wrap(count, chunk, headroom, among_teams ? LEAGUE_SIZE : TEAM_SIZE))
        chunk = 0;
    if (among_teams)
        host(distribute)(count, chunk, share);
    else
        host(static_loop)(count, chunk, share);
    in_slice = share->is_slice;
}

static void begin_dispatch(int32_t schedule, uint64_t base, uint64_t count, int64_t given) {
    uint32_t kind = 0;
    if (schedule & AMONG_TEAMS_TOO) {
        struct chunk block;
        host(distribute)(count, 0, &block);
        base += block.start;
        count = block.end - block.start;
    }
    schedule &= ~(MODIFIERS | AMONG_TEAMS_TOO);
    if (schedule > RUNTIME_SIMD) {
        kind = ORDERED_LOOP;
        schedule -= ORDERED_OFFSET;
    }
    switch (schedule) {
    case STATIC:
    case STATIC_CHUNKED:
    case STATIC_SIMD: kind |= omp_sched_static; break;
    case DYNAMIC_CHUNKED: kind |= omp_sched_dynamic; break;
    case GUIDED_CHUNKED:
    case GUIDED_SIMD: kind |= omp_sched_guided; break;
    case AUTO: kind |= omp_sched_auto; break;
    case RUNTIME:
    case RUNTIME_SIMD: kind |= RUNTIME_SCHEDULE; break;
    default: __rove_omp_fail("a loop has a schedule that Rove does not know");
    }
    host(begin_dispatch)(kind, base, count, chunk_size(schedule, given));
}

/* Flang gives an empty loop the unsigned bounds 0 and -1. */
#define COUNT(lower, upper) ((upper) < (lower) || (upper) == -1 + (lower) ? 0 : (uint64_t)(upper) - (uint64_t)(lower) + 1)

#define LOOP_CALLS(suffix, Index, Step, LARGEST)                                                  \
    void __kmpc_for_static_init_##suffix(location *where, int32_t gtid, int32_t schedule,         \
                                         int32_t *has_last, Index *lower, Index *upper,           \
                                         Step *stride, Step increment, Step chunk) {              \
        struct chunk share;                                                                       \
        uint64_t base = *lower, count = COUNT(*lower, *upper);                                    \
        if (where && where->flags & OF_SECTIONS)                                                  \
            host(alone)(IN_SECTIONS);                                                             \
        share_loop(schedule, count, chunk, (uint64_t)LARGEST - *upper, &share);                   \
        *has_last = share.has_last;                                                               \
        *stride = share.stride;                                                                   \
        if (count > 0) {                                                                          \
            *lower = base + share.start;                                                          \
            *upper = base + share.end - 1;                                                        \
        }                                                                                         \
    }                                                                                             \
    void __kmpc_dist_for_static_init_##suffix(location *where, int32_t gtid, int32_t schedule,    \
                                              int32_t *has_last, Index *lower, Index *upper,      \
                                              Index *unread, Step *stride, Step increment,        \
                                              Step chunk) {                                       \
        __kmpc_for_static_init_##suffix(where, gtid, schedule | AMONG_TEAMS_TOO, has_last, lower, \
                                        upper, stride, increment, chunk);                         \
    }                                                                                             \
    void __kmpc_dispatch_init_##suffix(location *where, int32_t gtid, int32_t schedule,           \
                                       Index lower, Index upper, Step increment, Step chunk) {    \
        begin_dispatch(schedule, lower, COUNT(lower, upper), chunk);                              \
    }                                                                                             \
    int32_t __kmpc_dispatch_next_##suffix(location *where, int32_t gtid, int32_t *has_last,       \
                                          Index *lower, Index *upper, Step *stride) {             \
        struct chunk next;                                                                        \
        if (!host(next_chunk)(&next))                                                             \
            return 0;                                                                             \
        *has_last = next.has_last;                                                                \
        *lower = next.base + next.start;                                                          \
        *upper = next.base + next.end - 1;                                                        \
        *stride = 1;                                                                              \
        return 1;                                                                                 \
    }                                                                                             \
    void __kmpc_dispatch_fini_##suffix(location *where, int32_t gtid) { host(end_ordered_iteration)(); }

LOOP_CALLS(4, int32_t, int32_t, INT32_MAX)
LOOP_CALLS(4u, uint32_t, int32_t, UINT32_MAX)
LOOP_CALLS(8, int64_t, int64_t, INT64_MAX)
LOOP_CALLS(8u, uint64_t, int64_t, UINT64_MAX)

void __kmpc_for_static_fini(location *where, int32_t gtid) {
    if (in_slice)
        host(end_slice)();
}

/* The host has ended the loop already, when it found no next chunk. */
void __kmpc_dispatch_deinit(location *where, int32_t gtid) {}

void __kmpc_ordered(location *where, int32_t gtid) { host(begin_ordered)(); }
void __kmpc_end_ordered(location *where, int32_t gtid) { host(end_ordered)(); }

/* Clang numbers each loop of the nest from zero, and gives its iteration count as `upper`. */
struct dimension {
    int64_t lower, upper, step;
};

void __kmpc_doacross_init(location *where, int32_t gtid, int32_t depth, const struct dimension *loops) {
    uint64_t extents[depth];
    for (int level = 0; level < depth; level++)
        extents[level] = loops[level].upper > 0 ? loops[level].upper : 0;
    host(begin_doacross)(extents, depth);
}

void __kmpc_doacross_wait(location *where, int32_t gtid, const int64_t *iteration) {
    host(await_iteration)(iteration);
}

void __kmpc_doacross_post(location *where, int32_t gtid, const int64_t *iteration) {
    host(post_iteration)(iteration);
}

void __kmpc_doacross_fini(location *where, int32_t gtid) { host(end_doacross)(); }
