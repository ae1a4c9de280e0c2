// Two teams of three within a team of two, and a region that runs on one thread.
#include "work.h"
#include <omp.h>

namespace solver {
struct Grid {
  void relax() {
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(3)
    work(20);
  }
};
} // namespace solver

int main(int argc, char **) {
  omp_set_max_active_levels(2);
  solver::Grid().relax();
#pragma omp parallel if (argc > 1)
  work(20);
}
