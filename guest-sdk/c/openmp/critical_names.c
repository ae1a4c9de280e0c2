/* Clang leaves the lock of each name of a `critical` undefined. These are the ones that it uses for an
 * unnamed one and for reductions. For any other, `rove cc` has to link a second time. */

__attribute__((weak)) long __rove_unnamed_lock[4] __asm__(".gomp_critical_user_.var");
__attribute__((weak)) long __rove_reduction_lock[4] __asm__(".gomp_critical_user_.reduction.var");
__attribute__((weak)) long __rove_atomic_reduction_lock[4] __asm__(".gomp_critical_user_.atomic_reduction.var");
