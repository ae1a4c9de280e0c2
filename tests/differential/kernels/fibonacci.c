/* Recursion that does almost nothing but call: the worst case for polls. */
#include <stdio.h>
#include <stdlib.h>

static unsigned fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

int main(int argc, char **argv) { printf("%u\n", fibonacci(atoi(argv[argc - 1]))); }
