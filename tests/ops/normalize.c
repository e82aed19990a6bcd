#include "support/compare.h"
#include "support/host_array.h"
#include "support/reductions.h"
#include "support/suite.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

START_TEST(gives_what_pytorch_gives) {
    const dlp_shape rows[] = {DLP_SHAPE(2, 2, 19), DLP_SHAPE(19), DLP_SHAPE(19)};
    expect_as_recorded(_i, "softmax",
                       &(test_job){&softmax_operator, &(dlp_softmax_params){.log = false}, 1, 1}, rows);
    expect_as_recorded(_i, "log-softmax",
                       &(test_job){&softmax_operator, &(dlp_softmax_params){.log = true}, 1, 1}, rows);
    expect_as_recorded(_i, "layer",
                       &(test_job){&layer_norm_operator, &(dlp_layer_norm_params){.epsilon = 0}, 3, 3}, rows);
    expect_as_recorded(_i, "RMS",
                       &(test_job){&rms_norm_operator, &(dlp_rms_norm_params){.epsilon = 0.01}, 2, 1}, rows);
    const dlp_shape maps[] = {DLP_SHAPE(2, 4, 9), DLP_SHAPE(4), DLP_SHAPE(4), DLP_SHAPE(4), DLP_SHAPE(4)};
    expect_as_recorded(_i, "group",
                       &(test_job){&group_norm_operator, &(dlp_group_norm_params){.groups = 2}, 3, 1}, maps);
    expect_as_recorded(_i, "instance", &(test_job){&group_norm_operator, &(dlp_group_norm_params){0}, 3, 1},
                       maps);
    expect_as_recorded(_i, "batch", &(test_job){&batch_norm_operator, &(dlp_batch_norm_params){0}, 5, 1},
                       maps);
}
END_TEST

START_TEST(softmax_takes_masks_and_large_numbers) {
    dlp_context *context = target_context(_i);
    dlp_tensor input = tensor_of(context, DLP_FLOAT32, DLP_SHAPE(3, 4),
                                 NUMBERS(1e30, -INFINITY, 1e30, 0, -FLT_MAX, -FLT_MAX, -FLT_MAX, -FLT_MAX,
                                         -INFINITY, -INFINITY, -INFINITY, -INFINITY));
    dlp_tensor output = {0};
    EXPECT_OK(dlp_softmax(context, &input, &(dlp_softmax_params){.log = false}, &output));
    EXPECT_NUMBERS(&output, 0.5, 0, 0.5, 0, 0.25, 0.25, 0.25, 0.25, NAN, NAN, NAN, NAN);
    dlp_tensor_release(&input);
}
END_TEST

/* The mean, 2^23 + 1/2, is not even a float32. */
START_TEST(a_large_mean_costs_nothing) {
    dlp_context *context = target_context(_i);
    dlp_tensor input =
        tensor_of(context, DLP_FLOAT32, DLP_SHAPE(4), NUMBERS(0x1p23, 0x1p23 + 1, 0x1p23, 0x1p23 + 1));
    dlp_tensor output = {0};
    dlp_tensor inverse = {0};
    const dlp_layer_norm_params params = {.epsilon = DBL_MIN, .inverse_deviation = &inverse};
    EXPECT_OK(dlp_layer_norm(context, &input, &params, &output));
    EXPECT_NUMBERS(&output, -1, 1, -1, 1);
    EXPECT_NUMBERS(&inverse, 2);
    dlp_tensor_release(&input);
}
END_TEST

