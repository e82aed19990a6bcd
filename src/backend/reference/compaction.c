#include "backend/reference/reference.h"

#include "primitive/host.h"

static void compact(const dense_work *work) {
    const compaction_shape shape = work->job.compaction;
    const uint8_t *flags = work->operands[COMPACT_FLAGS];
    int32_t *output = work->operands[COMPACT_OUTPUT];
    int64_t place = 0;
    for (int32_t i = 0; i < shape.flags && place < shape.places; i++)
        if (flags[i])
            output[place++] = i;
    while (place < shape.places)
        output[place++] = -1;
}

dlp_status dlpi_reference_compaction(dlpi_device *device, const dense_job *job, dlpi_launch **launch) {
    return dlpi_host_dense_launch(device, job, "reference_compaction", compact, 0, launch);
}
