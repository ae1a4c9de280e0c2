// Makes an uncaught exception end as on Linux: in std::terminate, which can name it.
//
// A WebAssembly throw does not know whether anything will catch it, so the bottom of each stack is
// noexcept. And where an exception meets a noexcept function or the edge of a parallel region, clang
// calls std::terminate without catching it first, so that is made up for here.

// No C++ header is included, so that the runtime can be built before libc++ is.
extern "C" {
int __real___main_void();
void __real___wasm_call_ctors();
int __real__Unwind_RaiseException(void *exception);
[[noreturn]] void __real__ZSt9terminatev();
unsigned __cxa_uncaught_exceptions();
void *__cxa_begin_catch(void *exception);

static thread_local void *last_thrown;
// While this many are in flight, the last one thrown has not been caught.
static thread_local unsigned in_flight;

int __wrap__Unwind_RaiseException(void *exception) {
  last_thrown = exception;
  in_flight = __cxa_uncaught_exceptions();
  return __real__Unwind_RaiseException(exception);
}

[[noreturn]] void __wrap__ZSt9terminatev() {
  if (in_flight && in_flight == __cxa_uncaught_exceptions())
    __cxa_begin_catch(last_thrown);
  __real__ZSt9terminatev();
}

int __wrap___main_void() noexcept { return __real___main_void(); }

void __wrap___wasm_call_ctors() noexcept { __real___wasm_call_ctors(); }

void *__rove_run_guarded(void *(*routine)(void *), void *argument) noexcept { return routine(argument); }
}