START_TEST(refusals_name_the_argument_and_its_value) {
    dlp_shape shape;
    const dlp_shape input = DLP_SHAPE(2, 6, 4);
    const dlp_tensor five = {.shape = DLP_SHAPE(5)};
    EXPECT_INVALID(dlp_softmax_shape(input, &(dlp_softmax_params){.axes = DLP_INTS(-4)}, &shape), "softmax",
                   "-4");
    EXPECT_INVALID(dlp_layer_norm_shape(input, &(dlp_layer_norm_params){.bias = &five}, &shape), "layer_norm",
                   "bias", "(5)", "(2,6,4)");
    EXPECT_INVALID(dlp_rms_norm_shape(input, &(dlp_rms_norm_params){.epsilon = -1}, &shape), "rms_norm",
                   "epsilon -1");
    EXPECT_INVALID(dlp_group_norm_shape(input, &(dlp_group_norm_params){.groups = 4}, &shape), "groups 4",
                   "(2,6,4)");
    EXPECT_INVALID(dlp_group_norm_shape(input, &(dlp_group_norm_params){.scale = &five}, &shape), "scale",
                   "(5)", "(2,6,4)");
    EXPECT_INVALID(dlp_group_norm_shape(DLP_SHAPE(3), &(dlp_group_norm_params){0}, &shape), "(3)",
                   "channels");
    EXPECT_INVALID(dlp_batch_norm_shape(input, &(dlp_batch_norm_params){.mean = &five}, &shape), "batch_norm",
                   "variance");

    dlp_context *context = reference_context();
    dlp_tensor counts = counting_tensor(context, DLP_SHAPE(2));
    dlp_tensor reals = tensor_of(context, DLP_FLOAT32, DLP_SHAPE(1), NUMBERS(1));
    dlp_tensor made = {0};
    EXPECT_INVALID(dlp_softmax(context, &counts, &(dlp_softmax_params){.log = false}, &made), "input",
                   "int32");
    EXPECT_INVALID(dlp_layer_norm(context, &reals, &(dlp_layer_norm_params){.mean = &reals}, &made), "mean",
                   "overlaps the input");
    ck_assert_ptr_null(made.buffer);
    dlp_tensor_release(&counts);
    dlp_tensor_release(&reals);
}
END_TEST

static dlp_ints random_axes(random_source *random, int32_t rank) {
    dlp_ints axes = {0};
    for (int32_t axis = 0; axis < rank; axis++)
        if (random_chance(random, 35))
            axes.values[axes.count++] = axis;
    describe_ints("axes", axes.values, axes.count);
    return axes;
}

static drawn_input random_input(random_case *drawn, int32_t least_rank) {
    static const double centres[] = {0, 0, 3, -1000};
    random_source *random = &drawn->random;
    drawn_input input = {.dtype = random_float_type(drawn), .spread = 4};
    input.shape = random_shape(random, (int32_t)fmax(random_rank(random), least_rank), drawn->elements);
    input.centre = RANDOM_PICK(random, centres);
    input.specials = random_chance(random, 15);
    return input;
}

static drawn_input random_list(random_case *drawn, const drawn_input *input, dlp_shape shape) {
    const dlp_dtype dtype = random_chance(&drawn->random, 70) ? input->dtype : DLP_FLOAT32;
    return (drawn_input){.dtype = dtype, .shape = shape, .centre = 1, .spread = 0.5};
}

static drawn_input random_broadcast(random_case *drawn, const drawn_input *input) {
    dlp_shape shape = {0};
    for (int64_t axis = random_between(&drawn->random, 0, input->shape.rank); axis < input->shape.rank;
         axis++)
        shape.dims[shape.rank++] = random_chance(&drawn->random, 70) ? input->shape.dims[axis] : 1;
    return random_list(drawn, input, shape);
}

static const tolerance normalised = {2e-6, 2e-6};

static void check_softmax(random_case *drawn) {
    const drawn_input input = random_input(drawn, 1);
    dlp_softmax_params params = {.axes = random_axes(&drawn->random, input.shape.rank)};
    params.log = random_chance(&drawn->random, 35);
    describe_case("softmax, log %d", params.log);
    compare_nearly(drawn, &(test_job){&softmax_operator, &params, 1, 1}, &input, random_style(drawn),
                   params.log ? normalised : (tolerance){1e-30, 2e-6});
}

static void check_layers(random_case *drawn) {
    drawn_input inputs[3] = {random_input(drawn, 1)};
    inputs[1] = random_broadcast(drawn, inputs);
    inputs[2] = random_broadcast(drawn, inputs);
    const dlp_layer_norm_params layer = {.axes = random_axes(&drawn->random, inputs[0].shape.rank)};
    const dlp_rms_norm_params rms = {.axes = layer.axes};
    const test_job jobs[] = {{&layer_norm_operator, &layer, 3, 3}, {&rms_norm_operator, &rms, 2, 1}};
    const test_job *job = &RANDOM_PICK(&drawn->random, jobs);
    describe_case(job == jobs ? "layer" : "RMS");
    compare_nearly(drawn, job, inputs, random_style(drawn), normalised);
}

