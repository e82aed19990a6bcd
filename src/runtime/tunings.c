#include "runtime/tunings.h"

#include "core/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct tuning_key {
    char text[sizeof(dlp_device_info) + 64];
} tuning_key;

static tuning_key key_of(const dlp_device_info *info) {
    tuning_key key;
    snprintf(key.text, sizeof key.text, "tunings %s %zu\n%s\n%s\n%s\n%s %" PRId32, dlp_version(),
             sizeof(tuning_entry), info->name, info->driver, info->platform, info->schedule,
             info->compute_units);
    return key;
}

uint64_t dlpi_product_signature(const product_job *job) {
    const product_finish *finish = &job->finish;
    const uint64_t parts[] = {
        dlpi_hash(&job->shape, sizeof job->shape),
        dlpi_hash(job->batches, (size_t)job->batch_rank * sizeof(product_batch)),
        (uint64_t)finish->activation,
        finish->residual_first || finish->residual_last,
        finish->is_float16 != 0,
        job->depthwise,
        job->packed,
        job->may_transform,
        job->may_sum_in_halves,
    };
    return dlpi_hash(parts, sizeof parts);
}

static void load(const dlpi_device *device, tuning_table *table) {
    size_t bytes = 0;
    uint8_t *stored = dlpi_cache_load(&device->cache, key_of(&device->info).text, &bytes);
    table->is_loaded = true;
    if (stored) {
        free(table->entries);
        table->entries = (tuning_entry *)(void *)stored;
        table->count = bytes / sizeof(tuning_entry);
    }
}

/* The place of the first entry that is not below `signature`. */
static size_t find(const tuning_table *table, uint64_t signature) {
    size_t low = 0;
    for (size_t high = table->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (table->entries[middle].signature < signature)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

product_variant dlpi_tuned_variant(const dlpi_device *device, tuning_table *table, const product_job *job) {
    const product_variant usual = {0};
    if (!table->is_loaded && device->backend->product_variants)
        load(device, table);
    if (table->count == 0)
        return usual;
    const uint64_t signature = dlpi_product_signature(job);
    const size_t place = find(table, signature);
    if (place == table->count || table->entries[place].signature != signature)
        return usual;
    product_variant offered[PRODUCT_MAX_VARIANTS];
    for (int32_t i = device->backend->product_variants(device, job, offered); i-- > 0;)
        if (memcmp(&offered[i], &table->entries[place].variant, sizeof usual) == 0)
            return offered[i];
    return usual;
}

dlp_status dlpi_store_tuning(const dlpi_device *device, tuning_table *table, const product_job *job) {
    const uint64_t signature = dlpi_product_signature(job);
    if (device->cache.folder || !table->is_loaded)
        load(device, table);
    const size_t place = find(table, signature);
    if (place == table->count || table->entries[place].signature != signature) {
        tuning_entry *grown = realloc(table->entries, (table->count + 1) * sizeof *grown);
        if (!grown)
            return NO_HOST_MEMORY("the tunings");
        memmove(grown + place + 1, grown + place, (table->count++ - place) * sizeof *grown);
        table->entries = grown;
    }
    table->entries[place] = (tuning_entry){signature, job->variant, 0};
    if (device->cache.folder &&
        !dlpi_cache_store(&device->cache, key_of(&device->info).text, (const uint8_t *)table->entries,
                          table->count * sizeof(tuning_entry)))
        return FAIL(DLP_UNSUPPORTED, "the winners cannot be written to %s", device->cache.path);
    return DLP_OK;
}
