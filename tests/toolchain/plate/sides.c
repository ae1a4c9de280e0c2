/* The build system says what Fortran's names are in C, if it can. */
#ifdef HAVE_NAMES_H
#include "names.h"
#elif !defined FC_FUNC
#define FC_FUNC(name, capitals) name##_
#define FC_FUNC_(name, capitals) name##_
#endif

int FC_FUNC(iside, ISIDE)(const int *width, const int *height);

void FC_FUNC_(both_sides, BOTH_SIDES)(const int *width, const int *height, int *area) {
  *area = 2 * FC_FUNC(iside, ISIDE)(width, height);
}
