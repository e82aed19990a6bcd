#include "base/block_cache.h"

#include "base/os/os.h"
#include "base/sanitizer.h"

#include <stdatomic.h>
#include <string.h>

/* The C library reuses smaller blocks well enough. */
#define LEAST_CACHED_BYTES (64 << 10)

static bool enter(block_cache *cache) {
    return !HAS_ADDRESS_SANITIZER && !atomic_exchange(&cache->is_busy, true);
}

static void *take(block_cache *cache, int32_t place) {
    const cached_block block = cache->blocks[place];
    cache->bytes -= block.bytes;
    cache->count--;
    memmove(cache->blocks + place, cache->blocks + place + 1, (size_t)(cache->count - place) * sizeof block);
    return block.memory;
}

static void shrink_and_leave(block_cache *cache, int64_t room) {
    while (cache->count > 0 && (cache->bytes > room || cache->count == CACHED_BLOCKS))
        dlpi_os_free(take(cache, 0));
    cache->is_busy = false;
}

void *dlpi_block_allocate(block_cache *cache, int64_t bytes, int64_t room) {
    void *memory = NULL;
    if (enter(cache)) {
        /* The newest is the likeliest to be in the processor's caches. */
        for (int32_t place = cache->count - 1; !memory && place >= 0; place--)
            memory = cache->blocks[place].bytes == bytes ? take(cache, place) : NULL;
        shrink_and_leave(cache, room);
    }
    return memory ? memory : dlpi_os_allocate((size_t)bytes);
}

void dlpi_block_free(block_cache *cache, void *memory, int64_t bytes, int64_t room) {
    if (bytes < LEAST_CACHED_BYTES || bytes > room || cache->is_closed || !enter(cache)) {
        dlpi_os_free(memory);
        return;
    }
    cache->blocks[cache->count++] = (cached_block){memory, bytes};
    cache->bytes += bytes;
    shrink_and_leave(cache, room);
}

void dlpi_block_cache_clear(block_cache *cache) {
    if (enter(cache))
        shrink_and_leave(cache, 0);
}

void dlpi_block_cache_close(block_cache *cache) {
    cache->is_closed = true;
    dlpi_block_cache_clear(cache);
}
