/* Finds a piece of work's layers, shares the time between them, and searches each one's variants. */
#include <dlprim/tune.h>

#include "base/error.h"
#include "base/float_mode.h"
#include "base/integer.h"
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
    const dlpi_launch *launch; /* of anything but a GEMM, where only the size of the work-groups is tuned */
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

static dlp_status add_layer(layer_list *list, const tuning_layer *layer) {
    int32_t place = 0;
    while (place < list->count && list->layers[place].signature != layer->signature)
        place++;
    if (place == list->count) {
        tuning_layer *grown = realloc(list->layers, ((size_t)list->count + 1) * sizeof *grown);
        if (!grown)
            return NO_HOST_MEMORY("the layers");
        list->layers = grown;
        grown[list->count++] = (tuning_layer){layer->job, layer->launch, layer->signature, 0, 0};
    }
    list->layers[place].uses++;
    list->layers[place].work += layer->work;
    return DLP_OK;
}

static dlp_status take_gemm(void *list, const gemm_job *job) {
    double work = (double)count_rows(job) * (double)job->shape.columns * (double)job->shape.channels;
    for (int32_t i = 0; i < ROW_AXES; i++)
        work *= (double)job->shape.rows[i].taps;
    return work > 0
               ? add_layer(list, &(tuning_layer){*job, .signature = dlpi_gemm_signature(job), .work = work})
               : DLP_OK;
}

static int most_work_first(const void *first, const void *second) {
    const tuning_layer *a = first;
    const tuning_layer *b = second;
    return (a->work < b->work) - (a->work > b->work);
}

/* The plan has all but the GEMMs, and holds the launches that the list points to. */
static dlp_status find_layers(dlp_context *context, dlp_work_callback *work, void *user, layer_list *list,
                              dlp_plan **plan) {
    const group_table *groups = context->device->backend->groups;
    context->take_gemm = take_gemm;
    context->tuner = list;
    dlp_status status = dlpi_rehearse(context, work, user, plan);
    if (status == DLP_OK && !*plan) {
        context->device->backend->build_deferred(context->device);
        list->count = 0;
        status = dlpi_rehearse(context, work, user, plan);
    }
    context->take_gemm = NULL;
    context->tuner = NULL;
    for (const dlpi_launch *launch = *plan ? dlpi_first_launch(*plan) : NULL;
         groups && launch && status == DLP_OK; launch = launch->next) {
        group_facts facts;
        if (groups->describe(launch, &facts))
            status = add_layer(
                list, &(tuning_layer){.launch = launch, .signature = facts.signature, .work = facts.work});
    }
    if (list->count > 0)
        qsort(list->layers, (size_t)list->count, sizeof *list->layers, most_work_first);
    return status;
}

static short_text describe_layer(const dlpi_device *device, const tuning_layer *layer) {
    const gemm_job *job = &layer->job;
    short_text made = {""};
    group_facts facts;
    if (layer->launch && device->backend->groups->describe(layer->launch, &facts)) {
        dlpi_append(made.text, sizeof made.text, "%s on %" PRId64 " items", facts.kernel, facts.items);
        return made;
    }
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
    if (variant.method == METHOD_USUAL && variant.group > 0) {
        dlpi_append(made.text, sizeof made.text, "work-groups of %" PRId32, variant.group);
        return made;
    }
    dlpi_append(made.text, sizeof made.text, "%s", methods[variant.method]);
    for (int32_t i = 0; i < (int32_t)(sizeof sizes / sizeof *sizes); i++)
        if (sizes[i] > 0)
            dlpi_append(made.text, sizeof made.text, ", %s %" PRId32, names[i], sizes[i]);
    for (uint32_t path = 1; path < 1U << DLP_PATH_COUNT; path *= 2)
        if ((variant.added_paths | variant.dropped_paths) & path)
            dlpi_append(made.text, sizeof made.text, ", %s%s", variant.dropped_paths & path ? "no-" : "",
                        dlp_path_name((dlp_path)path));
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
        launch && search->best ? dlpi_duel(search->trial.context, search->best, launch, &duel) : DLP_OK;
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
    TRY(dlpi_duel(search->trial.context, search->usual ? search->usual : search->best, search->best, &duel));
    if (search->usual && !duel.second_wins)
        search->winner = (gemm_variant){0};
    report->default_ms = 1e3 * duel.seconds[0];
    report->tuned_ms = 1e3 * duel.seconds[search->winner.method != METHOD_USUAL];
    return DLP_OK;
}

/* Each of these two sets the layer's variant. */
static dlp_status tune_gemm(dlp_context *context, tuning_layer *layer, double deadline,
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
    return status;
}

/* Every kernel is right with any size of group, so these are only timed. */
static dlp_status tune_groups(dlp_context *context, tuning_layer *layer, dlp_tuned_layer *report) {
    int32_t sizes[] = {32, 64, 128, 256};
    /* An earlier winner goes first, so that only a faster size takes its place. */
    const int32_t earlier = dlpi_tuned_group(context->device, &context->tunings, layer->signature);
    for (int32_t i = 1; i < COUNT_OF(sizes); i++)
        if (sizes[i] == earlier) {
            sizes[i] = sizes[0];
            sizes[0] = earlier;
        }
    const group_table *groups = context->device->backend->groups;
    dlpi_launch *best = NULL;
    TRY(groups->make_trial(layer->launch, 0, &best));
    dlp_status status = best->run(best);
    report->candidates = COUNT_OF(sizes);
    for (; status == DLP_OK && report->tried < COUNT_OF(sizes); report->tried++) {
        dlpi_launch *other = NULL;
        duel_result duel = {.second_wins = false};
        status = groups->make_trial(layer->launch, sizes[report->tried], &other);
        if (status != DLP_OK)
            break;
        status = other->run(other);
        if (status == DLP_OK)
            status = dlpi_duel(context, best, other, &duel);
        if (report->tried == 0)
            report->default_ms = report->tuned_ms = 1e3 * duel.seconds[0];
        dlpi_launch *loser = duel.second_wins ? best : other;
        if (duel.second_wins) {
            best = other;
            layer->job.variant.group = sizes[report->tried];
            report->tuned_ms *= duel.seconds[1] / duel.seconds[0];
        }
        loser->destroy(loser);
    }
    best->destroy(best);
    return status;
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
        const short_text product = describe_layer(context->device, layer);
        dlp_tuned_layer report = {i + 1, list->count, layer->uses, .product = product.text};
        TRY(dlpi_within(product.text, layer->launch ? tune_groups(context, layer, &report)
                                                    : tune_gemm(context, layer, deadline, &report)));
        TRY(dlpi_store_tuning(context->device, &context->tunings, layer->signature, layer->job.variant));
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
    dlp_plan *plan = NULL;
    dlp_status status = find_layers(context, work, user, &list, &plan);
    if (status == DLP_OK)
        status = tune_layers(context, &list, params, end);
    dlp_plan_release(plan);
    free(list.layers);
    return status;
}

dlp_status dlp_tune(dlp_context *context, dlp_work_callback *work, void *user,
                    const dlp_tune_params *params) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("tune", tune(context, work, user, params ? params : &(dlp_tune_params){0}));
}
