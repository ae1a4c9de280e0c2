#include "arguments.h"

struct places places;

char *text_of(const char *padded, size_t length) {
    while (length > 0 && padded[length - 1] == ' ')
        length--;
    return strndup(padded, length);
}

char *string_of(const char *padded, size_t length) {
    while (length > 0 && *padded == ' ')
        padded++, length--;
    return text_of(padded, length);
}

void give_string(char *padded, size_t length, const char *string) {
    size_t kept = strnlen(string, length);
    memcpy(padded, string, kept);
    memset(padded + kept, ' ', length - kept);
}

/* From flang's library, in which a negative unit means all. */
void _FortranAFlush(int unit);
void flush_fortran_units(void) { _FortranAFlush(-1); }
