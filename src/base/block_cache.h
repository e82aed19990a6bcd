/* Large blocks of host memory that were freed lately. A new block costs a page fault for each page, which is
 * several times what most operators take to fill it.
 *
 * A zeroed cache is empty, and any thread may use it. One that finds it busy goes without, so nobody waits,
 * not even in a forked child. */
#ifndef DLPRIM_BASE_BLOCK_CACHE_H
#define DLPRIM_BASE_BLOCK_CACHE_H

#include <dlprim/status.h>

#define CACHED_BLOCKS 16

typedef struct cached_block {
    void *memory;
    int64_t bytes;
} cached_block;

typedef struct block_cache {
    _Atomic bool is_busy, is_closed;
    int32_t count;
    int64_t bytes;
    cached_block blocks[CACHED_BLOCKS]; /* the oldest first */
} block_cache;

/* As dlpi_os_allocate. What stays in the cache is at most `room` bytes. */
void *dlpi_block_allocate(block_cache *cache, int64_t bytes, int64_t room);

/* Keeps the block if it can, and then at most `room` bytes in all. */
void dlpi_block_free(block_cache *cache, void *memory, int64_t bytes, int64_t room);

/* Both free what is kept. After the second, nothing more is. */
void dlpi_block_cache_clear(block_cache *cache);
void dlpi_block_cache_close(block_cache *cache);

#endif
