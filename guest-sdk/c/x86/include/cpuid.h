/* What the processor can do. It has the extensions whose intrinsics are fast here, on every host. */
#pragma once
#pragma clang system_header

/* Leaf 1, in edx */
#define bit_MMX (1 << 23)
#define bit_SSE (1 << 25)
#define bit_SSE2 (1 << 26)
/* Leaf 1, in ecx */
#define bit_SSE3 (1 << 0)
#define bit_PCLMUL (1 << 1)
#define bit_SSSE3 (1 << 9)
#define bit_FMA (1 << 12)
#define bit_SSE4_1 (1 << 19)
#define bit_SSE4_2 (1 << 20)
#define bit_POPCNT (1 << 23)
#define bit_AES (1 << 25)
#define bit_XSAVE (1 << 26)
#define bit_OSXSAVE (1 << 27)
#define bit_AVX (1 << 28)
#define bit_F16C (1 << 29)
/* Leaf 7, in ebx */
#define bit_BMI (1 << 3)
#define bit_AVX2 (1 << 5)
#define bit_BMI2 (1 << 8)
#define bit_AVX512F (1 << 16)
#define bit_AVX512DQ (1 << 17)
#define bit_AVX512BW (1 << 30)
#define bit_AVX512VL (1u << 31)

/* Gives eax, ebx, ecx or edx, by a number from 0 to 3. */
unsigned __rove_cpuid(unsigned __leaf, unsigned __subleaf, int __register) __asm__("__rove_cpuid");

#define __cpuid_count(leaf, subleaf, a, b, c, d)                                            \
    do {                                                                                    \
        unsigned __asked = (leaf), __within = (subleaf);                                    \
        (a) = __rove_cpuid(__asked, __within, 0), (b) = __rove_cpuid(__asked, __within, 1); \
        (c) = __rove_cpuid(__asked, __within, 2), (d) = __rove_cpuid(__asked, __within, 3); \
    } while (0)
#define __cpuid(leaf, a, b, c, d) __cpuid_count(leaf, 0, a, b, c, d)

static __inline__ void __cpuidex(int __registers[4], int __leaf, int __subleaf) {
    __cpuid_count(__leaf, __subleaf, __registers[0], __registers[1], __registers[2], __registers[3]);
}

static __inline__ unsigned __get_cpuid_max(unsigned __range, unsigned *__signature) {
    if (__signature)
        *__signature = __rove_cpuid(__range, 0, 1);
    return __rove_cpuid(__range, 0, 0);
}

static __inline__ int __get_cpuid_count(unsigned __leaf, unsigned __subleaf, unsigned *__a, unsigned *__b,
                                        unsigned *__c, unsigned *__d) {
    if (__leaf > __get_cpuid_max(__leaf & 0x80000000, 0))
        return 0;
    __cpuid_count(__leaf, __subleaf, *__a, *__b, *__c, *__d);
    return 1;
}

static __inline__ int __get_cpuid(unsigned __leaf, unsigned *__a, unsigned *__b, unsigned *__c, unsigned *__d) {
    return __get_cpuid_count(__leaf, 0, __a, __b, __c, __d);
}
