// Each `parallel` directive is followed by its verdict: `yes`, or `no` and words of the reason.
#include <algorithm>
#include <cerrno>
#include <cmath>
#include <vector>

extern "C" int omp_get_thread_num();

int alive;
struct Counted { Counted() { alive++; } int value; };
struct Farewell { ~Farewell() { alive--; } int value; };
struct Generator { unsigned state = 1; unsigned next() { return state *= 3; } };
struct Shape { virtual double area() const; };
extern thread_local std::vector<int> pool;
namespace library { double elsewhere(int); }

template <class Body> void each(int n, Body body) {
#pragma omp parallel for // no: asks about its team
  for (int i = 0; i < n; i++) body(i);
}

void regions(std::vector<double> &v, const Shape &shape, int n, int &count) {
#pragma omp parallel for firstprivate(n) // yes
  for (std::size_t i = 0; i < v.size(); i++) {
    std::vector<double> own(n, 1.0);
    errno = 0;
    v[i] = std::max(std::exp(v[i]), [&] { return own.at(0); }());
  }
#pragma omp parallel for // yes
  for (double &x : v) x = 1;

  // One location, two instantiations: the one that fails decides.
  each(n, [&](int i) { v[i] = i; });
  each(n, [&](int i) { v[i] = omp_get_thread_num(); });

  Counted counted, several[2];
  Farewell farewell;
  Generator generator;
#pragma omp parallel for private(counted) // no: `counted`
  for (int i = 0; i < n; i++) v[i] = i;
#pragma omp parallel for private(several) // no: `several`
  for (int i = 0; i < n; i++) v[i] = i;
#pragma omp parallel for private(farewell) // no: `farewell`
  for (int i = 0; i < n; i++) v[i] = farewell.value = i;
#pragma omp parallel for private(generator) // no: `generator`
  for (int i = 0; i < n; i++) v[i] = generator.next();
#pragma omp parallel for firstprivate(generator) // no: `generator`
  for (int i = 0; i < n; i++) v[i] = generator.next();
#pragma omp parallel for firstprivate(count) // no: `count`
  for (int i = 0; i < n; i++) v[i] = count++;
#pragma omp parallel for // no: through a pointer
  for (int i = 0; i < n; i++) v[i] = shape.area();
#pragma omp parallel for // no: thread-local variable
  for (int i = 0; i < n; i++) v[i] = pool.size();
#pragma omp parallel for // no: calls `library::elsewhere`
  for (int i = 0; i < n; i++) v[i] = library::elsewhere(i);
}

struct Solver {
  int step = 0;
  double values[8];
  void run();
};

void Solver::run() {
#pragma omp parallel for // yes
  for (int i = 0; i < 8; i++) values[i] = step;
#pragma omp parallel for firstprivate(step) // no: `step`
  for (int i = 0; i < 8; i++) values[i] = step++;
}
