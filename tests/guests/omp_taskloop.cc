/* Taskloops and task reductions, with objects that count their constructions. */
#include "check.h"
#include <omp.h>

static int alive;

struct Counted {
    int value = 0;
    Counted() { __atomic_add_fetch(&alive, 1, __ATOMIC_SEQ_CST); }
    Counted(const Counted &other) : Counted() { value = other.value; }
    Counted &operator=(const Counted &) = default;
    ~Counted() { __atomic_sub_fetch(&alive, 1, __ATOMIC_SEQ_CST); }
};
#pragma omp declare reduction(add : Counted : omp_out.value += omp_in.value)

/* Yields how many tasks there were: each has its own copy of `own`. */
#define TASKLOOP(Type, count, ...)                                                     \
    [](Type end) {                                                                     \
        int visits[100] = {0}, tasks = 0, last = -1;                                   \
        Counted own;                                                                   \
        PRAGMA(omp taskloop shared(visits, tasks) firstprivate(own) lastprivate(last) __VA_ARGS__) \
        for (Type i = 0; i < end; i++) {                                               \
            slowly_increment(&visits[i]);                                              \
            __atomic_add_fetch(&tasks, own.value++ == 0, __ATOMIC_SEQ_CST);            \
            last = i;                                                                  \
        }                                                                              \
        PRAGMA(omp taskwait)                                                           \
        for (int i = 0; i < 100; i++)                                                  \
            CHECK(visits[i] == (i < (int)end));                                        \
        CHECK(end == 0 || last == (int)end - 1);                                       \
        return tasks;                                                                  \
    }(count)

static void taskloops() {
    CHECK(TASKLOOP(int, 100, num_tasks(7)) == 7);
    CHECK(TASKLOOP(unsigned, 3, num_tasks(7)) == 3);
    CHECK(TASKLOOP(int64_t, 100, grainsize(30)) == 3);
    CHECK(TASKLOOP(uint64_t, 100, grainsize(strict : 30)) == 4);
    CHECK(TASKLOOP(int, 10, grainsize(30) untied) == 1);
    CHECK(TASKLOOP(int, 100, nogroup) > 1);
    CHECK(TASKLOOP(int, 100, if (0) num_tasks(5)) == 5);
    CHECK(TASKLOOP(int, 0, ) == 0 && TASKLOOP(unsigned, 0, ) == 0 && TASKLOOP(uint64_t, 0, grainsize(2)) == 0);
}

static void task_reductions(int length) {
    int sum = 1, inner = 0, part[10] = {0};
    Counted object;
#pragma omp taskgroup task_reduction(+ : sum, part[0 : length]) task_reduction(add : object)
    for (int i = 0; i < 20; i++) {
#pragma omp task in_reduction(+ : sum, part[0 : length]) in_reduction(add : object)
        {
            sum += i, part[i % length]++, object.value += 2;
#pragma omp taskgroup
#pragma omp task in_reduction(+ : sum)
            slowly_increment(&sum);
        }
    }
    CHECK(sum == 211 && part[0] == 4 && part[4] == 4 && object.value == 40);
#pragma omp taskloop reduction(+ : inner) collapse(2)
    for (int i = 0; i < 10; i++)
        for (int j = 10; j > 0; j--)
            inner += i * j;
    CHECK(inner == 45 * 55);
}

static void tasks_join_a_regions_reduction() {
    int sum = 0, in_loop = 0;
#pragma omp parallel reduction(task, + : sum)
    {
        sum += 100;
        for (int i = 0; i < 5; i++) {
#pragma omp task in_reduction(+ : sum)
            slowly_increment(&sum);
        }
#pragma omp for reduction(task, + : in_loop)
        for (int i = 0; i < 10; i++) {
#pragma omp task in_reduction(+ : in_loop)
            in_loop += i;
        }
    }
    CHECK(sum == 420 && in_loop == 45);
}

int main() {
    for (int round = 0; round < 60; round++) {
#pragma omp parallel
        {
            taskloops();
            task_reductions(5);
        }
        tasks_join_a_regions_reduction();
        CHECK(alive == 0);
    }
}
