#include "runtime/tunings.h"

#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct tuning_key {
    char text[sizeof(dlp_device_info) + 64];
} tuning_key;

/* It names the model of device and not its driver, so that the winners can be shipped. Qualcomm gives the
 * model only in its version, such as "OpenCL 2.0 Adreno(TM) 650". */
static tuning_key key_of(const dlp_device_info *info) {
    const char *adreno = strstr(info->driver, "Adreno(TM) ");
    tuning_key key;
    snprintf(key.text, sizeof key.text, "tunings %s %zu\n%s\n%.14s\n%s %" PRId32, dlp_version(),
             sizeof(tuning_entry), info->name, adreno ? adreno : "", info->schedule, info->compute_units);
    return key;
}

uint64_t dlpi_gemm_signature(const gemm_job *job) {
    const gemm_epilogue *epilogue = &job->epilogue;
    const uint64_t parts[] = {
        dlpi_hash(&job->shape, sizeof job->shape),
        dlpi_hash(job->batches, (size_t)job->batch_rank * sizeof(gemm_batch)),
        (uint64_t)epilogue->activation,
        epilogue->residual_first || epilogue->residual_last,
        epilogue->is_float16 != 0,
        epilogue->has_fp16_weights != 0,
        job->depthwise,
        job->packed,
        job->may_transform,
        job->may_sum_in_fp16,
    };
    return dlpi_hash(parts, sizeof parts);
}

static tuning_list load(const dlpi_device *device, os_folder *folder) {
    size_t bytes = 0;
    void *stored = dlpi_cache_load_from(folder, CACHE_WINNERS, key_of(&device->info).text, &bytes);
    return (tuning_list){stored ? bytes / sizeof(tuning_entry) : 0, stored};
}

static tuning_entry *find(const tuning_list *list, uint64_t signature) {
    for (size_t i = 0; i < list->count; i++)
        if (list->entries[i].signature == signature)
            return &list->entries[i];
    return NULL;
}

static bool has_entries(const dlpi_device *device, tuning_table *table) {
    if (!table->is_loaded)
        *table =
            (tuning_table){true, load(device, device->cache.folder), load(device, device->cache.shipped)};
    return table->own.count + table->shipped.count > 0;
}

static const tuning_entry *look_up(const tuning_table *table, uint64_t signature) {
    const tuning_entry *own = find(&table->own, signature);
    return own ? own : find(&table->shipped, signature);
}

int32_t dlpi_tuned_group(const dlpi_device *device, tuning_table *table, uint64_t signature) {
    const tuning_entry *entry = has_entries(device, table) ? look_up(table, signature) : NULL;
    return entry ? entry->variant.group : 0;
}

void dlpi_apply_tuned_groups(const dlpi_device *device, tuning_table *table, dlpi_launch *launch) {
    const group_table *groups = device->backend->groups;
    group_facts facts;
    if (!groups || !has_entries(device, table) || !groups->describe(launch, &facts))
        return;
    const int32_t size = dlpi_tuned_group(device, table, facts.signature);
    if (size > 0)
        groups->set(launch, size);
}

gemm_variant dlpi_tuned_variant(const dlpi_device *device, tuning_table *table, const gemm_job *job) {
    const gemm_variant usual = {0};
    if (!device->backend->gemm_variants || !has_entries(device, table))
        return usual;
    const tuning_entry *entry = look_up(table, dlpi_gemm_signature(job));
    gemm_variant offered[GEMM_MAX_VARIANTS];
    for (int32_t i = entry ? device->backend->gemm_variants(device, job, offered) : 0; i-- > 0;)
        if (memcmp(&offered[i], &entry->variant, sizeof usual) == 0)
            return offered[i];
    return usual;
}

dlp_status dlpi_store_tuning(const dlpi_device *device, tuning_table *table, uint64_t signature,
                             gemm_variant variant) {
    const tuning_entry winner = {signature, variant};
    has_entries(device, table);
    const tuning_list stored = load(device, device->cache.folder);
    tuning_list *own = &table->own;
    tuning_entry *grown = realloc(own->entries, (own->count + stored.count + 1) * sizeof *grown);
    own->entries = grown ? grown : own->entries;
    for (size_t i = 0; grown && i <= stored.count; i++) {
        const tuning_entry *entry = i < stored.count ? &stored.entries[i] : &winner;
        tuning_entry *place = find(own, entry->signature);
        *(place ? place : &grown[own->count++]) = *entry;
    }
    free(stored.entries);
    if (!grown)
        return NO_HOST_MEMORY("the tunings");
    if (device->cache.folder && !dlpi_cache_store(&device->cache, CACHE_WINNERS, key_of(&device->info).text,
                                                  (const uint8_t *)grown, own->count * sizeof *grown))
        return FAIL(DLP_UNSUPPORTED, "the winners cannot be written to %s", device->cache.path);
    return DLP_OK;
}
