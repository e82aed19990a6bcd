/* Finds a piece of work's GEMMs, shares the time between them, and searches each one's variants. */
#include <dlprim/tune.h>

#include "base/error.h"
#include "base/float_mode.h"
#include "base/os/threads.h"
#include "base/text.h"
#include "runtime/tuner_trial.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define USUAL_SECONDS 60.0
/* A layer may take this many times its share of the time left, since the first ones compile for all. */
#define HEAD_START 3

typedef struct tuning_layer {
    gemm_job job;
    uint64_t signature;
    int32_t uses;
    double work;
} tuning_layer;

typedef struct layer_list {
    tuning_layer *layers;
    int32_t count;
} layer_list;

typedef struct short_text {
    char text[128];
} short_text;

static int64_t count_rows(const gemm_job *job) {
    int64_t rows = 1;
    for (int32_t i = 0; i < job->batch_rank; i++)
        rows *= job->batches[i].size;
    for (int32_t i = 0; i < ROW_AXES; i++)
        rows *= job->shape.rows[i].size;
    return rows;
}

static dlp_status take_gemm(void *tuner, const gemm_job *job) {
    layer_list *list = tuner;
    const uint64_t signature = dlpi_gemm_signature(job);
    double work = (double)count_rows(job) * (double)job->shape.columns * (double)job->shape.channels;
    for (int32_t i = 0; i < ROW_AXES; i++)
        work *= (double)job->shape.rows[i].taps;
    if (work == 0)
        return DLP_OK;
    int32_t place = 0;
    while (place < list->count && list->layers[place].signature != signature)
        place++;
    if (place == list->count) {
        tuning_layer *grown = realloc(list->layers, ((size_t)list->count + 1) * sizeof *grown);
        if (!grown)
            return NO_HOST_MEMORY("the layers");
        list->layers = grown;
        grown[list->count++] = (tuning_layer){*job, signature, 0, 0};
    }
    list->layers[place].uses++;
    list->layers[place].work += work;
    return DLP_OK;
}

static int most_work_first(const void *first, const void *second) {
    const tuning_layer *a = first;
    const tuning_layer *b = second;
    return (a->work < b->work) - (a->work > b->work);
}

static dlp_status find_layers(dlp_context *context, dlp_work_callback *work, void *user, layer_list *list) {
    dlp_plan *plan = NULL;
    context->take_gemm = take_gemm;
    context->tuner = list;
    const dlp_status status = dlpi_rehearse(context, work, user, &plan);
    context->take_gemm = NULL;
    context->tuner = NULL;
    dlp_plan_release(plan);
    if (list->count > 0)
        qsort(list->layers, (size_t)list->count, sizeof *list->layers, most_work_first);
    return status;
}

static short_text describe_gemm(const gemm_job *job) {
    short_text made = {""};
    dlpi_append(made.text, sizeof made.text, "%" PRId64 "x%" PRId64 " from ", count_rows(job),
                job->shape.columns);
    for (int32_t i = 0; i < ROW_AXES; i++)
        if (job->shape.rows[i].taps > 1)
            dlpi_append(made.text, sizeof made.text, "%" PRId64 "x", job->shape.rows[i].taps);
    dlpi_append(made.text, sizeof made.text, "%" PRId64 "%s", job->shape.channels,
                job->depthwise ? ", depthwise" : "");
    return made;
}

static short_text describe_variant(gemm_variant variant) {
    static const char *const methods[] = {
        [METHOD_USUAL] = "the default", [METHOD_DIRECT] = "direct", [METHOD_WINOGRAD] = "Winograd"};
    static const char *const names[] = {"rows", "columns", "depth", "group", "splits", "across"};
    const int32_t sizes[] = {variant.rows,  variant.columns, variant.depth,
                             variant.group, variant.splits,  variant.across};
    short_text made = {""};
    dlpi_append(made.text, sizeof made.text, "%s", methods[variant.method]);
    for (int32_t i = 0; i < (int32_t)(sizeof sizes / sizeof *sizes); i++)
        if (sizes[i] > 0)
            dlpi_append(made.text, sizeof made.text, ", %s %" PRId32, names[i], sizes[i]);
    if (variant.storage != STORAGE_USUAL)
        dlpi_append(made.text, sizeof made.text, ", %s",
                    variant.storage == STORAGE_IMAGE ? "image" : "buffer");
    return made;
}

/* The default's launch, and the fastest right one so far, which may be the same. */
typedef struct variant_search {
    gemm_trial trial;
    dlpi_launch *usual, *best;
    gemm_variant winner;
} variant_search;

static void drop(const variant_search *search, dlpi_launch *launch) {
    if (launch && launch != search->usual)
        launch->destroy(launch);
}

