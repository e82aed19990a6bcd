#include "backend/reference/reference.h"

#include "backend/reference/operation.h"
#include "backend/reference/strided.h"
#include "base/error.h"

#include <stdlib.h>
#include <string.h>

typedef struct indexing_launch {
    dlpi_launch base;
    dlpi_device *device;
    indexing_job job;
} indexing_launch;

/* The indexed element, or NULL if there is none. */
static uint8_t *chosen_element(const indexing_job *job, const int64_t *place, index_fault *fault) {
    const strided_view *indices = &job->views[VIEW_INDICES];
    strided_view chosen = job->views[VIEW_INDEXED];
    for (int32_t k = 0; k < job->depth; k++) {
        const uint8_t *element = view_element(indices, place) + k * job->index_stride;
        const int64_t index = (int64_t)dlpi_scalar_read(indices->dtype, element).whole;
        const int64_t limit = job->limits[k];
        if (index < -limit || index >= limit) {
            if (!fault->found)
                *fault = (index_fault){true, (int32_t)job->caller, job->first_axis + k, limit, index};
            return NULL;
        }
        chosen.offset += (index < 0 ? index + limit : index) * job->steps[k];
    }
    return view_element(&chosen, place);
}

static dlp_status run(dlpi_launch *base) {
    const indexing_launch *launch = (indexing_launch *)base;
    const indexing_job *job = &launch->job;
    const bool scatters = job->caller == INDEXING_SCATTER_ND;
    const dlp_dtype dtype = job->views[VIEW_LISTED].dtype;
    const size_t width = (size_t)dlp_dtype_size(dtype);
    index_fault fault = {0};
    int64_t place[DLP_MAX_RANK] = {0};
    do {
        uint8_t *listed = view_element(&job->views[VIEW_LISTED], place);
        uint8_t *chosen = chosen_element(job, place, &fault);
        if (!scatters)
            memcpy(listed, chosen ? chosen : (const uint8_t[8]){0}, width);
        else if (chosen && job->reduction == DLP_OP_INPUT)
            memcpy(chosen, listed, width);
        else if (chosen)
            dlpi_scalar_write(dlpi_reference_binary(job->reduction, dlpi_scalar_read(dtype, chosen),
                                                    dlpi_scalar_read(dtype, listed)),
                              chosen);
    } while (next_element(&job->shape, place));
    dlpi_count_launch(launch->device, scatters ? "reference scatter" : "reference gather");
    return dlpi_report_fault(&fault);
}

static void destroy(dlpi_launch *launch) {
    free(launch);
}

dlp_status dlpi_reference_indexing(dlpi_device *device, const indexing_job *job, dlpi_launch **launch) {
    indexing_launch *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a launch");
    *made = (indexing_launch){{.run = run, .destroy = destroy}, device, *job};
    *launch = &made->base;
    return DLP_OK;
}
