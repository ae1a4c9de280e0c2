/* SSE4.2's comparisons of strings, which SIMDe lacks. */
#include <nmmintrin.h>
#include <stdbool.h>

enum { IS_WIDE = 0x01, IS_SIGNED = 0x02, AGGREGATION = 0x0c, POLARITY = 0x30 };

struct string {
    int units[16], length;
};

static struct string unpack(__m128i vector, const int *length, int size, int mode) {
    simde__m128i_private lanes = simde__m128i_to_private(vector);
    struct string string = {.length = size};
    for (int at = size - 1; at >= 0; at--) {
        if (mode & IS_WIDE)
            string.units[at] = mode & IS_SIGNED ? lanes.i16[at] : lanes.u16[at];
        else
            string.units[at] = mode & IS_SIGNED ? lanes.i8[at] : lanes.u8[at];
        if (length ? at == labs(*length) : string.units[at] == 0)
            string.length = at;
    }
    return string;
}

/* Whether `text` matches `pattern` at this place. */
static bool matches(const struct string *pattern, const struct string *text, int at, int size, int mode) {
    int unit = text->units[at];
    bool found = false;
    switch (mode & AGGREGATION) {
    case _SIDD_CMP_EQUAL_ANY:
        for (int other = 0; other < pattern->length; other++)
            found |= unit == pattern->units[other];
        return found && at < text->length;
    case _SIDD_CMP_RANGES:
        for (int low = 0; low + 1 < pattern->length; low += 2)
            found |= pattern->units[low] <= unit && unit <= pattern->units[low + 1];
        return found && at < text->length;
    case _SIDD_CMP_EQUAL_EACH:
        if (at < pattern->length && at < text->length)
            return unit == pattern->units[at];
        return at >= pattern->length && at >= text->length;
    default:
        /* A pattern that runs off the end of the vector may go on in the next. */
        for (int step = 0; step < pattern->length && at + step < size; step++)
            if (at + step >= text->length || text->units[at + step] != pattern->units[step])
                return false;
        return true;
    }
}

struct __rove_string_comparison __rove_compare_strings(__m128i a, __m128i b, const int *lengths, int mode) {
    int size = mode & IS_WIDE ? 8 : 16;
    struct string pattern = unpack(a, lengths, size, mode), text = unpack(b, lengths ? lengths + 1 : NULL, size, mode);
    unsigned bits = 0;
    for (int at = 0; at < size; at++)
        bits |= matches(&pattern, &text, at, size, mode) << at;
    if (mode & _SIDD_NEGATIVE_POLARITY)
        bits ^= (1 << ((mode & POLARITY) == _SIDD_MASKED_NEGATIVE_POLARITY ? text.length : size)) - 1;

    simde__m128i_private mask = {.u64 = {bits}};
    for (int byte = 0; mode & _SIDD_UNIT_MASK && byte < 16; byte++)
        mask.i8[byte] = -(bits >> byte * size / 16 & 1);
    return (struct __rove_string_comparison){
        .__mask = simde__m128i_from_private(mask),
        .__index = !bits ? size : mode & _SIDD_MOST_SIGNIFICANT ? 31 - __builtin_clz(bits) : __builtin_ctz(bits),
        .__is_any = bits != 0,
        .__is_first = bits & 1,
        .__is_none_and_goes_on = !bits && text.length == size,
        .__a_ends = pattern.length < size,
        .__b_ends = text.length < size,
    };
}
