/* A system call is a function of the guest's, and inside the library SYS_NAME is that function's
 * address. So a call is direct, and a module holds only the ones that it can reach. */
#define __SYSCALL_LL_E(x) (x)
#define __SYSCALL_LL_O(x) (x)
#define IPC_64 0

#define __ROVE_CALL(n, ...) return ((__rove_system_call *)n)(__VA_ARGS__)

static inline long __syscall0(long n) { __ROVE_CALL(n, 0, 0, 0, 0, 0, 0); }
static inline long __syscall1(long n, long a) { __ROVE_CALL(n, a, 0, 0, 0, 0, 0); }
static inline long __syscall2(long n, long a, long b) { __ROVE_CALL(n, a, b, 0, 0, 0, 0); }
static inline long __syscall3(long n, long a, long b, long c) { __ROVE_CALL(n, a, b, c, 0, 0, 0); }
static inline long __syscall4(long n, long a, long b, long c, long d) { __ROVE_CALL(n, a, b, c, d, 0, 0); }
static inline long __syscall5(long n, long a, long b, long c, long d, long e) { __ROVE_CALL(n, a, b, c, d, e, 0); }
static inline long __syscall6(long n, long a, long b, long c, long d, long e, long f) { __ROVE_CALL(n, a, b, c, d, e, f); }
