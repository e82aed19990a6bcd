/* The models in files/, which make_files.py writes, and inputs for them. */
#ifndef MODEL_MODELS_H
#define MODEL_MODELS_H

#include "support/suite.h"

#include <dlprim/model.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define TOLERANCE 2e-5F
#define MODEL_FILE(name) MODELS_DIR "/" name

/* Each schedule compiles programs of its own, so most tests run in only the first. */
static inline void add_test_in_one_schedule(TCase *tests, const TTest *test) {
    const target_range opencl = targets_of(DLP_BACKEND_OPENCL);
    const bool has_opencl = opencl.begin < opencl.end;
    tcase_add_loop_test(tests, test, 0, has_opencl ? opencl.begin + 1 : target_count());
}

static inline dlp_model *load_model(dlp_context *context, const char *path) {
    dlp_model *model = NULL;
    EXPECT_OK(dlp_model_load(context, path, NULL, &model));
    return model;
}

static inline dlp_tensor new_tensor(dlp_context *context, dlp_dtype dtype, dlp_shape shape,
                                    const void *data) {
    dlp_tensor tensor;
    EXPECT_OK(dlp_tensor_create(context, dtype, shape, data, &tensor));
    return tensor;
}

/* Runs external.onnx, or a copy of it, whose weights in another file are added to its input. */
static inline void expect_external_weights(const char *path) {
    dlp_model *model = load_model(reference_context(), path);
    dlp_tensor input = new_tensor(reference_context(), DLP_FLOAT32, DLP_SHAPE(3), (float[]){10, 20, 30});
    dlp_tensor output = {0};
    EXPECT_OK(dlp_model_run(model, &input, &output));
    float got[3];
    EXPECT_OK(dlp_tensor_download(&output, got, sizeof got));
    EXPECT(got[0] == 11 && got[1] == 22 && got[2] == 33, "it gave %g, %g and %g", got[0], got[1], got[2]);
    dlp_tensor_release(&input);
    dlp_tensor_release(&output);
    dlp_model_release(model);
}

/* Eighths from -1 to 1.75, as in make_files.py. */
static inline dlp_tensor patterned_tensor(dlp_context *context, dlp_shape shape) {
    const int64_t count = dlp_shape_total_size(shape);
    float *values = (float *)allocate_bytes(count * (int64_t)sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(i * 7 % 23) / 8 - 1;
    const dlp_tensor tensor = new_tensor(context, DLP_FLOAT32, shape, values);
    free(values);
    return tensor;
}

/* The caller frees the result. */
static inline float *downloaded(const dlp_tensor *tensor) {
    float *values = (float *)allocate_bytes(dlp_tensor_bytes(tensor));
    EXPECT_OK(dlp_tensor_download(tensor, values, dlp_tensor_bytes(tensor)));
    return values;
}

static inline void expect_floats(const dlp_tensor *tensor, const float *wanted, float tolerance) {
    float *got = downloaded(tensor);
    for (int64_t i = 0; i < dlp_shape_total_size(tensor->shape); i++)
        EXPECT(fabsf(got[i] - wanted[i]) <= tolerance, "element %" PRId64 " is %g, not %g", i, got[i],
               wanted[i]);
    free(got);
}

static inline uint8_t *read_file(const char *path, int64_t *bytes) {
    enum {
        ROOM = 1 << 16
    };
    uint8_t *data = allocate_bytes(ROOM);
    FILE *file = fopen(path, "rb");
    EXPECT(file, "cannot open %s", path);
    *bytes = (int64_t)fread(data, 1, ROOM, file);
    EXPECT(feof(file), "%s is too long", path);
    fclose(file);
    return data;
}

/* The file holds what the onnx package's evaluator gave. */
static inline void expect_recorded(const char *path, const dlp_tensor *outputs, int32_t count) {
    int64_t bytes = 0;
    float *wanted = (float *)read_file(path, &bytes);
    int64_t used = 0;
    for (int32_t i = 0; i < count; used += dlp_shape_total_size(outputs[i++].shape)) {
        forget_case();
        describe_case("output %" PRId32 " in %s", i, path);
        expect_floats(&outputs[i], wanted + used, TOLERANCE);
    }
    ck_assert_int_eq(used * (int64_t)sizeof *wanted, bytes);
    free(wanted);
}

static inline void release_tensors(dlp_tensor *tensors, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        dlp_tensor_release(&tensors[i]);
}

#endif
