/* Memory that touches an unreadable page, so that a read one byte too far is a crash. */
#ifndef SUPPORT_FENCE_H
#define SUPPORT_FENCE_H

#include <stddef.h>
#include <stdint.h>

typedef enum fence_side {
    FENCE_BEFORE,
    FENCE_AFTER,
} fence_side;

typedef struct fenced_memory {
    uint8_t *data;
    void *mapping;
    size_t mapping_bytes;
} fenced_memory;

/* A read-only copy of `data`. */
fenced_memory fenced_copy(const uint8_t *data, int64_t bytes, fence_side side);

/* Safe on a zeroed struct. */
void release_fenced(fenced_memory *memory);

#endif
