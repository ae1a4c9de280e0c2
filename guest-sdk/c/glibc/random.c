/* rand and random with glibc's sequences, which are those of BSD's additive feedback generator. */
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>

#include "lock.h"

/* A state of `bytes` or more has `degree` words after its header, and adds the two that are `separation` apart. The
 * smallest is a linear congruential generator instead. */
static const struct kind {
  unsigned bytes;
  int degree, separation;
} kinds[] = {{8, 0, 0}, {32, 7, 3}, {64, 15, 1}, {128, 31, 3}, {256, 63, 1}};

enum { KINDS = sizeof kinds / sizeof *kinds };

static int invalid(void) {
  errno = EINVAL;
  return -1;
}

static uint32_t step(uint32_t state) { return state * 1103515245 + 12345; }

static int32_t draw(struct random_data *data) {
  if (!data->rand_type)
    return *data->state = step(*data->state) & INT32_MAX;
  uint32_t sum = *data->fptr = (uint32_t)*data->fptr + *data->rptr;
  if (++data->fptr == data->end_ptr)
    data->fptr = data->state;
  if (++data->rptr == data->end_ptr)
    data->rptr = data->state;
  return sum >> 1;
}

static void point_at(struct random_data *data, int32_t *state, int type, int rear) {
  struct kind kind = kinds[type];
  int front = type ? (rear + kind.separation) % kind.degree : 0;
  *data =
      (struct random_data){state + front, state + rear, state, type, kind.degree, kind.separation, state + kind.degree};
}

/* The header lets setstate go on where the state was left. */
static void write_header(const struct random_data *data) {
  if (data->state)
    data->state[-1] = data->rand_type + (data->rand_type ? KINDS * (data->rptr - data->state) : 0);
}

static void sow(struct random_data *data, unsigned seed) {
  point_at(data, data->state, data->rand_type, 0);
  data->state[0] = seed ? seed : 1;
  for (int i = 1; i < data->rand_deg; i++) {
    int32_t word = 16807L * data->state[i - 1] % INT32_MAX;
    data->state[i] = word < 0 ? word + INT32_MAX : word;
  }
  for (int i = 0; i < 10 * data->rand_deg; i++)
    draw(data);
}

weak int random_r(struct random_data *data, int32_t *result) {
  if (!data || !result)
    return invalid();
  *result = draw(data);
  return 0;
}

weak int srandom_r(unsigned seed, struct random_data *data) {
  if (!data || (unsigned)data->rand_type >= KINDS)
    return invalid();
  sow(data, seed);
  return 0;
}

weak int initstate_r(unsigned seed, char *bytes, size_t size, struct random_data *data) {
  if (!data || size < kinds[0].bytes)
    return invalid();
  write_header(data);
  int type = KINDS - 1;
  while (size < kinds[type].bytes)
    type--;
  point_at(data, (int32_t *)bytes + 1, type, 0);
  sow(data, seed);
  write_header(data);
  return 0;
}

weak int setstate_r(char *bytes, struct random_data *data) {
  if (!bytes || !data)
    return invalid();
  write_header(data);
  int32_t *header = (int32_t *)bytes;
  if (*header < 0)
    return invalid();
  point_at(data, header + 1, *header % KINDS, *header / KINDS);
  return 0;
}

static volatile int lock[1];

static struct random_data *lock_shared(void) {
  static struct random_data shared;
  static int32_t words[32];
  LOCK(lock);
  if (!shared.state)
    initstate_r(1, (char *)words, sizeof words, &shared);
  return &shared;
}

static int32_t draw_shared(void) {
  int32_t result = draw(lock_shared());
  UNLOCK(lock);
  return result;
}

static void sow_shared(unsigned seed) {
  sow(lock_shared(), seed);
  UNLOCK(lock);
}

weak int rand(void) { return draw_shared(); }
weak long random(void) { return draw_shared(); }
weak_alias(sow_shared, srand);
weak_alias(sow_shared, srandom);

weak char *initstate(unsigned seed, char *bytes, size_t size) {
  struct random_data *data = lock_shared();
  char *before = (char *)(data->state - 1);
  int failed = initstate_r(seed, bytes, size, data);
  UNLOCK(lock);
  return failed ? NULL : before;
}

weak char *setstate(char *bytes) {
  struct random_data *data = lock_shared();
  char *before = (char *)(data->state - 1);
  int failed = setstate_r(bytes, data);
  UNLOCK(lock);
  return failed ? NULL : before;
}

/* Three steps give 11, 10 and 10 bits. */
weak int rand_r(unsigned *seed) {
  int result = 0;
  for (int i = 0; i < 3; i++)
    result = result << 10 | ((*seed = step(*seed)) >> 16 & (i ? 1023 : 2047));
  return result;
}
