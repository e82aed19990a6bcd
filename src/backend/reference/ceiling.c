#include "backend/reference/reference.h"

#include "base/error.h"

#include <stdlib.h>

typedef struct ceiling_launch {
    dlpi_launch base;
    dlpi_device *device;
    ceiling_job job;
} ceiling_launch;

static dlp_status run(dlpi_launch *base) {
    const ceiling_launch *launch = (ceiling_launch *)base;
    double chains[CEILING_CHAINS];
    for (int32_t i = 0; i < CEILING_CHAINS; i++)
        chains[i] = i;
    for (int64_t round = 0; round < launch->job.rounds; round++)
        for (int32_t i = 0; i < CEILING_CHAINS; i++)
            chains[i] = chains[i] * 0.75 + 0.75;
    for (int32_t i = 0; i < CEILING_CHAINS; i++)
        if (chains[i] < 0)
            *(float *)launch->job.sink->host = (float)chains[i];
    dlpi_count_launch(launch->device, "reference multiply-adds");
    return DLP_OK;
}

static void destroy(dlpi_launch *launch) {
    free(launch);
}

dlp_status dlpi_reference_ceiling(dlpi_device *device, const ceiling_job *job, int64_t *lanes,
                                  dlpi_launch **launch) {
    ceiling_launch *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a launch");
    *made = (ceiling_launch){{.run = run, .destroy = destroy}, device, *job};
    *lanes = 1;
    *launch = &made->base;
    return DLP_OK;
}
