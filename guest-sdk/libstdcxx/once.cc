// std::call_once must run again after an exception, but musl's pthread_once would wait for ever.
#include <atomic>
#include <mutex>

enum { FRESH = PTHREAD_ONCE_INIT, RUNNING, DONE };

extern "C" int __rove_call_once(pthread_once_t *flag, void (*function)()) {
  std::atomic_ref state(*flag);
  if (state == DONE)
    return 0;
  for (int seen = FRESH; !state.compare_exchange_strong(seen, RUNNING); seen = FRESH) {
    if (seen == DONE)
      return 0;
    state.wait(RUNNING);
  }
  auto end_as = [state](int outcome) {
    state = outcome;
    state.notify_all();
  };
  try {
    function();
  } catch (...) {
    end_as(FRESH);
    throw;
  }
  end_as(DONE);
  return 0;
}
