#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition)                                                                              \
  ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), exit(1)))