static void check_groups(random_case *drawn) {
    drawn_input inputs[3] = {random_input(drawn, 2)};
    dlp_group_norm_params params = {.groups = random_between(&drawn->random, 1, 7)};
    const int64_t channels = (inputs[0].shape.dims[1] + params.groups - 1) / params.groups * params.groups;
    inputs[0].shape.dims[1] = channels;
    const bool per_group = random_chance(&drawn->random, 15);
    if (!per_group && random_chance(&drawn->random, 30))
        params.groups = 0;
    inputs[1] = random_list(drawn, inputs, DLP_SHAPE(per_group ? params.groups : channels));
    inputs[2] = random_list(drawn, inputs, DLP_SHAPE(channels));
    describe_case("groups %" PRId64, params.groups);
    compare_nearly(drawn, &(test_job){&group_norm_operator, &params, 3, 1}, inputs, random_style(drawn),
                   normalised);
}

static void check_batch(random_case *drawn) {
    drawn_input inputs[5] = {random_input(drawn, 1)};
    const dlp_shape channels = DLP_SHAPE(inputs[0].shape.rank > 1 ? inputs[0].shape.dims[1] : 1);
    for (int32_t i = 1; i < COUNT_OF(inputs); i++)
        inputs[i] = random_list(drawn, inputs, channels);
    describe_case("batch");
    compare_nearly(drawn, &(test_job){&batch_norm_operator, &(dlp_batch_norm_params){0}, 5, 1}, inputs,
                   random_style(drawn), normalised);
}

static void check_any(random_case *drawn) {
    static void (*const checks[])(random_case *) = {check_softmax, check_layers, check_groups};
    if (random_chance(&drawn->random, 5) && draws_everything(drawn))
        check_batch(drawn);
    else
        RANDOM_PICK(&drawn->random, checks)(drawn);
}

START_TEST(matches_the_reference) {
    for_sampled_cases(_i, "normalize", check_any);
}
END_TEST

/* Few long rows are cut into pieces, and groups of channels-last data are merged from their channels. */
START_TEST(pieces_match_the_reference) {
    random_case drawn = {.target = _i, .random = {1}};
    const drawn_input row = {.dtype = DLP_FLOAT32, .shape = DLP_SHAPE(131101), .spread = 4};
    compare_nearly(&drawn, &(test_job){&softmax_operator, &(dlp_softmax_params){.log = false}, 1, 1}, &row,
                   VIEWS_DENSE, (tolerance){1e-30, 2e-6});
    const drawn_input list = {.dtype = DLP_FLOAT32, .shape = DLP_SHAPE(30), .spread = 1};
    const drawn_input maps[] = {
        {.dtype = DLP_FLOAT32, .shape = DLP_SHAPE(1, 30, 67, 67), .centre = 1e4, .spread = 1}, list, list};
    compare_nearly(&drawn, &(test_job){&group_norm_operator, &(dlp_group_norm_params){.groups = 6}, 3, 1},
                   maps, VIEWS_CHANNELS_LAST, normalised);
}
END_TEST

typedef struct transposed_case {
    int32_t axis;
    bool is_softmax;
} transposed_case;

static dlp_status normalize_transposed(dlp_context *context, const dlp_tensor *inputs, const void *params,
                                       dlp_tensor *output) {
    const transposed_case *job = params;
    const dlp_layer_norm_params layer = {
        .axes = DLP_INTS(job->axis), .scale = &inputs[1], .bias = &inputs[1]};
    dlp_tensor view;
    EXPECT_OK(dlp_permute_view(inputs, &(dlp_permute_params){DLP_INTS(1, 0)}, &view));
    return job->is_softmax ? dlp_softmax(context, &view, &(dlp_softmax_params){.axes = layer.axes}, output)
                           : dlp_layer_norm(context, &view, &layer, output);
}

