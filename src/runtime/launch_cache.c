#include "runtime/launch_cache.h"

#include "runtime/tensor.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_LAUNCHES = 8,
    MOST_TABLE_BYTES = 1 << 20, /* of each */
};

/* The launch reads placeholders, so it holds none of the caller's buffers. */
struct cached_launch {
    cached_launch *older;
    dlpi_launch *launch;
    launch_recipe recipe; /* with its own key and tensors, and no `user` */
    dlp_tensor tensors[RECIPE_MAX_TENSORS];
    dlp_buffer buffers[RECIPE_MAX_TENSORS];
    dlpi_memory memories[RECIPE_MAX_TENSORS];
    key_word key[];
};

static bool lie_alike(const dlp_tensor *a, const dlp_tensor *b) {
    const size_t bytes = (size_t)a->shape.rank * sizeof(int64_t);
    return a->dtype == b->dtype && a->offset == b->offset && a->shape.rank == b->shape.rank &&
           memcmp(a->shape.dims, b->shape.dims, bytes) == 0 && memcmp(a->strides, b->strides, bytes) == 0 &&
           a->buffer->memory->bytes == b->buffer->memory->bytes;
}

static bool are_alike(const launch_recipe *a, const launch_recipe *b) {
    bool alike =
        a->prepare == b->prepare && a->key_words == b->key_words && a->tensor_count == b->tensor_count;
    for (int32_t i = 0; alike && i < a->key_words; i++)
        alike = a->key[i].integer == b->key[i].integer;
    for (int32_t i = 0; alike && i < a->tensor_count; i++)
        alike = lie_alike(&a->tensors[i], &b->tensors[i]);
    return alike;
}

static void destroy_from(cached_launch **link) {
    while (*link) {
        cached_launch *entry = *link;
        *link = entry->older;
        dlpi_destroy_launches(entry->launch);
        free(entry);
    }
}

void dlpi_launch_cache_clear(dlp_context *context) {
    destroy_from(&context->cached_launches);
}

/* Takes the entry out of the cache, or gives NULL. */
static cached_launch *take(dlp_context *context, const launch_recipe *recipe) {
    for (cached_launch **link = &context->cached_launches; *link; link = &(*link)->older) {
        cached_launch *entry = *link;
        if (are_alike(&entry->recipe, recipe)) {
            *link = entry->older;
            entry->older = NULL;
            return entry;
        }
    }
    return NULL;
}

static void put(dlp_context *context, cached_launch *entry) {
    entry->older = context->cached_launches;
    context->cached_launches = entry;
    cached_launch **link = &context->cached_launches;
    for (int32_t i = 0; i < MOST_LAUNCHES && *link; i++)
        link = &(*link)->older;
    destroy_from(link);
}

/* Hands the entry over even after a failure. */
static dlp_status make(dlp_context *context, const launch_recipe *recipe, cached_launch **made) {
    const size_t key_bytes = (size_t)recipe->key_words * sizeof *recipe->key;
    cached_launch *entry = *made = calloc(1, sizeof *entry + key_bytes);
    if (!entry)
        return NO_HOST_MEMORY("a launch");
    entry->recipe = *recipe;
    entry->recipe.user = NULL;
    entry->recipe.key = memcpy(entry->key, recipe->key, key_bytes);
    entry->recipe.tensors = entry->tensors;
    for (int32_t i = 0; i < recipe->tensor_count; i++) {
        entry->memories[i] = *recipe->tensors[i].buffer->memory;
        entry->buffers[i].context = context;
        entry->buffers[i].memory = &entry->memories[i];
        entry->tensors[i] = recipe->tensors[i];
        entry->tensors[i].buffer = &entry->buffers[i];
    }
    return recipe->prepare(context, entry->tensors, recipe->user, &entry->launch);
}

static dlp_status run_cached(dlp_context *context, const launch_recipe *recipe, const buffer_use *uses) {
    cached_launch *entry = take(context, recipe);
    dlp_status status = entry ? DLP_OK : make(context, recipe, &entry);
    if (status == DLP_OK) {
        for (int32_t i = 0; i < recipe->tensor_count; i++)
            entry->memories[i] = *recipe->tensors[i].buffer->memory;
        status = dlpi_run_now(context, entry->launch, uses, recipe->tensor_count);
    }
    if (status == DLP_OK && entry->launch->table_bytes > 0 && entry->launch->table_bytes <= MOST_TABLE_BYTES)
        put(context, entry);
    else
        destroy_from(&entry);
    return status;
}

bool dlpi_keeps_launches(const dlp_context *context) {
    return !context->recording && !context->device->backend->flush;
}

dlp_status dlpi_submit_recipe(dlp_context *context, const launch_recipe *recipe) {
    const int32_t count = recipe->tensor_count;
    buffer_use uses[RECIPE_MAX_TENSORS] = {0};
    for (int32_t i = 0; i < count; i++)
        uses[i] = i + 1 < count ? dlpi_reading(&recipe->tensors[i]) : dlpi_writing(&recipe->tensors[i]);
    if (recipe->key_words > 0 && dlpi_keeps_launches(context))
        return run_cached(context, recipe, uses);
    dlpi_launch *launch = NULL;
    TRY(recipe->prepare(context, recipe->tensors, recipe->user, &launch));
    return dlpi_submit(context, launch, uses, count);
}
