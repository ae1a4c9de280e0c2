/* assert names the function with its parameters, as glibc's does. This header may be included again. */
#include_next <assert.h>

#undef assert_perror
#ifndef NDEBUG
#undef assert
#define assert(...) \
  ((__VA_ARGS__) ? (void)0 : __assert_fail(#__VA_ARGS__, __FILE__, __LINE__, __extension__ __PRETTY_FUNCTION__))
#endif

#if defined(_GNU_SOURCE) && defined(NDEBUG)
#define assert_perror(error) ((void)0)
#elif defined(_GNU_SOURCE)
#define assert_perror(error) \
  ((error) ? __assert_perror_fail(error, __FILE__, __LINE__, __extension__ __PRETTY_FUNCTION__) : (void)0)
#endif

__BEGIN_DECLS
_Noreturn void __assert_perror_fail(int, const char *, int, const char *);
__END_DECLS
