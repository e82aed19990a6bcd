/* Compiled programs on disk. An entry holds its whole key and a checksum, so whatever happens to
 * the folder, a look-up gives the right bytes or none. */
#ifndef DLPRIM_OPENCL_DISK_CACHE_H
#define DLPRIM_OPENCL_DISK_CACHE_H

#include "os/os.h"

#include <dlprim/context.h>

typedef struct disk_cache {
    os_folder *folder; /* NULL when there is no cache: look-ups miss and stores do nothing */
    int64_t max_bytes;
} disk_cache;

dlp_status dlpi_cache_open(const dlp_context_options *options, disk_cache *cache);
void dlpi_cache_close(disk_cache *cache);

/* The bytes stored under `key`, to be freed, or NULL. */
uint8_t *dlpi_cache_load(const disk_cache *cache, const char *key, size_t *bytes);

/* Also removes the least recently used entries past the cache's size. */
bool dlpi_cache_store(const disk_cache *cache, const char *key, const uint8_t *data, size_t bytes);

#endif
