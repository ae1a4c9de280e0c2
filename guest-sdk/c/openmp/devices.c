/* The device calls. The host is the only device, and has the number 0. */
#include "host.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static bool is_host(int device) { return device == 0 || device == omp_initial_device; }

int omp_get_num_devices(void) { return 0; }
int omp_get_initial_device(void) { return 0; }
int omp_get_device_num(void) { return 0; }
int omp_is_initial_device(void) { return 1; }

void *omp_target_alloc(size_t size, int device) { return is_host(device) ? malloc(size) : NULL; }
void omp_target_free(void *memory, int device) { free(memory); }
int omp_target_is_present(const void *memory, int device) { return is_host(device); }

int omp_target_memcpy(void *to, const void *from, size_t length, size_t to_offset, size_t from_offset,
                      int to_device, int from_device) {
    if (!is_host(to_device) || !is_host(from_device))
        return EINVAL;
    memmove((char *)to + to_offset, (const char *)from + from_offset, length);
    return 0;
}

int omp_target_memcpy_rect(void *to, const void *from, size_t element_size, int dimensions,
                           const size_t *volume, const size_t *to_offsets, const size_t *from_offsets,
                           const size_t *to_extents, const size_t *from_extents, int to_device,
                           int from_device) {
    if (!to && !from)
        return INT_MAX;
    if (!to || !from || dimensions < 1)
        return EINVAL;
    if (dimensions == 1)
        return omp_target_memcpy(to, from, element_size * *volume, element_size * *to_offsets,
                                 element_size * *from_offsets, to_device, from_device);
    size_t to_slab = element_size, from_slab = element_size;
    for (int inner = 1; inner < dimensions; inner++) {
        to_slab *= to_extents[inner];
        from_slab *= from_extents[inner];
    }
    int error = 0;
    for (size_t slab = 0; slab < *volume && !error; slab++)
        error = omp_target_memcpy_rect((char *)to + to_slab * (*to_offsets + slab),
                                       (const char *)from + from_slab * (*from_offsets + slab), element_size,
                                       dimensions - 1, volume + 1, to_offsets + 1, from_offsets + 1,
                                       to_extents + 1, from_extents + 1, to_device, from_device);
    return error;
}

/* Host memory cannot be associated with other host memory. */
int omp_target_associate_ptr(const void *host, const void *on_device, size_t size, size_t offset, int device) {
    return EINVAL;
}

int omp_target_disassociate_ptr(const void *host, int device) { return EINVAL; }
