// The C++ library with threads, files and exceptions. THROW_IN names a place to throw from.
#include <filesystem>
#include <fstream>
#include <future>
#include <iostream>
#include <omp.h>
#include <thread>

#include "expect.h"

static void throw_if_asked(const std::string &place) {
  const char *asked = getenv("THROW_IN");
  if (asked && place == asked)
    throw std::runtime_error("thrown in " + place);
}

static const bool initialized = (throw_if_asked("constructor"), true);
static std::atomic<int> threads_ended;

struct Farewell {
  ~Farewell() { threads_ended++; }
};

// An exception may leave a function, a task's body or a critical, as long as it stays in its construct.
static int catch_in_regions() {
  int caught = 0;
  long double wide = 0;
#pragma omp parallel for reduction(+ : caught) schedule(dynamic)
  for (int i = 0; i < 100; i++) {
    std::string text = std::to_string(i);
    try {
      (void)std::stoi("x" + text);
    } catch (const std::invalid_argument &) {
#pragma omp critical
      caught += std::stoi(text) == i;
#pragma omp atomic
      wide += 1;
    }
  }
#pragma omp parallel
#pragma omp single
  {
    std::string text = "no number";
#pragma omp task firstprivate(text) shared(caught)
    try {
      (void)std::stoi(text);
    } catch (...) {
      caught++;
    }
  }
  EXPECT(wide == 100);
  return caught;
}

int main() {
  throw_if_asked("main");
  std::thread([] {
    thread_local Farewell farewell;
    throw_if_asked("thread");
    std::filesystem::create_directories("results/deep");
    std::ofstream("results/deep/value.txt") << 2.5L << ' ' << std::thread::hardware_concurrency();
  }).join();
  double value;
  int processors;
  EXPECT(std::ifstream("results/deep/value.txt") >> value >> processors && value == 2.5 && processors == 3);
  EXPECT(std::filesystem::file_size("results/deep/value.txt") == 5 && threads_ended == 1);
  EXPECT(std::filesystem::remove_all("results") == 3 && initialized);
  EXPECT(catch_in_regions() == 101);

#pragma omp parallel
  throw_if_asked("region");

  auto failing = std::async(std::launch::async, [] { return std::filesystem::file_size("absent"); });
  try {
    (void)failing.get();
  } catch (const std::filesystem::filesystem_error &error) {
    std::cout << "caught the error about " << error.path1() << std::endl;
  }
}
