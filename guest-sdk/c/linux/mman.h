#pragma once
#include <stddef.h>

/* A mapping with any contents, or null. Clearing a reused stack would cost more than its thread does. */
void *__rove_map_uncleared(size_t length);
