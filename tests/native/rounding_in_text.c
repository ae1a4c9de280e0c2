// flags: -frounding-math
#include <fenv.h>
#include <stdlib.h>

#include "show.h"

int main(void) {
  static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  static const char *const texts[] = {"0.1",   "-0.1",   "2.5",      "1e-30",   "-1e-400",
                                      "1e400", "-1e400", "0.999999", "123456.5"};
  for (size_t mode = 0; mode < COUNT(modes); mode++) {
    fesetround(modes[mode]);
    for (size_t i = 0; i < COUNT(texts); i++) {
      double number = strtod(texts[i], NULL);
      printf("%a %.0f %.2f %.3e %g %.2a\n", number, number, number, number, number, number);
    }
  }
}
