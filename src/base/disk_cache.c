#include "base/disk_cache.h"

#include "base/error.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* An entry is a checksum of the rest, the key with its terminating 0, and the data.
 * Its name is the key's hash and one of these suffixes; temporary files carry on after it. */
#define PROGRAM_SUFFIX ".dlprim"
#define WINNERS_SUFFIX ".winners"

enum {
    HASH_DIGITS = 16,
    NAME_BYTES = 64,
    MAX_ENTRY_BYTES = 256 << 20,
    DEFAULT_CACHE_BYTES = 256 << 20,
};

/* FNV-1a. */
uint64_t dlpi_hash(const void *data, size_t bytes) {
    uint64_t value = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < bytes; i++)
        value = (value ^ ((const uint8_t *)data)[i]) * UINT64_C(0x100000001b3);
    return value;
}

static void name_entry(cache_kind kind, const char *key, char name[NAME_BYTES]) {
    snprintf(name, NAME_BYTES, "%0*" PRIx64 "%s", HASH_DIGITS, dlpi_hash(key, strlen(key)),
             kind == CACHE_WINNERS ? WINNERS_SUFFIX : PROGRAM_SUFFIX);
}

dlp_status dlpi_cache_open(const dlp_context_options *options, disk_cache *cache) {
    char reason[128];
    cache->is_off = options->no_disk_cache;
    cache->max_bytes = options->cache_max_bytes ? options->cache_max_bytes : DEFAULT_CACHE_BYTES;
    if (options->cache_dir && !options->no_disk_cache && strlen(options->cache_dir) < sizeof cache->path)
        dlpi_append(cache->path, sizeof cache->path, "%s", options->cache_dir);
    else if (!options->cache_dir && !options->no_disk_cache && dlpi_os_cache_home(cache->path))
        dlpi_append(cache->path, sizeof cache->path, "/dlprim");
    else
        cache->path[0] = '\0';
    if (cache->path[0])
        cache->folder = dlpi_os_folder_open(cache->path, false, reason, sizeof reason);
    if (!options->shipped_cache_dir)
        return DLP_OK;
    dlpi_append(cache->shipped_path, sizeof cache->shipped_path, "%s", options->shipped_cache_dir);
    cache->shipped = dlpi_os_folder_open(options->shipped_cache_dir, false, reason, sizeof reason);
    return cache->shipped ? DLP_OK : FAIL(DLP_UNSUPPORTED, "%s: %s", options->shipped_cache_dir, reason);
}

void dlpi_cache_reopen(const disk_cache *original, disk_cache *cache) {
    dlpi_cache_open(
        &(dlp_context_options){.cache_dir = original->path,
                               .shipped_cache_dir = original->shipped ? original->shipped_path : NULL,
                               .no_disk_cache = original->is_off,
                               .cache_max_bytes = original->max_bytes},
        cache);
}

dlp_status dlpi_cache_make_folder(disk_cache *cache) {
    char reason[128];
    if (!cache->path[0])
        return FAIL(DLP_UNSUPPORTED, "there is no cache folder; name one in DLPRIM_CACHE_DIR");
    if (!cache->folder)
        cache->folder = dlpi_os_folder_open(cache->path, true, reason, sizeof reason);
    return cache->folder ? DLP_OK : FAIL(DLP_UNSUPPORTED, "%s: %s", cache->path, reason);
}

void dlpi_cache_close(disk_cache *cache) {
    dlpi_os_folder_close(cache->folder);
    dlpi_os_folder_close(cache->shipped);
    cache->folder = cache->shipped = NULL;
}

uint8_t *dlpi_cache_load_from(os_folder *folder, cache_kind kind, const char *key, size_t *bytes) {
    char name[NAME_BYTES];
    name_entry(kind, key, name);
    size_t total = 0;
    uint8_t *entry = folder ? dlpi_os_folder_read(folder, name, MAX_ENTRY_BYTES, &total) : NULL;
    const size_t header = sizeof(uint64_t) + strlen(key) + 1;
    if (entry && total > header && memcmp(entry + sizeof(uint64_t), key, strlen(key) + 1) == 0) {
        const uint64_t checksum = dlpi_hash(entry + sizeof checksum, total - sizeof checksum);
        if (memcmp(entry, &checksum, sizeof checksum) == 0) {
            *bytes = total - header;
            return memmove(entry, entry + header, *bytes);
        }
    }
    free(entry);
    return NULL;
}

uint8_t *dlpi_cache_load_program(const disk_cache *cache, const char *key, size_t *bytes) {
    uint8_t *entry = dlpi_cache_load_from(cache->folder, CACHE_PROGRAM, key, bytes);
    return entry ? entry : dlpi_cache_load_from(cache->shipped, CACHE_PROGRAM, key, bytes);
}

typedef struct folder_census {
    const char *newest;
    int64_t bytes, oldest_use;
    char oldest[NAME_BYTES];
} folder_census;

/* The folder may be one that the user keeps other things in, so only our own names count. */
static void count_file(void *user, const char *name, int64_t bytes, int64_t used) {
    folder_census *census = user;
    if (strspn(name, "0123456789abcdef") != HASH_DIGITS ||
        strncmp(name + HASH_DIGITS, PROGRAM_SUFFIX, strlen(PROGRAM_SUFFIX)) != 0 ||
        strlen(name) >= NAME_BYTES)
        return;
    census->bytes += bytes;
    if (used < census->oldest_use && strcmp(name, census->newest) != 0) {
        census->oldest_use = used;
        memcpy(census->oldest, name, strlen(name) + 1);
    }
}

static void evict(const disk_cache *cache, const char *newest) {
    folder_census census;
    do {
        census = (folder_census){.newest = newest, .oldest_use = INT64_MAX};
        dlpi_os_folder_visit(cache->folder, count_file, &census);
    } while (census.bytes > cache->max_bytes && census.oldest[0] &&
             dlpi_os_folder_remove(cache->folder, census.oldest));
}

bool dlpi_cache_store(const disk_cache *cache, cache_kind kind, const char *key, const uint8_t *data,
                      size_t bytes) {
    const size_t header = sizeof(uint64_t) + strlen(key) + 1;
    const size_t total = header + bytes;
    if (!cache->folder || total > MAX_ENTRY_BYTES ||
        (kind == CACHE_PROGRAM && (int64_t)total > cache->max_bytes))
        return false;
    uint8_t *entry = malloc(total);
    if (!entry)
        return false;
    memcpy(entry + sizeof(uint64_t), key, strlen(key) + 1);
    memcpy(entry + header, data, bytes);
    const uint64_t checksum = dlpi_hash(entry + sizeof checksum, total - sizeof checksum);
    memcpy(entry, &checksum, sizeof checksum);

    char name[NAME_BYTES];
    name_entry(kind, key, name);
    const bool stored = dlpi_os_folder_publish(cache->folder, name, entry, total);
    free(entry);
    evict(cache, name);
    return stored;
}
