// Work and output inside try, inside catch, and in destructors while an exception is under way.
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <string>

static unsigned work(unsigned steps) {
  volatile unsigned state = 1;
  for (unsigned i = 0; i < steps; i++)
    state = state * 31 + i;
  return state;
}

static void say(const char *what, int number) {
  std::printf("%s %d %u\n", what, number, work(20 + number));
  std::fflush(stdout);
}

struct Guard {
  int number;
  ~Guard() {
    say(std::uncaught_exceptions() ? "unwinding" : "leaving", number);
    try {
      throw number;
    } catch (int caught) {
      say("caught in a destructor", caught);
    }
  }
};

// After a plain throw, the library calls the object's destructor through a pointer of another type. That
// works only in a rewritten module, and this program must also run as it is.
static void fail(const std::string &message) {
  std::rethrow_exception(std::make_exception_ptr(std::runtime_error(message)));
}

static void descend(int depth, int kind) {
  Guard guard{depth};
  if (depth > 0)
    descend(depth - 1, kind);
  else if (kind == 0)
    fail("error " + std::to_string(work(9)));
  else if (kind == 1)
    throw 2.5;
  say("returning", depth);
}

static void pass_on(int kind) {
  try {
    descend(3, kind);
  } catch (const std::exception &error) {
    say(error.what(), kind);
    throw;
  }
}

[[gnu::noinline]] static void throw_past_a_destructor(int number, volatile long long &total) {
  struct Count {
    volatile long long &total;
    ~Count() { total = total + 1; }
  } count{total};
  throw number;
}

int main(int argc, char **argv) {
  std::exception_ptr kept;
  for (int kind = 0; kind < 3; kind++) {
    try {
      pass_on(kind);
    } catch (double value) {
      say("double", (int)value);
    } catch (...) {
      say("something", kind);
      kept = std::current_exception();
    }
  }
  try {
    std::rethrow_exception(kept);
  } catch (const std::runtime_error &error) {
    say(error.what(), 9);
  }
  volatile long long total = 0;
  for (int i = std::atoi(argv[argc - 1]); i > 0; i--) {
    try {
      throw_past_a_destructor(i, total);
    } catch (int number) {
      total = total + number;
    }
  }
  std::printf("total %lld\n", total);
}
