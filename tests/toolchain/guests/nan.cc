// Prints NaNs of both signs, among other arguments of every size.
#include <cmath>
#include <cstdio>
#include <cwchar>
#include <iostream>

int main() {
  volatile double zero = 0;
  for (double nan : {zero / zero, -(zero / zero)}) {
    std::printf("%d %f %lld %*.*e %s %LG %% %hhd %+a %zu %g %g\n", -1, nan, -2LL, 4, 1, nan, "%f", (long double)nan,
                -3, nan, sizeof nan, -zero, -1 / zero);
    std::printf("%3$f %1$lld %4$*2$F\n", -1LL, 4, nan, nan);
    wchar_t wide[8];
    std::swprintf(wide, 8, L"%f", nan);
    std::printf("%ls ", wide);
    std::cout << nan << ' ' << float(nan) << '\n';
  }
}
