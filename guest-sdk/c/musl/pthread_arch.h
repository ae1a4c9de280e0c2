/* The linker lays out thread-local data, so the thread pointer is an ordinary part of it. */
extern hidden _Thread_local uintptr_t __rove_thread_pointer;

#define __get_tp() __rove_thread_pointer
