// What programs do with the vector types and headers, besides calling intrinsics.
extern "C" {
#include <immintrin.h>
}
#include <atomic>
#include <cfenv>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <thread>

static const char *kind(__m128) { return "ps"; }
static const char *kind(__m128d) { return "pd"; }
static const char *kind(__m128i) { return "si"; }

static bool is_close(float estimate, float exact) { return std::fabs(estimate / exact - 1) < 1.5 / 4096; }

int main(int argc, char **) {
    __m128 floats = _mm_mul_ps(__m128{1.5f, 2, 3, 4}, _mm_set1_ps(argc)) + 1.0f;
    __m128d doubles = -_mm_cvtps_pd(floats);
    __m256i longs = __m256i{1, -1, 3, 4} + _mm256_set1_epi64x(argc);
    std::printf("%s %s %s: %g %g %lld\n", kind(floats), kind(doubles), kind(_mm_castps_si128(floats)), floats[0],
                doubles[1], longs[1]);
    std::printf("%d %d\n", is_close(_mm_rcp_ps(floats)[1], 1 / 3.0f),
                is_close(_mm256_rsqrt_ps(_mm256_set1_ps(floats[3]))[7], 1 / std::sqrt(5.0f)));

    void *aligned = _mm_malloc(100, 256);
    _mm_prefetch(static_cast<char *>(aligned), _MM_HINT_T0);
    std::printf("%zu\n", reinterpret_cast<std::uintptr_t>(aligned) % 256);
    _mm_free(aligned);

    std::atomic<bool> is_ready;
    is_ready = false;
    std::thread other([&] { is_ready = true; });
    unsigned long long before = __rdtsc();
    while (!is_ready)
        _mm_pause();
    other.join();
    _mm_mfence();
    std::printf("%d\n", __rdtsc() > before);

    _MM_SET_EXCEPTION_STATE(0);
    std::fesetround(FE_DOWNWARD);
    volatile float zero = 0, infinite = 1 / zero;
    std::printf("%x %g\n", _mm_getcsr(), infinite);
}
