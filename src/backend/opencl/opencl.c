#include "backend/opencl/opencl.h"

#include "backend/opencl/driver/discovery.h"
#include "backend/opencl/driver/launch.h"
#include "backend/opencl/driver/replay.h"
#include "backend/opencl/generate/generate.h"
#include "backend/opencl/generate/trials.h"

#include <stdlib.h>

static dlp_status fork_device(const dlpi_device *base, int32_t threads, dlpi_device **device) {
    const opencl_device *original = (const opencl_device *)base;
    (void)threads;
    return dlpi_opencl_create(base->backend, &original->setup,
                              (device_parts){original->context, NULL, original->library}, device);
}

static dlp_status replay(dlpi_device *base, dlpi_launch *first, void **state, bool *has_run) {
    opencl_device *device = (opencl_device *)base;
    *has_run = false;
    if (device->setup.trace) /* a trace needs an event for each kernel */
        return DLP_OK;
    TRY(dlpi_try_paths(device, device->can.usual_paths & DLP_PATH_RECORDED_QUEUES, false));
    return dlpi_opencl_replay(base, first, state, has_run);
}

static const backend_table opencl_backend = {
    .memory = &dlpi_opencl_memory,
    .fences = &dlpi_opencl_fences,
    .groups =
        &(const group_table){dlpi_opencl_describe_groups, dlpi_opencl_set_groups, dlpi_opencl_group_trial},
    .replays = &(const replay_table){replay, dlpi_opencl_release_replay},
    .fork = fork_device,
    .destroy = dlpi_opencl_destroy,
    .flush = dlpi_opencl_flush,
    .finish = dlpi_opencl_finish,
    .prepare_map = dlpi_opencl_map,
    .prepare_gather = dlpi_opencl_indexing,
    .prepare_scatter = dlpi_opencl_indexing,
    .prepare_reduce = dlpi_opencl_reduce,
    .prepare_pool = dlpi_opencl_pool,
    .prepare_attention = dlpi_opencl_attention,
    .prepare_gather_sum = dlpi_opencl_gather_sum,
    .prepare_suppression = dlpi_opencl_suppression,
    .prepare_compaction = dlpi_opencl_compaction,
    .prepare_wide_gemm = dlpi_opencl_wide_gemm,
    .prepare_recurrence = dlpi_opencl_recurrence,
    .prepare_remap = dlpi_opencl_remap,
    .prepare_resample = dlpi_opencl_resample,
    .prepare_gemm = dlpi_opencl_gemm,
    .prepare_packing = dlpi_opencl_packing,
    .gemm_variants = dlpi_opencl_gemm_variants,
    .defer_builds = dlpi_opencl_defer_builds,
    .stop_deferring = dlpi_opencl_stop_deferring,
    .build_deferred = dlpi_opencl_build_deferred,
    .prepare_ceiling = dlpi_opencl_ceiling,
};

static dlp_status open_from(const device_survey *survey, const dlp_context_options *options, int32_t index,
                            dlpi_device **device) {
    if (survey->count == 0)
        return FAIL(DLP_NO_DEVICE, "%s", survey->note);
    if (index >= survey->count)
        return FAIL(DLP_NO_DEVICE,
                    "there is no opencl:%" PRId32 "; the last OpenCL device is opencl:%" PRId32, index,
                    survey->count - 1);
    const found_device *found = &survey->devices[index == OPENCL_BEST_GPU ? 0 : index];
    if (index == OPENCL_BEST_GPU && !found->info.is_gpu)
        return FAIL(DLP_NO_DEVICE, "OpenCL offers only %s%s%s", found->info.name, survey->note[0] ? "; " : "",
                    survey->note);
    const opencl_setup setup = dlpi_opencl_setup(options, &survey->api, found);
    return dlpi_opencl_create(&opencl_backend, &setup, (device_parts){0}, device);
}

dlp_status dlpi_opencl_open(const dlp_context_options *options, int32_t index, dlpi_device **device) {
    device_survey *survey = NULL;
    TRY(dlpi_opencl_survey(options, &survey));
    const dlp_status status = open_from(survey, options, index, device);
    free(survey);
    return status;
}

dlp_status dlpi_opencl_adopt_queue(const dlp_context_options *options, void *context, void *queue,
                                   dlpi_device **device) {
    opencl_setup setup;
    TRY(dlpi_opencl_setup_for_queue(options, context, queue, &setup));
    return dlpi_opencl_create(&opencl_backend, &setup, (device_parts){context, queue, NULL}, device);
}
