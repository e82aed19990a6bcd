#include "support/host_array.h"
#include "support/suite.h"

#include <stdio.h>
#include <string.h>

static dlp_tensor index_tensor(dlp_context *context, dlp_shape shape, const int64_t *values) {
    dlp_tensor tensor = {0};
    EXPECT_OK(dlp_tensor_create(context, DLP_INT64, shape, values, &tensor));
    return tensor;
}

static void release_all(dlp_tensor *tensors, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        dlp_tensor_release(&tensors[i]);
}

START_TEST(examples) {
    dlp_context *context = target_context(_i);
    dlp_tensor t[5] = {counting_tensor(context, DLP_SHAPE(2, 3)),
                       index_tensor(context, DLP_SHAPE(2, 1), (int64_t[]){-1, 0})};
    EXPECT_OK(dlp_gather(context, &t[0], &t[1], &(dlp_gather_params){1}, &t[2]));
    EXPECT_SHAPE(t[2].shape, DLP_SHAPE(2, 2, 1));
    EXPECT_VALUES(&t[2], 2, 0, 5, 3);
    EXPECT_OK(dlp_gather_elements(context, &t[0], &t[1], &(dlp_gather_params){1}, &t[3]));
    EXPECT_VALUES(&t[3], 2, 3);
    EXPECT_OK(dlp_gather_nd(context, &t[0], &t[1], &(dlp_gather_nd_params){0}, &t[4]));
    EXPECT_VALUES(&t[4], 3, 4, 5, 0, 1, 2);
    release_all(t, COUNT_OF(t));
}
END_TEST

/* On OpenCL the error waits for the next call that does. */
static dlp_status reported(int32_t target, dlp_status status) {
    if (target_at(target)->backend != DLP_BACKEND_OPENCL)
        return status;
    EXPECT_OK(status);
    return dlp_finish(target_context(target));
}

/* The same memory, which dlprim does not know to be the result of a failure. */
static dlp_tensor second_wrapping(const dlp_tensor *tensor) {
    struct DLManagedTensor *managed = NULL;
    dlp_tensor wrapped;
    EXPECT_OK(dlp_tensor_to_dlpack(tensor, &managed));
    EXPECT_OK(dlp_tensor_from_dlpack(dlp_buffer_context(tensor->buffer), managed, &wrapped));
    return wrapped;
}

#define EXPECT_IN_MEMORY(tensor, ...)                                                                        \
    do {                                                                                                     \
        dlp_tensor wrapped = second_wrapping(tensor);                                                        \
        EXPECT_VALUES(&wrapped, __VA_ARGS__);                                                                \
        dlp_tensor_release(&wrapped);                                                                        \
    } while (0)

START_TEST(a_bad_index_gives_zeros_and_one_error) {
    static const int64_t bad[] = {3, -4, INT64_C(1) << 32, INT64_MAX, INT64_MIN};
    dlp_context *context = target_context(_i);
    for (int32_t i = 0; i < COUNT_OF(bad); i++) {
        char text[32];
        snprintf(text, sizeof text, "index %" PRId64 " ", bad[i]);
        dlp_tensor t[] = {counting_tensor(context, DLP_SHAPE(3, 4)),
                          index_tensor(context, DLP_SHAPE(2), (int64_t[]){bad[i], 1}),
                          counting_tensor(context, DLP_SHAPE(2, 4)), counting_tensor(context, DLP_SHAPE(3)),
                          counting_tensor(context, DLP_SHAPE(2))};
        EXPECT_INVALID(reported(_i, dlp_gather(context, &t[0], &t[1], &(dlp_gather_params){0}, &t[2])),
                       "gather:", text, "axis 0", "size is 3");
        EXPECT_IN_MEMORY(&t[2], 0, 0, 0, 0, 4, 5, 6, 7);
        EXPECT_INVALID(
            reported(_i, dlp_gather_elements(context, &t[3], &t[1], &(dlp_gather_params){0}, &t[4])),
            "gather_elements:", text);
        EXPECT_IN_MEMORY(&t[4], 0, 1);
        EXPECT_OK(dlp_finish(context));
        release_all(t, COUNT_OF(t));
    }
}
END_TEST