/* The CPU transposes squares of these results. The long rows are cut into pieces. */
START_TEST(transposed_inputs_match_the_reference) {
    const dlp_shape shapes[] = {DLP_SHAPE(48, 32), DLP_SHAPE(37, 71), DLP_SHAPE(6301, 21),
                                DLP_SHAPE(17, 8301)};
    random_source random = {1};
    for (int32_t turn = 0; turn < 4 * COUNT_OF(shapes); turn++) {
        const dlp_shape shape = shapes[turn / 4];
        const transposed_case job = {turn / 2 % 2, turn % 2};
        host_array inputs[] = {
            new_array(DLP_FLOAT32, shape),
            new_array(DLP_FLOAT32, job.axis == 1 ? DLP_SHAPE(shape.dims[0]) : DLP_SHAPE(shape.dims[1], 1))};
        for (int32_t k = 0; k < COUNT_OF(inputs); k++)
            for (int64_t i = 0; i < dlp_shape_total_size(inputs[k].shape); i++)
                ((float *)inputs[k].data)[i] = (float)random_between(&random, -1000, 1000) / 512;
        compare_arrays(_i, NULL, &(array_job){normalize_transposed, &job, inputs, 2},
                       (float_margin){16, job.is_softmax ? 0 : 16, false});
        free_arrays(inputs, COUNT_OF(inputs));
    }
}
END_TEST

/* A large input has a launch for its factors, and a small one does not. */
START_TEST(a_batch_norm_has_the_same_bits_at_any_size) {
    dlp_context *context = target_context(_i);
    dlp_tensor x = tensor_of(context, DLP_FLOAT32, DLP_SHAPE(1, 3, 1), NUMBERS(1.3, -2.1, 7));
    dlp_tensor list = tensor_of(context, DLP_FLOAT32, DLP_SHAPE(3), NUMBERS(0.3, 1.7, 2.9));
    dlp_tensor other = tensor_of(context, DLP_FLOAT32, DLP_SHAPE(3), NUMBERS(5, 0.1, 0.7));
    const dlp_batch_norm_params params = {.mean = &other, .variance = &list, .scale = &other, .bias = &list};
    host_array results[2];
    const int64_t lengths[] = {1, 20011};
    for (int32_t i = 0; i < COUNT_OF(lengths); i++) {
        dlp_tensor repeated;
        dlp_tensor output = {0};
        EXPECT_OK(dlp_broadcast_view(&x, &(dlp_broadcast_params){DLP_SHAPE(1, 3, lengths[i])}, &repeated));
        EXPECT_OK(dlp_batch_norm(context, &repeated, &params, &output));
        results[i] = download_array(&output);
    }
    int64_t differences = 0;
    for (int64_t i = 0; i < 3 * lengths[1]; i++)
        differences += ((float *)results[1].data)[i] != ((float *)results[0].data)[i / lengths[1]];
    ck_assert_int_eq(differences, 0);
    free_arrays(results, 2);
    dlp_tensor_release(&x);
    dlp_tensor_release(&list);
    dlp_tensor_release(&other);
}
END_TEST

START_TEST(short_rows_of_every_length_match_the_reference) {
    random_case drawn = {.target = _i, .random = {1}};
    for (int32_t length = 2; length <= 33; length++) {
        const bool lie_across = length % 5 == 1;
        const drawn_input list = {
            DLP_FLOAT32, lie_across ? DLP_SHAPE(length, 1) : DLP_SHAPE(length), 1, 0.5, false, false};
        const drawn_input inputs[] = {{DLP_FLOAT32,
                                       lie_across ? DLP_SHAPE(2, length, 19) : DLP_SHAPE(30 + length, length),
                                       .centre = 3, .spread = 4, .specials = length % 3 == 0},
                                      list,
                                      list};
        const dlp_softmax_params softmax = {.axes = DLP_INTS(1), .log = length % 4 == 0};
        const dlp_layer_norm_params layer = {.axes = DLP_INTS(1)};
        const dlp_rms_norm_params rms = {.axes = DLP_INTS(1)};
        const test_job norms[] = {{&rms_norm_operator, &rms, 2, 1}, {&layer_norm_operator, &layer, 3, 3}};
        compare_nearly(&drawn, &(test_job){&softmax_operator, &softmax, 1, 1}, inputs, VIEWS_DENSE,
                       softmax.log ? normalised : (tolerance){1e-30, 2e-6});
        compare_nearly(&drawn, &norms[length % 2], inputs, VIEWS_DENSE, normalised);
    }
}
END_TEST

static dlp_tensor normalise_transposed(dlp_context *context, dlp_shape shape, const double *values,
                                       bool is_softmax) {
    dlp_tensor input = tensor_of(context, DLP_FLOAT32, shape, values);
    dlp_tensor view;
    dlp_tensor output = {0};
    EXPECT_OK(dlp_permute_view(&input, &(dlp_permute_params){DLP_INTS(1, 0)}, &view));
    EXPECT_OK(is_softmax ? dlp_softmax(context, &view, &(dlp_softmax_params){.log = false}, &output)
                         : dlp_layer_norm(context, &view, &(dlp_layer_norm_params){.epsilon = 0}, &output));
    dlp_tensor_release(&input);
    return output;
}