static dlp_status try_variant(variant_search *search, gemm_variant variant, dlp_tuned_layer *report) {
    dlpi_launch *launch = NULL;
    /* A device may be unable to build or launch a candidate. If it has died instead, the next wait says so.
     */
    if (dlpi_trial_check(&search->trial, variant, &launch) != DLP_OK)
        return dlp_finish(search->trial.context);
    report->tried++;
    report->wrong += !launch;
    duel_result duel = {.second_wins = launch != NULL};
    const dlp_status status =
        launch && search->best ? dlpi_trial_duel(&search->trial, search->best, launch, &duel) : DLP_OK;
    const bool wins = status == DLP_OK && duel.second_wins;
    drop(search, wins ? search->best : launch);
    if (wins) {
        search->best = launch;
        search->winner = variant;
    }
    return status;
}

static dlp_status search_variants(variant_search *search, double deadline, dlp_tuned_layer *report) {
    dlp_context *context = search->trial.context;
    const dlpi_device *device = context->device;
    TRY(dlpi_trial_check(&search->trial, (gemm_variant){0}, &search->usual));
    search->best = search->usual;
    report->wrong = !search->usual;
    gemm_variant variants[GEMM_MAX_VARIANTS];
    const int32_t count = device->backend->gemm_variants(device, &search->trial.job, variants);
    report->candidates = count;
    /* A short search must not lose what a longer one has found. */
    const gemm_variant earlier = dlpi_tuned_variant(device, &context->tunings, &search->trial.job);
    if (earlier.method != METHOD_USUAL)
        TRY(try_variant(search, earlier, report));
    for (int32_t i = 0; i < count && (!search->best || dlpi_os_seconds() < deadline); i++)
        if (memcmp(&variants[i], &earlier, sizeof earlier) != 0)
            TRY(try_variant(search, variants[i], report));
    if (!search->best)
        return FAIL(DLP_DEVICE_ERROR, "%s gives a different result each time", device->info.name);

    /* The best of many may have won by luck, so it meets the default once more. */
    duel_result duel;
    TRY(dlpi_trial_duel(&search->trial, search->usual ? search->usual : search->best, search->best, &duel));
    if (search->usual && !duel.second_wins)
        search->winner = (gemm_variant){0};
    report->default_ms = 1e3 * duel.seconds[0];
    report->tuned_ms = 1e3 * duel.seconds[search->winner.method != METHOD_USUAL];
    return DLP_OK;
}

/* Sets the layer's variant. */
static dlp_status tune_layer(dlp_context *context, tuning_layer *layer, double deadline,
                             dlp_tuned_layer *report) {
    variant_search search = {0};
    dlp_status status = dlpi_trial_open(context, &layer->job, &search.trial);
    if (status == DLP_OK)
        status = search_variants(&search, deadline, report);
    drop(&search, search.best);
    if (search.usual)
        search.usual->destroy(search.usual);
    dlpi_trial_close(&search.trial);
    layer->job.variant = search.winner;
    return status == DLP_OK ? dlpi_store_tuning(context->device, &context->tunings, &layer->job) : status;
}

static dlp_status tune_layers(dlp_context *context, const layer_list *list, const dlp_tune_params *params,
                              double end) {
    for (int32_t i = 0; i < list->count && (i == 0 || dlpi_os_seconds() < end); i++) {
        tuning_layer *layer = &list->layers[i];
        double work_left = 0;
        for (int32_t k = i; k < list->count; k++)
            work_left += list->layers[k].work;
        const double now = dlpi_os_seconds();
        const double deadline = now + (end - now) * fmin(1, HEAD_START * layer->work / work_left);
        const short_text product = describe_gemm(&layer->job);
        dlp_tuned_layer report = {i + 1, list->count, layer->uses, .product = product.text};
        TRY(dlpi_within(product.text, tune_layer(context, layer, deadline, &report)));
        const short_text winner = describe_variant(layer->job.variant);
        report.winner = winner.text;
        if (params->progress && !params->progress(params->user, &report))
            return FAIL(DLP_CANCELLED, "stopped after %" PRId32 " of %" PRId32 " layers", i + 1, list->count);
    }
    return DLP_OK;
}

static dlp_status tune(dlp_context *context, dlp_work_callback *work, void *user,
                       const dlp_tune_params *params) {
    REQUIRE_POINTER(context);
    REQUIRE_POINTER(work);
    if (!(params->seconds >= 0))
        return INVALID("seconds %g is not a length of time", params->seconds);
    TRY(CHECK_RESERVED(params));
    if (context->recording)
        return INVALID("a plan is being recorded");
    dlpi_device *device = context->device;
    if (!device->backend->gemm_variants)
        return FAIL(DLP_UNSUPPORTED, "%s has nothing to tune", device->info.id);
    if (!device->cache.is_off)
        TRY(dlpi_within("the winners could not be stored", dlpi_cache_make_folder(&device->cache)));
    const double end = dlpi_os_seconds() + (params->seconds > 0 ? params->seconds : USUAL_SECONDS);
    layer_list list = {0};
    dlp_status status = find_layers(context, work, user, &list);
    if (status == DLP_OK)
        status = tune_layers(context, &list, params, end);
    free(list.layers);
    return status;
}

dlp_status dlp_tune(dlp_context *context, dlp_work_callback *work, void *user,
                    const dlp_tune_params *params) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("tune", tune(context, work, user, params ? params : &(dlp_tune_params){0}));
}