START_TEST(a_plan_reports_each_run_that_meets_one) {
    dlp_context *context = target_context(_i);
    dlp_tensor t[] = {counting_tensor(context, DLP_SHAPE(3, 2)),
                      index_tensor(context, DLP_SHAPE(3, 1), (int64_t[]){2, 7, 2}),
                      counting_tensor(context, DLP_SHAPE(3, 2))};
    dlp_plan *plan = NULL;
    EXPECT_OK(dlp_plan_begin(context));
    EXPECT_OK(dlp_scatter_nd(context, &t[0], &t[1], &t[2], &(dlp_scatter_nd_params){DLP_SCATTER_ADD}, &t[0]));
    EXPECT_OK(dlp_plan_end(context, &plan));
    EXPECT_INVALID(reported(_i, dlp_plan_run(plan)), "scatter_nd:", "index 7 ");
    EXPECT_IN_MEMORY(&t[0], 0, 1, 2, 3, 8, 11);
    if (target_at(_i)->backend == DLP_BACKEND_OPENCL) {
        int32_t values[6];
        void *mapping = NULL;
        EXPECT_OK(dlp_copy(context, &t[2], &t[0]));
        EXPECT_OK(dlp_plan_run(plan));
        EXPECT_INVALID(dlp_tensor_download(&t[0], values, sizeof values), "scatter_nd:", "index 7 ");
        EXPECT_OK(dlp_copy(context, &t[2], &t[0]));
        EXPECT_OK(dlp_plan_run(plan));
        EXPECT_INVALID(dlp_buffer_map(t[0].buffer, DLP_MAP_READ, &mapping), "scatter_nd:", "index 7 ");
    }
    EXPECT_OK(dlp_tensor_upload(&t[1], (int64_t[]){0, 1, 2}, 3 * sizeof(int64_t)));
    EXPECT_OK(reported(_i, dlp_plan_run(plan)));
    dlp_plan_release(plan);
    release_all(t, COUNT_OF(t));
}
END_TEST

static void gather_one(dlp_context *context, const dlp_tensor *table, int64_t index, dlp_tensor *output) {
    dlp_tensor indices = index_tensor(context, DLP_SHAPE(1), &index);
    EXPECT_OK(dlp_gather(context, table, &indices, &(dlp_gather_params){0}, output));
    dlp_tensor_release(&indices);
}

static void expect_unreadable(const dlp_tensor *tensor, const char *index) {
    int32_t values[4];
    EXPECT_INVALID(dlp_tensor_download(tensor, values, dlp_tensor_bytes(tensor)), "a run that failed", index);
}

START_TEST(an_error_belongs_to_its_run_and_what_comes_of_it) {
    dlp_context *context = target_context(_i);
    dlp_tensor t[6] = {counting_tensor(context, DLP_SHAPE(3, 2))};
    gather_one(context, &t[0], 1, &t[1]);
    gather_one(context, &t[0], 7, &t[2]);
    gather_one(context, &t[0], 8, &t[3]);
    EXPECT_OK(dlp_copy(context, &t[2], &t[4]));
    EXPECT_VALUES(&t[0], 0, 1, 2, 3, 4, 5);
    EXPECT_VALUES(&t[1], 2, 3);
    EXPECT_OK(dlp_concat(context, &t[1], &(dlp_concat_params){.count = 2, .axis = 1}, &t[5]));
    for (int32_t again = 0; again < 2; again++) {
        expect_unreadable(&t[2], "index 7 ");
        expect_unreadable(&t[4], "index 7 ");
        expect_unreadable(&t[5], "index 7 ");
    }
    EXPECT_INVALID(dlp_finish(context), "index 8 ");
    EXPECT_OK(dlp_finish(context));
    expect_unreadable(&t[3], "index 8 ");

    gather_one(context, &t[0], 2, &t[2]);
    EXPECT_OK(dlp_concat(context, &t[1], &(dlp_concat_params){.count = 2, .axis = 1}, &t[5]));
    EXPECT_OK(dlp_tensor_upload(&t[3], (int32_t[]){9, 9}, 2 * sizeof(int32_t)));
    EXPECT_VALUES(&t[5], 2, 3, 4, 5);
    EXPECT_VALUES(&t[3], 9, 9);
    release_all(t, COUNT_OF(t));
}
END_TEST

START_TEST(an_error_spares_the_rest_of_its_buffer_and_passes_a_fence) {
    dlp_context *context = target_context(_i);
    dlp_tensor t[] = {counting_tensor(context, DLP_SHAPE(3, 2)), counting_tensor(context, DLP_SHAPE(4))};
    dlp_tensor halves[2];
    dlp_fence *fence = NULL;
    int32_t values[2];
    for (int32_t i = 0; i < 2; i++) {
        EXPECT_OK(dlp_tensor_view(t[1].buffer, i * (int64_t)sizeof values, DLP_INT32, DLP_SHAPE(1, 2), NULL,
                                  &halves[i]));
        gather_one(context, &t[0], 2 + i, &halves[i]);
    }
    EXPECT_OK(dlp_fence_create(context, &fence));
    EXPECT_OK(dlp_buffer_download_after(t[1].buffer, 0, values, sizeof values, fence));
    EXPECT_INVALID(dlp_buffer_download_after(t[1].buffer, sizeof values, values, sizeof values, fence),
                   "index 3 ");
    EXPECT_VALUES(&halves[0], 4, 5);
    EXPECT_OK(dlp_finish(context));
    dlp_fence_release(fence);
    release_all(t, COUNT_OF(t));
}
END_TEST

