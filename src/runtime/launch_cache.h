/* Keeps the launches of a context's latest direct calls. Building a resize's tables can take longer than the
 * resize, and a camera asks for the same one on every frame, in whichever buffer. */
#ifndef DLPRIM_RUNTIME_LAUNCH_CACHE_H
#define DLPRIM_RUNTIME_LAUNCH_CACHE_H

#include "primitive/backend.h"

#define RECIPE_MAX_TENSORS 4

typedef union key_word {
    int64_t integer;
    double real;
} key_word;

/* How to make a launch. Its key lists the parameters, so that two recipes can be compared. The launch must
 * depend on nothing but the key and the tensors that `prepare` is given, whose buffers may be placeholders.
 */
typedef struct launch_recipe {
    dlp_status (*prepare)(dlp_context *context, const dlp_tensor *tensors, const void *user,
                          dlpi_launch **launch);
    const void *user;
    const key_word *key;
    int32_t key_words;         /* 0 for a launch that is not to be kept */
    const dlp_tensor *tensors; /* the inputs, and then one output */
    int32_t tensor_count;
} launch_recipe;

/* Only direct calls on the host have their launches kept, and only those that have tables. */
bool dlpi_keeps_launches(const dlp_context *context);

/* dlpi_submit, for a launch that may be there already. */
dlp_status dlpi_submit_recipe(dlp_context *context, const launch_recipe *recipe);

void dlpi_launch_cache_clear(dlp_context *context);

#endif
