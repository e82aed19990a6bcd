/* Memory that is freed all at once, and the first failure of whatever is being built in it.
 *
 * After a failure nothing more is given out, so a builder goes on blindly and checks once, at the end. */
#ifndef DLPRIM_BASE_REGION_H
#define DLPRIM_BASE_REGION_H

#include "base/error.h"

#define REGION_BLOCK_BYTES ((size_t)1 << 16)

/* A few megabytes that regions have given back, so that the next need not fault its pages in. Start from
 * zero. */
typedef struct region_pool {
    struct region_block *blocks;
    int32_t count;
} region_pool;

/* Start from zero. */
typedef struct region {
    struct region_block *blocks;
    char *room; /* what is left of a block */
    size_t room_bytes;
    region_pool *pool; /* may be NULL */
    dlp_status status;
    char message[DLPI_MESSAGE_BYTES];
} region;

/* Memory that is not cleared. NULL after a failure. */
void *dlpi_region_take(region *memory, size_t bytes);

/* A copy of `data`, or zeros if that is NULL. NULL after a failure. */
void *dlpi_region_keep(region *memory, const void *data, size_t bytes);

/* The same for a string, of which NULL counts as empty. Empty after a failure. */
const char *dlpi_region_text(region *memory, const char *text);

/* Remembers a failure with the thread's message, after `source` unless that is NULL. Returns whether all is
 * well. */
bool dlpi_region_check(region *memory, const char *source, dlp_status status);

/* The remembered failure, with the thread's message set to its own. */
dlp_status dlpi_region_status(const region *memory);

void dlpi_region_free(region *memory);
void dlpi_region_pool_free(region_pool *pool);

#endif
