#include "report.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__int128 __rove_ubsan_integer(const struct type *type, value number) {
    int unused = 128 - bits_of(type);
    unsigned __int128 bits = (unused == 0 ? *(unsigned __int128 *)number : number) << unused;
    return is_signed(type) ? (__int128)bits >> unused : (__int128)(bits >> unused);
}

static long double real(const struct type *type, value number) {
    union {
        value bits;
        float narrow;
        double wide;
    } inline_value = {number};
    return bits_of(type) == 32 ? inline_value.narrow : bits_of(type) == 64 ? inline_value.wide : *(long double *)number;
}

struct text __rove_ubsan_show(const struct type *type, value number) {
    struct text text = {"<unknown>"};
    if (type->kind == REAL && bits_of(type) >= 32) {
        snprintf(text.letters, sizeof text, "%Lg", real(type, number));
    } else if ((type->kind == INTEGER || type->kind == BIT_PRECISE_INTEGER) && bits_of(type) <= 128) {
        __int128 whole = __rove_ubsan_integer(type, number);
        if (is_signed(type) && whole == (int64_t)whole)
            snprintf(text.letters, sizeof text, "%lld", (long long)whole);
        else if (whole == (uint64_t)whole)
            snprintf(text.letters, sizeof text, "%llu", (unsigned long long)whole);
        else
            snprintf(text.letters, sizeof text, "0x%016lx%016lx", (uint64_t)(whole >> 64), (uint64_t)whole);
    }
    return text;
}

void __rove_ubsan_halt(void) { _exit(EXIT_FAILURE); }

void __rove_ubsan_report(struct place *place, const char *format, ...) {
    const uint32_t REPORTED = UINT32_MAX;
    uint32_t column = __atomic_exchange_n(&place->column, REPORTED, __ATOMIC_RELAXED);
    if (column == REPORTED)
        return;
    char what[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    dprintf(STDERR_FILENO, "%s:%u:%u: runtime error: %s\n", place->file ?: "<unknown>", place->line, column, what);
    const char *options = getenv("UBSAN_OPTIONS") ?: "";
    if (strstr(options, "halt_on_error=1") || strstr(options, "halt_on_error=true"))
        __rove_ubsan_halt();
}
