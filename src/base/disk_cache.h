/* Compiled programs and tunings on disk. An entry holds its whole key and a checksum, so whatever happens to
 * the folder, a look-up gives the right bytes or none. */
#ifndef DLPRIM_BASE_DISK_CACHE_H
#define DLPRIM_BASE_DISK_CACHE_H

#include "base/os/os.h"

#include <dlprim/context.h>

/* Winners are small and take minutes to find, so only programs count towards the cache's size. */
typedef enum cache_kind {
    CACHE_PROGRAM,
    CACHE_WINNERS
} cache_kind;

/* Without a folder, look-ups miss and stores do nothing. */
typedef struct disk_cache {
    os_folder *folder;
    os_folder *shipped; /* read after a miss, and never written */
    bool is_off;        /* the user wants no `folder` */
    int64_t max_bytes;
    char path[OS_PATH_BYTES]; /* of `folder`; empty if there is none */
    char shipped_path[OS_PATH_BYTES];
} disk_cache;

/* Opens the folders that exist. A failure means that the shipped one cannot be used, and the rest can. */
dlp_status dlpi_cache_open(const dlp_context_options *options, disk_cache *cache);

/* Opens the same folders again, for another thread. */
void dlpi_cache_reopen(const disk_cache *original, disk_cache *cache);

/* Makes the folder that is written, unless it is open. */
dlp_status dlpi_cache_make_folder(disk_cache *cache);

void dlpi_cache_close(disk_cache *cache);

uint64_t dlpi_hash(const void *data, size_t bytes);

/* The bytes stored under `key`, to be freed, or NULL. */
uint8_t *dlpi_cache_load_program(const disk_cache *cache, const char *key, size_t *bytes);
uint8_t *dlpi_cache_load_from(os_folder *folder, cache_kind kind, const char *key, size_t *bytes);

/* Also removes the least recently used programs past the cache's size. */
bool dlpi_cache_store(const disk_cache *cache, cache_kind kind, const char *key, const uint8_t *data,
                      size_t bytes);

#endif
