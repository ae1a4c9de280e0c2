// Makes an uncaught exception end as on Linux: in std::terminate, which can name it.
//
// A WebAssembly throw does not know whether anything will catch it, so the bottom of each stack is noexcept.

// No C++ header is included, so that the runtime can be built before the C++ library is.
extern "C" {
int __real___main_void();
void __real___wasm_call_ctors();

int __wrap___main_void() noexcept { return __real___main_void(); }

void __wrap___wasm_call_ctors() noexcept { __real___wasm_call_ctors(); }

void *__rove_run_guarded(void *(*routine)(void *), void *argument) noexcept { return routine(argument); }
}
