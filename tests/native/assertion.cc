// A failed assertion names the program, the place and the function with its parameters.
#include <cassert>
#include <cstdio>

namespace mesh {
int refine(int level, double) {
  assert(level < 3 && "too deep");
  return level;
}
}

int main(int count, char **) {
  std::printf("%d\n", mesh::refine(count, 0));
  std::fflush(stdout);
  return mesh::refine(count + 5, 0);
}
