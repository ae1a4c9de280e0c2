// Threads use <filesystem> and relative paths at once. That links chdir, though nobody calls it.
#include <filesystem>
#include <fstream>
#include <string>

#include "expect.h"

int main() {
#pragma omp parallel for
  for (size_t size = 1; size <= 4; size++) {
    std::filesystem::path own = std::string(200, 'f') + std::to_string(size);
    std::ofstream(own) << std::string(size, 'x');
    for (int round = 0; round < 5000; round++)
      EXPECT(std::filesystem::file_size(own) == size);
    std::filesystem::remove(own);
  }
  std::filesystem::create_directory(std::filesystem::absolute("tmp").lexically_normal());
  EXPECT(std::filesystem::is_directory("tmp"));
  std::filesystem::create_directory("inner");
  std::filesystem::current_path("inner/.");
  EXPECT(std::filesystem::current_path() == "/.work/inner");
}
