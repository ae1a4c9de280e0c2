/* Array sections in the calls that use their buffers after they have returned.
 *
 * The compiler would pass such a call a temporary copy, so the modules have it pass a descriptor instead. The call must
 * then work as if the section's elements followed one another in memory. */
#pragma once

#include "arguments.h"

#include <ISO_Fortran_binding.h>

/* What one call has made for its sections. It starts as all zeros. */
struct sections {
    int error;
    /* No call has more than two buffers. */
    MPI_Datatype types[2];
    struct copy *copies;
};

bool has_gaps(const CFI_cdesc_t *array) INTERNAL(has_gaps);
MPI_Datatype describe_section(struct sections *sections, const CFI_cdesc_t *array, int count, MPI_Datatype type)
    INTERNAL(describe_section);
void *copy_section(struct sections *sections, const CFI_cdesc_t *array, bool is_written) INTERNAL(copy_section);
void refuse_section(struct sections *sections) INTERNAL(refuse_section);
int hand_over(struct sections *sections, int error, const MPI_Request *request) INTERNAL(hand_over);

static inline bool is_contiguous(const CFI_cdesc_t *array) {
    return array->rank == 0 || (array->rank == 1 && array->dim[0].sm == (CFI_index_t)array->elem_len) ||
           !has_gaps(array);
}

/* The items where they are, with a datatype that steps over the gaps. */
static inline struct items items_of(struct sections *sections, const CFI_cdesc_t *array, int count, MPI_Datatype type) {
    MPI_Datatype whole = is_contiguous(array) ? MPI_DATATYPE_NULL : describe_section(sections, array, count, type);
    return (struct items){buffer_of(array->base_addr), whole ? 1 : count, whole ?: type};
}

/* A collective divides its buffers and combines them by one datatype, so it gets a copy that lasts until its end. */
static inline void *lasting_copy_of(struct sections *sections, const CFI_cdesc_t *array, bool is_written) {
    return is_contiguous(array) ? buffer_of(array->base_addr) : copy_section(sections, array, is_written);
}

static inline void *memory_of(struct sections *sections, const CFI_cdesc_t *array) {
    if (!is_contiguous(array))
        refuse_section(sections);
    return buffer_of(array->base_addr);
}

/* Follows the call, whose outcome is `error`. `request` is null if it starts none. */
static inline int end_sections(struct sections *sections, int error, const MPI_Request *request) {
    return sections->types[0] || sections->copies ? hand_over(sections, error, request) : error;
}