START_TEST(a_transposed_input_gives_a_dense_output) {
    const dlp_shape shape = DLP_SHAPE(41, 37);
    double values[41 * 37];
    float answers[COUNT_OF(values)];
    random_source random = {1};
    for (int32_t is_softmax = 0; is_softmax < 2; is_softmax++) {
        for (int32_t i = 0; i < COUNT_OF(values); i++)
            values[i] = (double)random_between(&random, -999, 999) / 256;
        dlp_tensor got = normalise_transposed(target_context(_i), shape, values, is_softmax);
        dlp_tensor wanted = normalise_transposed(reference_context(), shape, values, is_softmax);
        EXPECT_OK(dlp_tensor_download(&wanted, answers, sizeof answers));
        dlp_tensor_release(&wanted);
        for (int32_t i = 0; i < COUNT_OF(values); i++)
            values[i] = answers[i];
        expect_numbers(HERE, &got, values, COUNT_OF(values), normalised);
    }
}
END_TEST

static void normalise_with_threads(int32_t target, int32_t threads, const float *data, int64_t count,
                                   void *result) {
    dlp_context_options options = target_options(target);
    options.threads = threads;
    dlp_context *context = NULL;
    dlp_tensor input = {0};
    dlp_tensor output = {0};
    dlp_plan *plan = NULL;
    EXPECT_OK(dlp_context_create(&options, &context));
    EXPECT_OK(dlp_tensor_create(context, DLP_FLOAT32, DLP_SHAPE(count), data, &input));
    EXPECT_OK(dlp_plan_begin(context));
    EXPECT_OK(dlp_layer_norm(context, &input, &(dlp_layer_norm_params){.epsilon = 0}, &output));
    EXPECT_OK(dlp_plan_end(context, &plan));
    for (int32_t run = 0; run < threads; run++)
        EXPECT_OK(dlp_plan_run(plan));
    EXPECT_OK(dlp_tensor_download(&output, result, dlp_tensor_bytes(&output)));
    dlp_plan_release(plan);
    dlp_tensor_release(&input);
    dlp_tensor_release(&output);
    ck_assert_int_eq(dlp_context_stats(context).device_bytes, 0);
    dlp_context_release(context);
}

START_TEST(threads_and_reruns_change_no_bit) {
    const int64_t count = 200003;
    const int64_t bytes = count * (int64_t)sizeof(float);
    float *data = (float *)allocate_bytes(bytes);
    uint8_t *results[2] = {allocate_bytes(bytes), allocate_bytes(bytes)};
    random_source random = {1};
    for (int64_t i = 0; i < count; i++)
        data[i] = (float)random_between(&random, 0, 1 << 24) / 7;
    normalise_with_threads(_i, 1, data, count, results[0]);
    normalise_with_threads(_i, 3, data, count, results[1]);
    expect_same_bytes("with three threads", results[1], results[0], bytes);
    free(data);
    free(results[0]);
    free(results[1]);
}
END_TEST

void add_tests(TCase *tests) {
    add_sampled_test(tests, transposed_inputs_match_the_reference, "");
    add_sampled_test(tests, a_batch_norm_has_the_same_bits_at_any_size, "desktop");
    add_sampled_test(tests, gives_what_pytorch_gives, "desktop, cpu");
    add_sampled_test(tests, softmax_takes_masks_and_large_numbers, "desktop, cpu");
    add_sampled_test(tests, a_large_mean_costs_nothing, "desktop, cpu");
    add_sampled_test(tests, matches_the_reference, "desktop");
    add_sampled_test(tests, pieces_match_the_reference, "desktop");
    add_backend_test(tests, short_rows_of_every_length_match_the_reference, DLP_BACKEND_CPU);
    add_backend_test(tests, a_transposed_input_gives_a_dense_output, DLP_BACKEND_CPU);
    add_backend_test(tests, threads_and_reruns_change_no_bit, DLP_BACKEND_CPU);
    tcase_add_test(tests, refusals_name_the_argument_and_its_value);
}
