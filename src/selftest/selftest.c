#include <dlprim/selftest.h>

#include "base/element.h"
#include "base/float_mode.h"
#include "base/integer.h"
#include "base/text.h"
#include "runtime/runtime.h"
#include "selftest/cases.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const selftest_group *const groups[] = {
    &dlpi_movement_checks,  &dlpi_resampling_checks, &dlpi_elementwise_checks, &dlpi_gemm_checks,
    &dlpi_quantized_checks, &dlpi_reduction_checks,  &dlpi_dense_checks};

const selftest_case *dlpi_selftest_case(int32_t index) {
    for (int32_t group = 0; group < COUNT_OF(groups); index -= groups[group++]->count)
        if (index < groups[group]->count)
            return &groups[group]->cases[index];
    return NULL;
}

typedef struct host_tensor {
    dlp_dtype dtype;
    int64_t count;
    uint8_t *data;
} host_tensor;

static dlp_status allocate(dlp_dtype dtype, dlp_shape shape, host_tensor *tensor) {
    tensor->dtype = dtype;
    tensor->count = dlp_shape_total_size(shape);
    tensor->data = malloc((size_t)(tensor->count * dlp_dtype_size(dtype)));
    return tensor->data ? DLP_OK : NO_HOST_MEMORY("the test's data");
}

static dlp_status make_input(const selftest_case *test, host_tensor *input) {
    TRY(allocate(test->dtype, test->shape, input));
    const int64_t width = dlp_dtype_size(test->dtype);
    uint64_t state = 1;
    for (int64_t i = 0; i < input->count; i++) {
        state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        const uint64_t bits = test->dtype == DLP_BOOL ? state >> 63 : state ^ state >> 32;
        if (dlpi_dtype_is_float(test->dtype))
            dlpi_element_write(test->dtype, ldexp((double)(state >> 11), -52) - 1, input->data + i * width);
        else
            memcpy(input->data + i * width, &bits, (size_t)width);
    }
    return DLP_OK;
}

static dlp_status compute(dlp_context *context, const selftest_case *test, const host_tensor *data,
                          host_tensor *result) {
    dlp_tensor input = {0};
    dlp_tensor output = {0};
    dlp_status status = dlp_tensor_create(context, test->dtype, test->shape, data->data, &input);
    if (status == DLP_OK)
        status = test->run(context, &input, test->params, &output);
    if (status == DLP_OK)
        status = allocate(output.dtype, output.shape, result);
    if (status == DLP_OK)
        status = dlp_tensor_download(&output, result->data, dlp_tensor_bytes(&output));
    dlp_tensor_release(&input);
    dlp_tensor_release(&output);
    return status;
}

static dlp_status compare(const host_tensor *got, const host_tensor *want, double tolerance) {
    const int64_t width = dlp_dtype_size(want->dtype);
    int64_t wrong = 0;
    int64_t first = 0;
    for (int64_t i = want->count - 1; i >= 0; i--) {
        const uint8_t *a = got->data + i * width;
        const uint8_t *b = want->data + i * width;
        if (memcmp(a, b, (size_t)width) == 0 ||
            (tolerance > 0 &&
             fabs(dlpi_element_read(want->dtype, a) - dlpi_element_read(want->dtype, b)) <= tolerance))
            continue;
        wrong++;
        first = i;
    }
    if (wrong == 0)
        return DLP_OK;
    return FAIL(DLP_DEVICE_ERROR,
                "%" PRId64 " of %" PRId64 " elements are wrong; element %" PRId64 " is %.9g, not %.9g", wrong,
                want->count, first, dlpi_element_read(want->dtype, got->data + first * width),
                dlpi_element_read(want->dtype, want->data + first * width));
}

dlp_status dlpi_selftest_check(dlp_context *context, dlp_context *reference, const selftest_case *test) {
    host_tensor input = {0};
    host_tensor got = {0};
    host_tensor want = {0};
    dlp_status status = make_input(test, &input);
    if (status == DLP_OK)
        status = compute(reference, test, &input, &want);
    if (status == DLP_OK)
        status = compute(context, test, &input, &got);
    if (status == DLP_OK)
        status = compare(&got, &want, test->tolerance);
    free(input.data);
    free(got.data);
    free(want.data);
    return status;
}

