/* Flang calls these two functions of C23 for IEEE_GET_MODES and IEEE_SET_MODES, and musl lacks them. Rounding is the
 * only mode that a guest has. */
#include <fenv.h>

__attribute__((weak)) int fegetmode(int *modes) {
  *modes = fegetround();
  return 0;
}

__attribute__((weak)) int fesetmode(const int *modes) { return fesetround(*modes); }