START_TEST(an_error_outlasts_thousands_of_later_runs) {
    dlp_context *context = target_context(_i);
    dlp_tensor t[3] = {counting_tensor(context, DLP_SHAPE(3, 2))};
    gather_one(context, &t[0], 5, &t[1]);
    for (int32_t i = 0; i < 2100; i++)
        gather_one(context, &t[0], i % 3, &t[2]);
    EXPECT_VALUES(&t[2], 4, 5);
    expect_unreadable(&t[1], "index 5 ");
    EXPECT_OK(dlp_finish(context));
    release_all(t, COUNT_OF(t));
}
END_TEST

START_TEST(an_empty_axis_has_no_valid_index) {
    dlp_context *context = target_context(_i);
    dlp_tensor t[] = {counting_tensor(context, DLP_SHAPE(0, 2)),
                      index_tensor(context, DLP_SHAPE(0), NULL),
                      {0},
                      index_tensor(context, SCALAR_SHAPE, (int64_t[]){0}),
                      counting_tensor(context, DLP_SHAPE(2))};
    EXPECT_OK(reported(_i, dlp_gather(context, &t[0], &t[1], &(dlp_gather_params){0}, &t[2])));
    EXPECT_SHAPE(t[2].shape, DLP_SHAPE(0, 2));
    EXPECT_INVALID(reported(_i, dlp_gather(context, &t[0], &t[3], &(dlp_gather_params){0}, &t[4])),
                   "size is 0");
    EXPECT_IN_MEMORY(&t[4], 0, 0);
    release_all(t, COUNT_OF(t));
}
END_TEST

START_TEST(refusals) {
    const dlp_shape input = DLP_SHAPE(2, 3);
    const dlp_shape long_shape = DLP_SHAPE(1, 1, 1, 1, 1, 1, 1, 1);
    const dlp_scatter_nd_params replace = {0};
    dlp_shape shape;
    EXPECT_INVALID(dlp_gather_shape(input, input, &(dlp_gather_params){2}, &shape), "gather", "axis 2");
    EXPECT_INVALID(dlp_gather_shape(input, input, NULL, &shape), "params");
    EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_gather_shape(long_shape, long_shape, &(dlp_gather_params){0}, &shape),
                   "rank 15");
    EXPECT_INVALID(dlp_gather_elements_shape(input, DLP_SHAPE(2, 4), &(dlp_gather_params){0}, &shape),
                   "(2,3)", "(2,4)");
    EXPECT_INVALID(dlp_gather_nd_shape(input, DLP_SHAPE(5, 3), &(dlp_gather_nd_params){0}, &shape), "(2,3)",
                   "(5,3)");
    EXPECT_INVALID(dlp_gather_nd_shape(input, DLP_SHAPE(5, 1), &(dlp_gather_nd_params){1}, &shape),
                   "batch_dims");
    EXPECT_INVALID(dlp_scatter_nd_shape(input, DLP_SHAPE(5, 1), input, &replace, &shape), "(2,3)", "(5,3)");
    EXPECT_INVALID(dlp_scatter_nd_shape(input, DLP_SHAPE(2, 1), input, &(dlp_scatter_nd_params){5}, &shape),
                   "op 5");

    dlp_context *context = reference_context();
    dlp_tensor t[4] = {counting_tensor(context, input),
                       index_tensor(context, DLP_SHAPE(2, 1), (int64_t[]){1, 0})};
    EXPECT_OK(dlp_cast(context, &t[0], DLP_FLOAT32, &t[2]));
    EXPECT_INVALID(dlp_gather(context, &t[0], &t[2], &(dlp_gather_params){0}, &t[3]), "indices", "float32");
    EXPECT_INVALID(dlp_gather_nd(context, &t[0], &t[1], &(dlp_gather_nd_params){0}, &t[0]),
                   "overlaps the input");
    EXPECT_INVALID(dlp_scatter_nd(context, &t[0], &t[1], &t[2], &replace, &t[3]), "float32", "int32");
    EXPECT_INVALID(dlp_scatter_nd(context, &t[0], &t[1], &t[0], &replace, &t[0]), "overlaps the updates");
    ck_assert_ptr_null(t[3].buffer);
    release_all(t, COUNT_OF(t));
}
END_TEST

