/* Each line that ends in a comment has undefined behaviour, of which the comment is the report. */
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

static volatile int one = 1;
static volatile long double sink;

__attribute__((nonnull)) static void needs(int *pointer) {}
__attribute__((returns_nonnull)) static int *gives(int *pointer) {
    return pointer; // null pointer returned from function declared to never return null
}

int main(void) {
    int zero = one - 1, lowest = INT_MIN, pair[2][2] = {0}, *null = NULL;
    char *odd = (char *)pair + one;
    union { char byte; bool truth; } seven = {7};
    __int128 vast = (__int128)one << 126;
    gives(null);
    for (int round = 0; round < 2; round++)
        sink = INT_MAX + one; // signed integer overflow: 2147483647 + 1 cannot be represented in type 'int'
    sink = LONG_MIN - one; // signed integer overflow: -9223372036854775808 - 1 cannot be represented in type 'long'
    sink = vast * 2; // signed integer overflow: 0x40000000000000000000000000000000 * 2 cannot be represented
    sink = -lowest; // negation of -2147483648 cannot be represented in type 'int'; cast to an unsigned type
    sink = 1 << -one; // shift exponent -1 is negative
    sink = 1u << 32 * one; // shift exponent 32 is too large for 32-bit type 'unsigned int'
    sink = -one << 1; // left shift of negative value -1
    sink = 3 * one << 31; // left shift of 3 by 31 places cannot be represented in type 'int'
    sink = pair[0][2 * one]; // index 2 out of bounds for type 'int[2]'
    sink = *(int *)odd; // load of misaligned address 0x
    sink = (int)(1e10f * one); // 1e+10 is outside the range of representable values of type 'int'
    sink = (char)(-1e3 * one); // -1000 is outside the range of representable values of type 'char'
    sink = (int)(1e30L * one); // 1e+30 is outside the range of representable values of type 'int'
    sink = seven.truth; // load of value 7, which is not a valid value for type 'bool'
    sink = sizeof(char[zero]); // variable length array bound evaluates to non-positive value 0
    sink = __builtin_ctz(zero); // passing zero to __builtin_ctz(), which is not a valid argument
    sink = !(null + one); // applying non-zero offset 4 to null pointer
    needs(null); // null pointer passed as argument 1, which is declared to never be null
    puts("went on");
    fflush(stdout);
    __builtin_unreachable(); // execution reached an unreachable program point
}
