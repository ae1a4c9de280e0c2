/* The runtime of -fsanitize=undefined: the records that clang passes to it, and how it reports. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct place {
    const char *file;
    uint32_t line, column;
};

struct type {
    enum : uint16_t { INTEGER, REAL, BIT_PRECISE_INTEGER } kind;
    /* A real's width in bits. For an integer, the logarithm of that, and then a bit that says it is signed. */
    uint16_t shape;
    /* In quotes. */
    char name[];
};

/* The value itself if it fits, and else its address. */
typedef uintptr_t value;

struct text {
    char letters[48];
};

static inline int bits_of(const struct type *type) {
    return type->kind == REAL ? type->shape : 1 << (type->shape >> 1);
}

static inline bool is_signed(const struct type *type) { return type->kind != REAL && type->shape & 1; }

__int128 __rove_ubsan_integer(const struct type *type, value number);
struct text __rove_ubsan_show(const struct type *type, value number);
#define SHOW(type, number) __rove_ubsan_show(type, number).letters

/* Reports only the first error at each place. */
__attribute__((format(printf, 2, 3))) void __rove_ubsan_report(struct place *place, const char *format, ...);
_Noreturn void __rove_ubsan_halt(void);
