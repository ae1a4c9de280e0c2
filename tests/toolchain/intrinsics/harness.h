/* Calls each intrinsic on the same awkward operands, and prints its name and a digest of its results. */
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <x86intrin.h>

enum { ROUNDS = 400, OPERANDS = 3 };

typedef union {
    __m64 m64;
    __m128 ps;
    __m128d pd;
    __m128i si;
    __m256 ps256;
    __m256d pd256;
    __m256i si256;
    float f[8];
    double d[4];
    int32_t i32[8];
    int64_t i64[4];
    unsigned char bytes[32];
} operand;

struct round {
    operand floats[OPERANDS], doubles[OPERANDS], integers[OPERANDS];
    /* No NaN. */
    operand ordered_floats[2], ordered_doubles[2];
    /* Small and of either sign, for gathers. */
    operand indices32, indices64;
    /* Few letters, so that they match, and an early NUL now and then. */
    operand strings[2];
    int lengths[2];
    /* From 0 to a little over the width of the widest lane. */
    int count;
};

static struct round rounds[ROUNDS];
static _Alignas(32) unsigned char pristine[256], memory[256];
static uint64_t digest, seed = 1;

static uint64_t draw(void) {
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return (seed ^ seed >> 29) * 0xbf58476d1ce4e5b9 >> 7 ^ seed << 57;
}

static double draw_real(int is_ordered, int is_float) {
    static const double awkward[] = {
        0, 0.5, 1, 1.5, 2.5, 0.49999997, 3, 0x1p23, 0x1p23 - 0.5, 0x1p31, 0x1p31 - 0.5, 0x1p32, 0x1p52 - 0.5,
        0x1p52 + 1, 0x1p63, 40000, 200, 1e-40, FLT_MAX, 1e-310, DBL_MAX, INFINITY, NAN,
    };
    double sign = draw() % 2 ? -1 : 1;
    if (draw() % 3 == 0)
        return copysign(awkward[draw() % (sizeof awkward / sizeof *awkward - is_ordered)], sign);
    int exponent = (int)(draw() % (is_float ? 40 : 70)) - 57;
    return sign * ldexp(draw() >> 11, exponent);
}

static void draw_integers(operand *into, int lane_bytes) {
    for (int at = 0; at < 32; at += lane_bytes) {
        uint64_t top = 1ull << (8 * lane_bytes - 1);
        uint64_t choices[] = {0, -1, top, top - 1, draw() % 70, draw() % 18, draw(), draw()};
        memcpy(into->bytes + at, &choices[draw() % 8], lane_bytes);
    }
}

static void prepare(struct round *round, int number) {
    for (int which = 0; which < OPERANDS; which++) {
        draw_integers(&round->integers[which], 1 << number % 4);
        for (int lane = 0; lane < 8; lane++) {
            round->floats[which].f[lane] = draw_real(0, 1);
            round->doubles[which].d[lane / 2] = draw_real(0, 0);
            round->ordered_floats[which % 2].f[lane] = draw_real(1, 1);
            round->ordered_doubles[which % 2].d[lane / 2] = draw_real(1, 0);
            round->indices32.i32[lane] = round->indices64.i64[lane / 2] = (int)(draw() % 17) - 8;
        }
    }
    for (int which = 0; which < 2; which++) {
        for (int at = 0; at < 16; at++)
            round->strings[which].bytes[at] = number % 2 && at % 2 ? 0 : "aab\x90"[draw() % 4];
        memset(round->strings[which].bytes + draw() % 12 * 2, 0, 2);
        round->lengths[which] = (int)(draw() % 41) - 20;
    }
    round->count = number % 72;
    if (number % 11 == 0) {
        round->floats[1] = round->floats[0], round->ordered_floats[1] = round->ordered_floats[0];
        round->doubles[1] = round->doubles[0], round->ordered_doubles[1] = round->ordered_doubles[0];
        round->integers[1] = round->integers[0];
    }
}

__attribute__((constructor(101))) static void prepare_all(void) {
    for (int number = 0; number < ROUNDS; number++)
        prepare(&rounds[number], number);
    for (size_t at = 0; at < sizeof pristine; at++)
        pristine[at] = draw();
}

/* Hosts differ in which NaN an operation makes, so all count as one. */
__attribute__((noinline)) static void note(const void *result, size_t size, size_t real_size) {
    for (size_t at = 0; at < size; at += real_size ?: 1) {
        operand lane = {.i64 = {0}};
        memcpy(&lane, (const char *)result + at, real_size ?: 1);
        if (real_size == 4 ? isnan(lane.f[0]) : real_size == 8 && isnan(lane.d[0]))
            lane.i64[0] = -1;
        digest = (digest ^ digest >> 31 ^ lane.i64[0]) * 0x94d049bb133111eb;
    }
}

