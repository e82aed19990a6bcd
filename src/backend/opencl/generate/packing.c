/* The packing of quantised weights that are on the device already. */
#include "backend/opencl/generate/prepare.h"

static const kernel_source packing_kernel = {"pack_quantized", .file = "kernels/quantized/packing.cl"};

/* Columns are few and long, so small groups spread them over more compute units. */
#define PACKING_GROUP 32

static dlp_status generate(opencl_device *device, const void *untyped, dlpi_launch *launch) {
    static const char *const names[PACK_OPERANDS] = {"values", "scales", "zero_points", "packed"};
    (void)device;
    packing_job job = *(const packing_job *)untyped;
    kernel_request request = {&packing_kernel, .items = job.columns, .outer_items = {1, 1},
                              .group_shape = {PACKING_GROUP, 1, 1},
                              .work = ACCESS_WORK * (double)job.columns * (double)job.shape.depth};
    for (int32_t i = 0; i < PACK_OPERANDS; i++)
        (i == PACK_OUTPUT ? dlpi_pass_output : dlpi_pass_input)(&request, names[i], job.operands[i].memory,
                                                                job.operands[i].offset);
    /* The values' strides may count half bytes. */
    request.wide =
        dlpi_request_needs_wide(&request) || job.operands[PACK_VALUES].memory->bytes > INT32_MAX / 2;
    dlpi_text_add(&request.definitions, "#define BITS %" PRId32 "\n", job.values.format.bits);
    dlpi_pass_value(&request, "index_t", "columns", &job.columns,
                    dlpi_request_pack(&request, &job.columns, 1));
    dlpi_pass_value(&request, "packing_shape", "shape", &job.shape,
                    dlpi_request_pack(&request, &job.shape, sizeof job.shape / sizeof(index_t)));
    dlpi_pass_value(&request, "packing_values", "how", &job.values, sizeof job.values);
    return dlpi_launch_add(launch, &request);
}

dlp_status dlpi_opencl_packing(dlpi_device *base, const packing_job *job, dlpi_launch **launch) {
    return dlpi_opencl_prepare(base, generate, job, launch);
}
