// Holds still at each stage of throwing and jumping, until a byte comes on stdin. The test restores it
// from a checkpoint every time. The argument says how the thread waits: `read`, `lock` or `spin`.
#include <atomic>
#include <csetjmp>
#include <cstring>
#include <exception>
#include <mutex>
#include <thread>
#include <unistd.h>

#include "expect.h"

static const char *how;

static void await_byte(const char *place) {
  char byte;
  printf("holding %s\n", place);
  fflush(stdout);
  EXPECT(read(STDIN_FILENO, &byte, 1) == 1);
}

static void hold(const char *place) {
  if (!strcmp(how, "read"))
    return await_byte(place);
  std::mutex mutex;
  enum Stage { starting, locked, waiting, released };
  std::atomic<Stage> stage{starting};
  std::thread other([&] {
    std::lock_guard<std::mutex> guard(mutex);
    stage = locked;
    while (stage != waiting)
      std::this_thread::yield();
    await_byte(place);
    stage = released;
  });
  while (stage != locked)
    std::this_thread::yield();
  stage = waiting;
  if (!strcmp(how, "lock"))
    std::lock_guard<std::mutex> guard(mutex);
  while (stage != released) {
  }
  other.join();
}

struct Failure {
  long long code;
};

struct Guard {
  ~Guard() {
    hold("in a destructor during a throw");
    printf("exceptions in flight: %d\n", std::uncaught_exceptions());
  }
};

__attribute__((noinline)) static void fail(long long code) {
  Guard guard;
  hold("in a try");
  throw Failure{code};
}

static void exceptions(double live) {
  try {
    try {
      fail(1LL << 40);
    } catch (int) {
      puts("the wrong handler");
    } catch (Failure &failure) {
      hold("in a catch");
      failure.code++;
      throw;
    }
  } catch (const Failure &failure) {
    printf("caught %lld with %.1f\n", failure.code, live);
  }
}

static std::jmp_buf target;

__attribute__((noinline)) static void jump(int value) {
  hold("between setjmp and longjmp");
  std::longjmp(target, value);
}

__attribute__((noinline)) static void jumps() {
  if (int value = setjmp(target))
    printf("jumped with %d\n", value);
  else
    jump(5);
}

int main(int argc, char **argv) {
  how = argv[1];
  exceptions(argc * 1.25);
  jumps();
}