__attribute__((noinline)) static void run(const char *name, void (*call)(const struct round *)) {
    static const unsigned modes[] = {_MM_ROUND_NEAREST, _MM_ROUND_DOWN, _MM_ROUND_UP, _MM_ROUND_TOWARD_ZERO};
    printf("%s", name);
    for (int mode = 0; mode < 4; mode++) {
        digest = 0;
        _MM_SET_ROUNDING_MODE(modes[mode]);
        for (int number = 0; number < ROUNDS; number++) {
            memcpy(memory, pristine, sizeof memory);
            call(&rounds[number]);
        }
        _MM_SET_ROUNDING_MODE(_MM_ROUND_NEAREST);
        printf(" %016llx", (unsigned long long)digest);
    }
    printf("\n");
}

/* Operands, by their type and their number. */
#define M64(n) in->integers[n].m64
#define PS(n) in->floats[n].ps
#define PD(n) in->doubles[n].pd
#define SI(n) in->integers[n].si
#define PS256(n) in->floats[n].ps256
#define PD256(n) in->doubles[n].pd256
#define SI256(n) in->integers[n].si256
#define FLOAT(n) in->floats[0].f[n]
#define DOUBLE(n) in->doubles[0].d[n]
#define INT(n) in->integers[n / 8 % OPERANDS].i32[n % 8]
#define LONG(n) in->integers[0].i64[n]
#define AT(type, n) (type *)(memory + 96 + 32 * n)

/* How to note the result of a call. */
#define VALUE(call)                                                                                            \
    {                                                                                                          \
        __auto_type result = call;                                                                             \
        note(&result, sizeof result,                                                                           \
             _Generic(result, __m128: 4, __m256: 4, float: 4, __m128d: 8, __m256d: 8, double: 8, default: 0)); \
    }
#define STORE(call) call, note(memory + 64, 128, 0);

/* The constants that a call is repeated with, as its last argument. */
#define ONCE(noted, name, ...) noted(name(__VA_ARGS__))
#define WITH4(a, b, c, d, noted, name, ...) \
    noted(name(__VA_ARGS__, a)) noted(name(__VA_ARGS__, b)) noted(name(__VA_ARGS__, c)) noted(name(__VA_ARGS__, d))
#define FROM(first, ...) WITH4(first, first + 1, first + 2, first + 3, __VA_ARGS__)
#define BELOW_2(...) WITH4(0, 1, 0, 1, __VA_ARGS__)
#define BELOW_4(...) FROM(0, __VA_ARGS__)
#define BELOW_8(...) WITH4(0, 3, 4, 7, __VA_ARGS__)
#define BELOW_16(...) WITH4(0, 6, 9, 15, __VA_ARGS__)
#define BELOW_32(...) WITH4(0, 15, 16, 31, __VA_ARGS__)
#define BYTES(...) WITH4(0, 5, 16, 0x1b, __VA_ARGS__) WITH4(0x31, 0x72, 0xc8, 0xff, __VA_ARGS__)
#define SCALES(...) WITH4(1, 2, 4, 8, __VA_ARGS__)
#define ROUNDINGS(...) FROM(0, __VA_ARGS__) WITH4(4, 8, 11, 12, __VA_ARGS__)
#define SIXTEEN(...) FROM(0, __VA_ARGS__) FROM(4, __VA_ARGS__) FROM(8, __VA_ARGS__) FROM(12, __VA_ARGS__)
#define PREDICATES(...) SIXTEEN(__VA_ARGS__) WITH4(17, 22, 24, 29, __VA_ARGS__)
#define STRING_MODES(...) WITH4(0x00, 0x45, 0x1a, 0x3f, __VA_ARGS__) WITH4(0x71, 0x06, 0x38, 0x4c, __VA_ARGS__)

/* Tests each of the last arguments, which are names without their first underscore. */
#define TEST(noted, repeat, operands, ...) EXPAND(EXPAND(EXPAND(EACH(noted, repeat, operands, __VA_ARGS__))))
#define EACH(noted, repeat, operands, name, ...)                                                       \
    static void call_##name(const struct round *in) { APPLY(repeat, noted, _##name, SPREAD operands) } \
    __attribute__((constructor)) static void test_##name(void) { run("_" #name, call_##name); }        \
    __VA_OPT__(EACH_AGAIN PARENTHESES(noted, repeat, operands, __VA_ARGS__))
#define EACH_AGAIN() EACH
#define PARENTHESES ()
#define APPLY(macro, ...) macro(__VA_ARGS__)
#define SPREAD(...) __VA_ARGS__
#define EXPAND(...) EXPAND_4(EXPAND_4(EXPAND_4(EXPAND_4(__VA_ARGS__))))
#define EXPAND_4(...) EXPAND_1(EXPAND_1(EXPAND_1(EXPAND_1(__VA_ARGS__))))
#define EXPAND_1(...) __VA_ARGS__