#define REPORT(...) dlpi_append(report->text, sizeof report->text, __VA_ARGS__)

static void describe(const dlp_device_info *info, dlp_selftest_report *report) {
    REPORT("library:   dlprim %s, %zu-bit\ndevice:    %s, %s\n", dlp_version(), 8 * sizeof(void *), info->id,
           info->name);
    if (info->backend == DLP_BACKEND_OPENCL)
        REPORT("family:    %s\nplatform:  %s\ndriver:    %s\n", info->family, info->platform, info->driver);
    REPORT("schedule:  %s\n\n", info->schedule[0] ? info->schedule : "none");
}

int32_t dlp_selftest_count(void) {
    int32_t count = 0;
    for (int32_t group = 0; group < COUNT_OF(groups); group++)
        count += groups[group]->count;
    return count;
}

dlp_selftest_check dlp_selftest_describe(int32_t check) {
    const selftest_case *test = check >= 0 ? dlpi_selftest_case(check) : NULL;
    return test ? (dlp_selftest_check){test->name, test->dtype} : (dlp_selftest_check){.name = ""};
}

static dlp_status check_context(const dlp_context *context) {
    REQUIRE_POINTER(context);
    return context->recording ? INVALID("a plan is being recorded") : DLP_OK;
}

static dlp_status run(dlp_context *context, int32_t check, const char **kernel) {
    REQUIRE_POINTER(kernel);
    *kernel = NULL;
    TRY(check_context(context));
    if (check < 0 || check >= dlp_selftest_count())
        return INVALID("check %" PRId32 " is outside 0 to %" PRId32, check, dlp_selftest_count() - 1);
    dlp_context *reference = NULL;
    TRY(dlp_context_create(&(dlp_context_options){.device = "reference"}, &reference));
    const dlp_stats before = dlp_context_stats(context);
    const dlp_status status = dlpi_selftest_check(context, reference, dlpi_selftest_case(check));
    const dlp_stats after = dlp_context_stats(context);
    dlp_context_release(reference);
    if (status == DLP_UNSUPPORTED && strstr(dlp_last_error(), NEEDS_INT64))
        return DLP_OK;
    *kernel = after.launches > before.launches ? after.last_kernel : NULL;
    if (status == DLP_OK && after.fallback_launches > before.fallback_launches)
        return FAIL(DLP_DEVICE_ERROR, "%s did not build; a slower kernel gave the right result",
                    after.refused_kernel);
    return status;
}

dlp_status dlp_selftest_run(dlp_context *context, int32_t check, const char **kernel) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("selftest", run(context, check, kernel));
}

static void report_check(dlp_context *context, int32_t check, dlp_selftest_report *report) {
    const selftest_case *test = dlpi_selftest_case(check);
    const char *kernel = NULL;
    const bool passed = run(context, check, &kernel) == DLP_OK;
    if (passed && !kernel) {
        REPORT("absent %-34s %-8s " NEEDS_INT64 "\n", test->name, dlp_dtype_name(test->dtype));
        return;
    }
    *(passed ? &report->passed : &report->failed) += 1;
    REPORT("%-6s %-34s %-8s %s\n", passed ? "ok" : "FAILED", test->name, dlp_dtype_name(test->dtype),
           kernel ? kernel : "-");
    /* The room is for a line per check, so only the first failures are explained. */
    if (!passed && report->failed <= 16)
        REPORT("       %.300s\n", dlp_last_error());
}

static dlp_status selftest(dlp_context *context, dlp_selftest_report *report) {
    REQUIRE_POINTER(report);
    memset(report, 0, sizeof *report);
    TRY(check_context(context));
    describe(dlp_context_device(context), report);
    for (int32_t i = 0; i < dlp_selftest_count(); i++)
        report_check(context, i, report);
    REPORT("\n%" PRId32 " passed, %" PRId32 " failed\n", report->passed, report->failed);
    if (report->failed > 0)
        return FAIL(DLP_DEVICE_ERROR, "%" PRId32 " of %" PRId32 " checks failed", report->failed,
                    report->passed + report->failed);
    return DLP_OK;
}

dlp_status dlp_selftest(dlp_context *context, dlp_selftest_report *report) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("selftest", selftest(context, report));
}
