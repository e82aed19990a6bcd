#include "bench/overhead.h"

#include "bench/cases.h"
#include "message.h"
#include "os/os.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ROUNDS 31
#define CALLS_PER_ROUND 100 /* enough to dwarf the reading of the clock */
#define MAX_PATH_BYTES 4096
#define MAX_OPEN_FOLDERS 4

void disable_driver_caches(void) {
    set_default_variable("POCL_KERNEL_CACHE", "0");
    set_default_variable("CUDA_CACHE_DISABLE", "1");
    set_default_variable("NEO_CACHE_PERSISTENT", "0");
}

/* Creates the small case's tensors and runs it once. */
static bool run_small_case(dlp_context *context, dlp_tensor *input, dlp_tensor *output) {
    return ok(dlp_tensor_create(context, small_case.dtype, small_case.shape, NULL, input)) &&
           run_operation(context, &small_case.op, input, output);
}

static bool measure_start(const char *device, const char *cache_dir, start_cost *cost) {
    const dlp_context_options options = {.device = device, .cache_dir = cache_dir, .log = show_library_log};
    dlp_context *context = NULL;
    dlp_tensor input = {0};
    dlp_tensor output = {0};
    double start = now_ms();
    bool good = ok(dlp_context_create(&options, &context)) && run_small_case(context, &input, &output);
    if (good) {
        dlp_stats stats = dlp_context_stats(context);
        *cost = (start_cost){now_ms() - start, stats.programs_compiled, stats.programs_loaded};
    }
    dlp_tensor_release(&output);
    dlp_tensor_release(&input);
    dlp_context_release(context);
    return good;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position) {
    (void)status;
    (void)position;
    return type == FTW_DP ? rmdir(path) : remove(path);
}

static bool measure_starts(overhead *result) {
    char folder[MAX_PATH_BYTES];
    if (!make_temporary_folder(folder, sizeof folder))
        return FAIL("cannot make the temporary folder %s: %s", folder, strerror(errno));
    bool good = measure_start(result->device->id, folder, &result->cold) &&
                measure_start(result->device->id, folder, &result->warm);
    nftw(folder, remove_entry, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    return good;
}

static bool time_calls(dlp_context *context, const dlp_tensor *input, dlp_tensor *output, bool wait_for_each,
                       double *median_us) {
    double times[ROUNDS];
    for (int32_t round = 0; round < ROUNDS; round++) {
        double start = now_ms();
        for (int32_t i = 0; i < CALLS_PER_ROUND; i++)
            if (!ok(small_case.op.call(context, input, small_case.op.params, output)) ||
                (wait_for_each && !ok(dlp_finish(context))))
                return false;
        times[round] = (now_ms() - start) * 1e3 / CALLS_PER_ROUND;
        if (!ok(dlp_finish(context)))
            return false;
    }
    *median_us = median(times, ROUNDS);
    return true;
}

bool measure_overhead(dlp_context *context, overhead *result) {
    *result = (overhead){.device = dlp_context_device(context)};
    dlp_tensor input = {0};
    dlp_tensor output = {0};
    bool good = measure_starts(result) && run_small_case(context, &input, &output) &&
                time_calls(context, &input, &output, false, &result->call_us) &&
                time_calls(context, &input, &output, true, &result->round_trip_us);
    dlp_tensor_release(&output);
    dlp_tensor_release(&input);
    return good;
}
