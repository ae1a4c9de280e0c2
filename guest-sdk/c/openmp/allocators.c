/* OpenMP's memory allocators. Alignment, pool size and fallback are kept; other traits are hints. */
#include "host.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct allocator {
    size_t alignment, pool_size, used;
    omp_uintptr_t fallback;
    omp_allocator_handle_t fallback_allocator;
};

/* Lies just before the memory that it describes. */
struct block {
    _Alignas(16) void *start;
    size_t size;
    omp_allocator_handle_t allocator;
};

static struct allocator from_variable;

static void read_variable(void) {
    from_variable = (struct allocator){
        .alignment = host(get)(ALLOCATOR_ALIGNMENT, 0),
        .pool_size = host(get)(ALLOCATOR_POOL_SIZE, 0),
        .fallback = omp_atv_default_mem_fb + host(get)(ALLOCATOR_FALLBACK, 0),
        .fallback_allocator = omp_default_mem_alloc,
    };
}

/* Null for the predefined allocators, which are all alike. */
static struct allocator *traits_of(omp_allocator_handle_t handle) {
    if (handle == ALLOCATOR_WITH_TRAITS) {
        static pthread_once_t once = PTHREAD_ONCE_INIT;
        pthread_once(&once, read_variable);
        return &from_variable;
    }
    return handle > omp_thread_mem_alloc ? (struct allocator *)handle : NULL;
}

omp_allocator_handle_t omp_init_allocator(omp_memspace_handle_t space, int count, const omp_alloctrait_t traits[]) {
    struct allocator made = {.alignment = 1, .pool_size = SIZE_MAX, .fallback = omp_atv_default_mem_fb};
    for (const omp_alloctrait_t *trait = traits; trait < traits + count; trait++) {
        if (trait->value == omp_atv_default)
            continue;
        switch (trait->key) {
        case omp_atk_alignment: made.alignment = trait->value; break;
        case omp_atk_pool_size: made.pool_size = trait->value; break;
        case omp_atk_fallback: made.fallback = trait->value; break;
        case omp_atk_fb_data: made.fallback_allocator = trait->value; break;
        default: break;
        }
    }
    bool lacks_fallback = made.fallback == omp_atv_allocator_fb && !made.fallback_allocator;
    struct allocator *kept = __builtin_popcountl(made.alignment) != 1 || lacks_fallback ? NULL : malloc(sizeof made);
    return kept ? (omp_allocator_handle_t)memcpy(kept, &made, sizeof made) : omp_null_allocator;
}

void omp_destroy_allocator(omp_allocator_handle_t allocator) {
    if (allocator != ALLOCATOR_WITH_TRAITS)
        free(traits_of(allocator));
}

void omp_set_default_allocator(omp_allocator_handle_t allocator) { host(set)(DEFAULT_ALLOCATOR, allocator); }
omp_allocator_handle_t omp_get_default_allocator(void) { return host(get)(DEFAULT_ALLOCATOR, 0); }

static void *from_heap(size_t alignment, size_t size, omp_allocator_handle_t allocator) {
    size_t lead = alignment > sizeof(struct block) ? alignment : sizeof(struct block);
    void *start;
    if (size > SIZE_MAX - lead || posix_memalign(&start, lead, lead + size) != 0)
        return NULL;
    struct block *block = (struct block *)((char *)start + lead) - 1;
    *block = (struct block){start, size, allocator};
    return block + 1;
}

static bool reserve(struct allocator *traits, size_t size) {
    size_t used = __atomic_load_n(&traits->used, __ATOMIC_SEQ_CST);
    while (size <= traits->pool_size - used)
        if (__atomic_compare_exchange_n(&traits->used, &used, used + size, true, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
            return true;
    return false;
}

void *omp_aligned_alloc(size_t alignment, size_t size, omp_allocator_handle_t allocator) {
    if (size == 0)
        return NULL;
    if (allocator == omp_null_allocator)
        allocator = omp_get_default_allocator();
    struct allocator *traits = traits_of(allocator);
    if (!traits)
        return from_heap(alignment, size, allocator);
    if (alignment < traits->alignment)
        alignment = traits->alignment;
    if (reserve(traits, size)) {
        void *memory = from_heap(alignment, size, allocator);
        if (memory)
            return memory;
        __atomic_sub_fetch(&traits->used, size, __ATOMIC_SEQ_CST);
    }
    switch (traits->fallback) {
    case omp_atv_null_fb: return NULL;
    case omp_atv_abort_fb: __rove_omp_fail("an allocator with abort_fb is out of memory");
    case omp_atv_allocator_fb: return omp_aligned_alloc(alignment, size, traits->fallback_allocator);
    default: return from_heap(alignment, size, omp_default_mem_alloc);
    }
}

void omp_free(void *memory, omp_allocator_handle_t allocator) {
    if (!memory)
        return;
    struct block *block = (struct block *)memory - 1;
    if (traits_of(block->allocator))
        __atomic_sub_fetch(&traits_of(block->allocator)->used, block->size, __ATOMIC_SEQ_CST);
    free(block->start);
}

void *omp_alloc(size_t size, omp_allocator_handle_t allocator) { return omp_aligned_alloc(1, size, allocator); }

void *omp_aligned_calloc(size_t alignment, size_t count, size_t size, omp_allocator_handle_t allocator) {
    void *memory = __builtin_mul_overflow(count, size, &size) ? NULL : omp_aligned_alloc(alignment, size, allocator);
    return memory ? memset(memory, 0, size) : NULL;
}

void *omp_calloc(size_t count, size_t size, omp_allocator_handle_t allocator) {
    return omp_aligned_calloc(1, count, size, allocator);
}

void *omp_realloc(void *old, size_t size, omp_allocator_handle_t allocator, omp_allocator_handle_t old_allocator) {
    if (!old)
        return omp_alloc(size, allocator);
    struct block *block = (struct block *)old - 1;
    void *memory = omp_alloc(size, allocator ? allocator : block->allocator);
    if (memory)
        memcpy(memory, old, size < block->size ? size : block->size);
    if (memory || size == 0)
        omp_free(old, old_allocator);
    return memory;
}

void *__kmpc_alloc(int32_t gtid, size_t size, omp_allocator_handle_t allocator) { return omp_alloc(size, allocator); }

void *__kmpc_aligned_alloc(int32_t gtid, size_t alignment, size_t size, omp_allocator_handle_t allocator) {
    return omp_aligned_alloc(alignment, size, allocator);
}

void __kmpc_free(int32_t gtid, void *memory, omp_allocator_handle_t allocator) { omp_free(memory, allocator); }

omp_allocator_handle_t __kmpc_init_allocator(int32_t gtid, omp_memspace_handle_t space, int count,
                                             const omp_alloctrait_t traits[]) {
    return omp_init_allocator(space, count, traits);
}

void __kmpc_destroy_allocator(int32_t gtid, omp_allocator_handle_t allocator) { omp_destroy_allocator(allocator); }
