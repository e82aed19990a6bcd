#include "primitive/host.h"

#include "base/error.h"

#include <stdlib.h>

typedef struct dense_launch {
    dlpi_launch base;
    const char *name;
    void (*body)(const dense_work *work);
    dense_work work;
} dense_launch;

static dlp_status run(dlpi_launch *base) {
    dense_launch *launch = (dense_launch *)base;
    dense_work *work = &launch->work;
    for (int32_t i = 0; i < DENSE_OPERANDS; i++)
        work->operands[i] = dlpi_host_address((host_operand){work->job.memory[i], work->job.offsets[i]});
    launch->body(work);
    dlpi_count_launch(work->device, launch->name);
    return DLP_OK;
}

static void destroy(dlpi_launch *base) {
    free(base);
}

dlp_status dlpi_host_dense_launch(dlpi_device *device, const dense_job *job, const char *name,
                                  void (*body)(const dense_work *work), int64_t scratch_bytes,
                                  dlpi_launch **launch) {
    dense_launch *made =
        scratch_bytes < PTRDIFF_MAX / 2 ? malloc(sizeof *made + (size_t)scratch_bytes) : NULL;
    if (!made)
        return NO_HOST_MEMORY("a launch");
    *made = (dense_launch){{.run = run, .destroy = destroy}, name, body, {device, *job, .scratch = made + 1}};
    *launch = &made->base;
    return DLP_OK;
}
