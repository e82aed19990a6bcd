#include "support/tensors.h"

#include <stdlib.h>

dlp_tensor counting_tensor(dlp_context *context, dlp_shape shape) {
    const int64_t count = dlp_shape_total_size(shape);
    int32_t *values = (int32_t *)allocate_bytes(count * (int64_t)sizeof *values);
    for (int32_t i = 0; i < count; i++)
        values[i] = i;
    dlp_tensor tensor = {0};
    EXPECT_OK(dlp_tensor_create(context, DLP_INT32, shape, values, &tensor));
    free(values);
    return tensor;
}

static dlp_tensor last_result;

const dlp_tensor *applied(dlp_context *context, const test_operator *op, dlp_shape input_shape,
                          const void *params) {
    release_applied();
    dlp_tensor input = counting_tensor(context, input_shape);
    EXPECT_OK(op->run(context, &input, params, &last_result));
    dlp_tensor_release(&input);
    return &last_result;
}

void release_applied(void) {
    dlp_tensor_release(&last_result);
}

void expect_values(source_line where, const dlp_tensor *tensor, const int32_t *wanted, int32_t count) {
    const int64_t bytes = count * (int64_t)sizeof *wanted;
    int32_t *values = (int32_t *)allocate_bytes(bytes);
    expect_ok(where, "dlp_tensor_download", dlp_tensor_download(tensor, values, bytes));
    for (int32_t i = 0; i < count; i++)
        if (values[i] != wanted[i])
            fail_at(where, "element %" PRId32 " is %" PRId32 ", not %" PRId32, i, values[i], wanted[i]);
    free(values);
}