typedef struct indexing_case {
    enum {
        GATHER,
        ELEMENTS,
        TUPLES,
        SCATTER,
    } kind;
    int32_t setting; /* the one field of the parameters */
} indexing_case;

static dlp_status run_case(dlp_context *context, const dlp_tensor *in, const void *params,
                           dlp_tensor *output) {
    const int32_t setting = ((const indexing_case *)params)->setting;
    switch (((const indexing_case *)params)->kind) {
    case GATHER:
        return dlp_gather(context, &in[0], &in[1], &(dlp_gather_params){setting}, output);
    case ELEMENTS:
        return dlp_gather_elements(context, &in[0], &in[1], &(dlp_gather_params){setting}, output);
    case TUPLES:
        return dlp_gather_nd(context, &in[0], &in[1], &(dlp_gather_nd_params){setting}, output);
    default:
        return dlp_scatter_nd(context, &in[0], &in[1], &in[2],
                              &(dlp_scatter_nd_params){(dlp_scatter_op)setting}, output);
    }
}

/* A view may give every coordinate of a tuple the same value, so all lie within the least of the limits. */
static host_array random_indices(random_source *random, dlp_shape shape, const int64_t *limits,
                                 int64_t depth) {
    const host_array array = new_array(random_chance(random, 50) ? DLP_INT32 : DLP_INT64, shape);
    const int64_t width = dlp_dtype_size(array.dtype);
    int64_t limit = limits[0];
    for (int64_t k = 1; k < depth; k++)
        limit = limits[k] < limit ? limits[k] : limit;
    /* The CPU has a shorter loop until it meets a negative index. */
    const int64_t count = dlp_shape_total_size(shape);
    const int64_t plain = random_between(random, -count / 2, count);
    for (int64_t i = 0; i < count; i++) {
        const int64_t index = random_between(random, i < plain ? 0 : -limit, limit - 1);
        memcpy(array.data + i * width, &index, (size_t)width);
    }
    return array;
}

static void check_random_case(random_case *drawn) {
    random_source *random = &drawn->random;
    const dlp_shape shape =
        random_shape(random, (int32_t)random_between(random, 1, 5), drawn->elements / 2 + 1);
    indexing_case job = {.kind = (uint32_t)random_between(random, GATHER, SCATTER)};
    const int32_t axis = job.kind == SCATTER ? 0 : (int32_t)random_between(random, 0, shape.rank - 1);
    const int64_t depth =
        job.kind >= TUPLES && random_chance(random, 50) ? random_between(random, 1, shape.rank - axis) : 1;
    job.setting = job.kind == SCATTER ? (int32_t)random_between(random, 0, DLP_SCATTER_MIN) : axis;

    int64_t choices = 1;
    for (int64_t k = 0; k < depth; k++)
        choices *= shape.dims[axis + k];
    dlp_shape indices = shape;
    if (job.kind == ELEMENTS) {
        for (int32_t i = 0; i < shape.rank; i++)
            indices.dims[i] =
                random_between(random, (shape.dims[i] + 1) / 2, shape.dims[i] + (i == axis ? 3 : 0));
    } else {
        indices.rank = job.kind == GATHER ? 0 : axis;
        if (random_chance(random, 30))
            indices.dims[indices.rank++] = 2;
        if (random_chance(random, 90))
            indices.dims[indices.rank++] = random_between(random, 1, choices + 3);
        if (job.kind != GATHER)
            indices.dims[indices.rank++] = depth;
    }
    host_array inputs[3] = {random_array(random, drawn->dtype, shape)};
    inputs[1] = random_indices(random, indices, &shape.dims[axis], depth);
    dlp_shape updates;
    if (job.kind == SCATTER) {
        EXPECT_OK(dlp_gather_nd_shape(shape, indices, &(dlp_gather_nd_params){0}, &updates));
        inputs[2] = random_array(random, drawn->dtype, updates);
    }
    describe_case("kind %d, setting %" PRId32, (int)job.kind, job.setting);
    compare_arrays(drawn->target, random, &(array_job){run_case, &job, inputs, 2 + (job.kind == SCATTER)},
                   (float_margin){0});
    free_arrays(inputs, 3);
}

START_TEST(random_cases) {
    for_some_random_cases(_i, "gather", 0.15, check_random_case);
}
END_TEST

