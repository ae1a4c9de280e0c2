// A WebAssembly throw does not know whether anything will catch it. These handlers at the bottom
// of each stack call std::terminate, which names the exception, before it would reach the host.

extern "C" {
#include "../libc/thread.h"

int __real___main_void();
void __real___wasm_call_ctors();
}

// Declared here so that the runtime can be built before libc++ is.
namespace std {
[[noreturn]] void terminate() noexcept;
}

template <class Body> static auto guarded(Body body) {
  try {
    return body();
  } catch (...) {
    std::terminate();
  }
}

extern "C" int __wrap___main_void() { return guarded(__real___main_void); }

extern "C" void __wrap___wasm_call_ctors() { guarded(__real___wasm_call_ctors); }

extern "C" void *__rove_run_guarded(thread_routine routine, void *argument) {
  return guarded([=] { return routine(argument); });
}
