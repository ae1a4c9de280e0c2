/* Chooses its code as portable programs do: by macros, by <cpuid.h> and by inline assembly. */
#include <cpuid.h>
#include <stdio.h>

int main(void) {
    int plain[4], keeping_ebx[4];
    unsigned a, b, c, d, leaf = 7, subleaf = 0;
    __asm__ volatile("cpuid"
                     : "=a"(plain[0]), "=b"(plain[1]), "=c"(plain[2]), "=d"(plain[3])
                     : "0"(1), "2"(0));
    __asm__ __volatile__("xchgl %%ebx, %1\n\t"
                         "cpuid; xchgl %%ebx, %1"
                         : "+a"(leaf), "=&r"(keeping_ebx[1]), "+c"(subleaf), "=d"(keeping_ebx[3])
                         :
                         : "cc");
    if (!__get_cpuid(1, &a, &b, &c, &d) || c != plain[2] || d != plain[3])
        return 1;
    printf("line %d: sse2 %d, sse4.1 %d, avx2 %d, fma %d, avx512 %d;", __builtin_LINE(), !!(d & bit_SSE2),
           !!(c & bit_SSE4_1), !!(keeping_ebx[1] & bit_AVX2), !!(c & bit_FMA), !!(keeping_ebx[1] & bit_AVX512F));
#ifdef __SSE2__
    printf(" SSE2");
#endif
#ifdef __SSE4_1__
    printf(" SSE4.1");
#endif
#ifdef __AVX2__
    printf(" AVX2");
#endif
#ifdef __FMA__
    printf(" FMA");
#endif
    return 0;
}