START_TEST(a_bad_index_in_a_long_list) {
    enum {
        COUNT = 600,
        BAD = 301,
    };
    dlp_context *context = target_context(_i);
    int64_t indices[COUNT];
    int32_t values[COUNT];
    for (int32_t i = 0; i < COUNT; i++)
        indices[i] = i == BAD ? (INT64_C(1) << 32) + BAD : COUNT - 1 - i;
    dlp_tensor t[] = {counting_tensor(context, DLP_SHAPE(COUNT)),
                      index_tensor(context, DLP_SHAPE(COUNT, 1), indices),
                      counting_tensor(context, DLP_SHAPE(COUNT)), counting_tensor(context, DLP_SHAPE(COUNT))};
    EXPECT_INVALID(dlp_gather_nd(context, &t[0], &t[1], &(dlp_gather_nd_params){0}, &t[2]),
                   "index 4294967597 ");
    EXPECT_INVALID(dlp_scatter_nd(context, &t[3], &t[1], &t[0], &(dlp_scatter_nd_params){0}, &t[3]),
                   "index 4294967597 ");
    for (int32_t k = 2; k < 4; k++) {
        dlp_tensor wrapped = second_wrapping(&t[k]);
        EXPECT_OK(dlp_tensor_download(&wrapped, values, sizeof values));
        for (int32_t i = 0; i < COUNT; i++)
            ck_assert_int_eq(values[i], k == 2 && i == BAD               ? 0
                                        : k == 3 && i == COUNT - 1 - BAD ? i
                                                                         : COUNT - 1 - i);
        dlp_tensor_release(&wrapped);
    }
    release_all(t, COUNT_OF(t));
}
END_TEST

/* The CPU takes indices in batches, and cuts a long list among its threads. */
START_TEST(long_lists) {
    static const dlp_dtype dtypes[] = {DLP_FLOAT32, DLP_INT64,   DLP_UINT8, DLP_FLOAT16,
                                       DLP_INT32,   DLP_FLOAT64, DLP_INT16};
    random_source random = {3};
    for (int32_t i = 0; i < 140; i++) {
        const indexing_case job = {(uint32_t)i % 4, i % 4 == SCATTER ? i / 4 % 5 : i % 4 != TUPLES};
        const int64_t depth = job.kind >= TUPLES ? random_between(&random, 1, 3) : 1;
        const int64_t row = random_chance(&random, 50) ? 1 : random_between(&random, 2, 60);
        const int64_t count = random_between(&random, 300, 1500);
        const bool picks_few = job.kind < TUPLES && random_chance(&random, 40);
        const int64_t batches = picks_few ? count : 3;
        const int64_t picks = picks_few ? random_between(&random, 2, 5) : count;
        const dlp_shape shape = job.kind < TUPLES ? DLP_SHAPE(batches, picks_few ? 4 : 90, row)
                                : depth == 1      ? DLP_SHAPE(700, row)
                                : depth == 2      ? DLP_SHAPE(30, 20, row)
                                                  : DLP_SHAPE(9, 7, 8, row);
        const dlp_shape listed = job.kind == GATHER     ? DLP_SHAPE(picks)
                                 : job.kind == ELEMENTS ? DLP_SHAPE(batches, picks, 1 + (row > 30))
                                                        : DLP_SHAPE(count, depth);
        const dlp_dtype dtype = dtypes[i % COUNT_OF(dtypes)];
        host_array inputs[3] = {random_array(&random, dtype, shape)};
        inputs[1] = random_indices(&random, listed, &shape.dims[job.kind < TUPLES], depth);
        inputs[2] = random_array(&random, dtype, DLP_SHAPE(count, row));
        forget_case();
        describe_case("list %" PRId32, i);
        compare_arrays(_i, random_chance(&random, 50) ? &random : NULL,
                       &(array_job){run_case, &job, inputs, 2 + (job.kind == SCATTER)}, (float_margin){0});
        free_arrays(inputs, 3);
    }
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, examples);
    add_target_test(tests, a_bad_index_gives_zeros_and_one_error);
    add_target_test(tests, a_plan_reports_each_run_that_meets_one);
    add_backend_test(tests, an_error_belongs_to_its_run_and_what_comes_of_it, DLP_BACKEND_OPENCL);
    add_backend_test(tests, an_error_spares_the_rest_of_its_buffer_and_passes_a_fence, DLP_BACKEND_OPENCL);
    add_backend_test(tests, an_error_outlasts_thousands_of_later_runs, DLP_BACKEND_OPENCL);
    add_target_test(tests, an_empty_axis_has_no_valid_index);
    add_target_test(tests, random_cases);
    add_backend_test(tests, long_lists, DLP_BACKEND_CPU);
    add_backend_test(tests, a_bad_index_in_a_long_list, DLP_BACKEND_CPU);
    tcase_add_test(tests, refusals);
}
