// Joins WebAssembly's exceptions to libstdc++.
//
// The engine unwinds the stack itself. Where a function has typed handlers, clang's code asks which of
// them catches the exception. Its tables number their landing pads as GCC's do for setjmp exceptions, so
// the library is built for those, and its personality routine gives the answer.
#include <cxxabi.h>
#include <exception>
#include <unwind.h>

// Clang's code knows this layout, and the variable below.
struct _Unwind_Context {
  unsigned landing_pad;
  void *table;
  int selector;
};

extern "C" {
thread_local _Unwind_Context __wasm_lpad_context;

_Unwind_Reason_Code __gxx_personality_sj0(int version, _Unwind_Action, _Unwind_Exception_Class, _Unwind_Exception *,
                                          _Unwind_Context *);

_Unwind_Reason_Code _Unwind_CallPersonality(_Unwind_Exception *exception) {
  auto ask = [exception](int actions) {
    return __gxx_personality_sj0(1, _Unwind_Action(actions), exception->exception_class, exception,
                                 &__wasm_lpad_context);
  };
  __wasm_lpad_context.selector = 0;
  _Unwind_Reason_Code found = ask(_UA_SEARCH_PHASE);
  // Only the second phase names the handler.
  return found == _URC_HANDLER_FOUND ? ask(_UA_CLEANUP_PHASE | _UA_HANDLER_FRAME) : found;
}

// The routine takes one off, and then counts from 1.
_Unwind_Word _Unwind_GetIP(_Unwind_Context *context) { return context->landing_pad + 2; }
void *_Unwind_GetLanguageSpecificData(_Unwind_Context *context) { return context->table; }

void _Unwind_SetGR(_Unwind_Context *context, int index, _Unwind_Word value) {
  if (index == 1)
    context->selector = value;
}

// Control is at the landing pad already, and the tables hold no relative addresses.
void _Unwind_SetIP(_Unwind_Context *, _Unwind_Word) {}
_Unwind_Ptr _Unwind_GetRegionStart(_Unwind_Context *) { return 0; }
_Unwind_Ptr _Unwind_GetDataRelBase(_Unwind_Context *) { return 0; }
_Unwind_Ptr _Unwind_GetTextRelBase(_Unwind_Context *) { return 0; }

void _Unwind_DeleteException(_Unwind_Exception *exception) {
  if (exception->exception_cleanup)
    exception->exception_cleanup(_URC_FOREIGN_EXCEPTION_CAUGHT, exception);
}

static thread_local _Unwind_Exception *last_thrown;
// While this many are in flight, the last one thrown has not been caught.
static thread_local int in_flight;

_Unwind_Reason_Code _Unwind_SjLj_RaiseException(_Unwind_Exception *exception) {
  last_thrown = exception;
  in_flight = std::uncaught_exceptions();
  __builtin_wasm_throw(0, exception);
}

_Unwind_Reason_Code _Unwind_SjLj_Resume_or_Rethrow(_Unwind_Exception *exception) {
  return _Unwind_SjLj_RaiseException(exception);
}

// Where an exception meets a noexcept function or the edge of a parallel region, clang calls
// std::terminate without catching it first. std::terminate calls this, so that it can name the exception.
void __rove_catch_in_flight() noexcept {
  if (in_flight && in_flight == std::uncaught_exceptions())
    abi::__cxa_begin_catch(last_thrown);
}
}
