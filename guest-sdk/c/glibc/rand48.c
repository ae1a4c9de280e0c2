/* POSIX's 48-bit generator, with the reentrant forms. Unlike musl's, seeding also undoes lcong48. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static struct drand48_data shared;

static uint64_t join(const unsigned short parts[3]) {
  return parts[0] | (uint64_t)parts[1] << 16 | (uint64_t)parts[2] << 32;
}

static void use_standard_constants(struct drand48_data *data) {
  data->__a = 0x5deece66d, data->__c = 11, data->__init = 1;
}

/* Returns the new state in the highest 48 bits. */
static uint64_t step(unsigned short state[3], struct drand48_data *data) {
  if (!data->__init)
    use_standard_constants(data);
  uint64_t next = join(state) * data->__a + data->__c;
  state[0] = next, state[1] = next >> 16, state[2] = next >> 32;
  return next << 16;
}

static double as_fraction(uint64_t bits) { return (int64_t)(bits >> 16) * 0x1p-48; }
static long as_natural(uint64_t bits) { return bits >> 33; }
static long as_signed(uint64_t bits) { return (int64_t)bits >> 32; }

/* Each kind of result can come from the generator's own state or from the caller's. */
#define DEFINE(type, own, given, convert)                                                                          \
  weak type own(void) { return convert(step(shared.__x, &shared)); }                                               \
  weak type given(unsigned short state[3]) { return convert(step(state, &shared)); }                               \
  weak int own##_r(struct drand48_data *data, type *result) { return *result = convert(step(data->__x, data)), 0; } \
  weak int given##_r(unsigned short state[3], struct drand48_data *data, type *result) {                           \
    return *result = convert(step(state, data)), 0;                                                                \
  }

DEFINE(double, drand48, erand48, as_fraction)
DEFINE(long, lrand48, nrand48, as_natural)
DEFINE(long, mrand48, jrand48, as_signed)

weak int seed48_r(unsigned short seed[3], struct drand48_data *data) {
  memcpy(data->__old_x, data->__x, sizeof data->__x);
  memcpy(data->__x, seed, sizeof data->__x);
  use_standard_constants(data);
  return 0;
}

weak int srand48_r(long seed, struct drand48_data *data) {
  data->__x[0] = 0x330e, data->__x[1] = seed, data->__x[2] = seed >> 16;
  use_standard_constants(data);
  return 0;
}

weak int lcong48_r(unsigned short parameters[7], struct drand48_data *data) {
  memcpy(data->__x, parameters, sizeof data->__x);
  data->__a = join(parameters + 3), data->__c = parameters[6], data->__init = 1;
  return 0;
}

weak unsigned short *seed48(unsigned short seed[3]) { return seed48_r(seed, &shared), shared.__old_x; }
weak void srand48(long seed) { srand48_r(seed, &shared); }
weak void lcong48(unsigned short parameters[7]) { lcong48_r(parameters, &shared); }
