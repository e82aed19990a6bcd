#include "support/gemms.h"
#include "support/host_array.h"
#include "support/nearly.h"
#include "support/suite.h"

#include <math.h>

enum {
    INPUT,
    WEIGHTS,
    BIAS,
    STATE,
    LENGTHS,
    INPUTS
};

typedef struct layer {
    dlp_cell cell;
    int64_t directions, steps, batch, hidden;
    bool reverse, has_lengths;
    bool gives_state; /* as the job's one result, in place of the output */
} layer;

static dlp_status run(dlp_context *context, const dlp_tensor *inputs, const void *untyped,
                      dlp_tensor *result) {
    const layer *l = untyped;
    const dlp_recurrent_params params = {l->cell, l->reverse,
                                         .lengths = l->has_lengths ? &inputs[LENGTHS] : NULL};
    dlp_tensor other = {0};
    const dlp_status status =
        dlp_recurrent(context, &inputs[INPUT], &inputs[WEIGHTS], &inputs[BIAS], &inputs[STATE], &params,
                      l->gives_state ? &other : result, l->gives_state ? result : &other);
    dlp_tensor_release(&other);
    return status;
}

static void release_all(dlp_tensor inputs[INPUTS]) {
    for (int32_t i = 0; i < INPUTS; i++)
        dlp_tensor_release(&inputs[i]);
}

#define EXPECT_GIVES(l, ...)                                                                                 \
    do {                                                                                                     \
        dlp_tensor result = {0};                                                                             \
        EXPECT_OK(run(target_context(_i), inputs, &(l), &result));                                           \
        EXPECT_NUMBERS(&result, __VA_ARGS__);                                                                \
    } while (0)
#define LAYER(...) ((layer){__VA_ARGS__})

/* Two steps of two items, the second of which has only one. */
static void make_example(dlp_context *context, dlp_tensor inputs[INPUTS]) {
    inputs[INPUT] = FLOAT_TENSOR(context, DLP_SHAPE(1, 2, 2, 1), 0.25F, 1, -1, NAN);
    inputs[WEIGHTS] = FLOAT_TENSOR(context, DLP_SHAPE(1, 1, 1), 0.5F);
    inputs[BIAS] = FLOAT_TENSOR(context, DLP_SHAPE(1, 1), -0.25F);
    inputs[STATE] = FLOAT_TENSOR(context, DLP_SHAPE(1, 1, 2, 1), 1, -3);
    inputs[LENGTHS] = tensor_of(context, DLP_INT32, DLP_SHAPE(2), NUMBERS(9, 1));
}

START_TEST(each_item_starts_and_ends_at_its_own_length) {
    dlp_tensor inputs[INPUTS];
    make_example(target_context(_i), inputs);
    const double forwards = tanh(0.5 * tanh(0.5) - 1.25);
    const double backwards = tanh(0.5 * tanh(-0.75));
    EXPECT_GIVES(LAYER(.has_lengths = true), tanh(0.5), tanh(-0.75), forwards, 0);
    EXPECT_GIVES(LAYER(.has_lengths = true, .gives_state = true), forwards, tanh(-0.75));
    EXPECT_GIVES(LAYER(.reverse = true, .has_lengths = true), backwards, tanh(-0.75), tanh(-0.75), 0);
    EXPECT_OK(dlp_tensor_upload(&inputs[LENGTHS], (int32_t[]){0, -5}, 8));
    EXPECT_GIVES(LAYER(.has_lengths = true, .gives_state = true), 1, -3);
    release_all(inputs);
}
END_TEST

/* The sigmoid of the logarithm of 1, 3 and 4 is 0.5, 0.75 and 0.8. */
START_TEST(the_gates_are_in_onnxs_order) {
    dlp_context *context = target_context(_i);
    dlp_tensor inputs[INPUTS] = {FLOAT_TENSOR(context, DLP_SHAPE(1, 1, 1, 3), logf(3), logf(4), 1),
                                 FLOAT_TENSOR(context, DLP_SHAPE(1, 1, 3), 0, 0, -1),
                                 FLOAT_TENSOR(context, DLP_SHAPE(1, 3), 0, 0, 1),
                                 FLOAT_TENSOR(context, DLP_SHAPE(1, 1, 1, 1), 2)};
    EXPECT_GIVES(LAYER(.cell = DLP_CELL_GRU), 0.75 * 2 + 0.25 * tanh(1 + 0.8 * (1 - 2)));
    EXPECT_GIVES(LAYER(.cell = DLP_CELL_GRU_RESET_FIRST), 0.75 * 2 + 0.25 * tanh(1 + 1 - 0.8 * 2));
    release_all(inputs);
    inputs[INPUT] = FLOAT_TENSOR(context, DLP_SHAPE(1, 1, 1, 4), logf(3), logf(4), 0, 1);
    inputs[WEIGHTS] = FLOAT_TENSOR(context, DLP_SHAPE(1, 1, 4), 0, 0, 1, -0.25F);
    inputs[BIAS] = FLOAT_TENSOR(context, DLP_SHAPE(1, 4), 0, 0, -2, 0);
    inputs[STATE] = FLOAT_TENSOR(context, DLP_SHAPE(2, 1, 1, 1), 2, 3);
    const double c = 0.5 * 3 + 0.75 * tanh(0.5);
    EXPECT_GIVES(LAYER(.cell = DLP_CELL_LSTM, .gives_state = true), 0.8 * tanh(c), c);
    release_all(inputs);
}
END_TEST

START_TEST(mistakes_are_named) {
    dlp_shape shape;
    const dlp_recurrent_params gru = {.cell = DLP_CELL_GRU};
    EXPECT_INVALID(dlp_recurrent_shape(DLP_SHAPE(5, 1, 6), &gru, &shape), "(D, T, N, 3 * H)");
    EXPECT_INVALID(dlp_recurrent_shape(DLP_SHAPE(3, 5, 1, 6), &gru, &shape), "1 or 2");
    EXPECT_INVALID(dlp_recurrent_shape(DLP_SHAPE(1, 5, 1, 8), &gru, &shape), "3 * H");
    EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_recurrent_shape(DLP_SHAPE(1, 5, 1, 1539), &gru, &shape), "512");
    EXPECT_FAILURE(
        DLP_UNSUPPORTED,
        dlp_recurrent_shape(DLP_SHAPE(1, 1, 1, 1), &(dlp_recurrent_params){.reserved[2] = 1}, &shape),
        "reserved");
    dlp_context *context = reference_context();
    dlp_tensor in[INPUTS];
    dlp_tensor output = {0};
    make_example(context, in);
    EXPECT_INVALID(run(context, in, &LAYER(.cell = (dlp_cell)4), &output), "dlp_cell");
    EXPECT_INVALID(run(context, in, &LAYER(.gives_state = true), &in[STATE]), "overlaps the state");
    static const char *const names[] = {"input", "weights", "bias", "state", "lengths"};
    for (int32_t i = 0; i < INPUTS; i++) {
        const dlp_tensor right = in[i];
        in[i] = in[i == BIAS ? STATE : BIAS];
        EXPECT_INVALID(run(context, in, &LAYER(.has_lengths = true), &output), names[i], "must be");
        in[i] = right;
    }
    ck_assert(!output.buffer);
    release_all(in);
}
END_TEST

static host_array random_floats(random_source *random, dlp_shape shape, double size) {
    const host_array array = new_array(DLP_FLOAT32, shape);
    for (int64_t i = 0; i < dlp_shape_total_size(shape); i++)
        ((float *)array.data)[i] = (float)(size * (double)random_between(random, -999, 999) / 999);
    return array;
}

/* The weights are too small to magnify an error from step to step, even as a view that repeats one. */
static void compare(int32_t target, random_source *random, const layer *l) {
    const int64_t columns = l->hidden * (l->cell == DLP_CELL_RNN ? 1 : l->cell == DLP_CELL_LSTM ? 4 : 3);
    const int64_t states = l->cell == DLP_CELL_LSTM ? 2 : 1;
    describe_ints("cell, D, T, N, H", (int64_t[]){l->cell, l->directions, l->steps, l->batch, l->hidden}, 5);
    host_array inputs[INPUTS];
    inputs[LENGTHS] = new_array(DLP_INT32, DLP_SHAPE(l->batch));
    for (int64_t i = 0; i < l->batch; i++)
        ((int32_t *)inputs[LENGTHS].data)[i] = (int32_t)random_between(random, -1, l->steps + 1);
    inputs[INPUT] = random_floats(random, DLP_SHAPE(l->directions, l->steps, l->batch, columns), 2);
    inputs[WEIGHTS] =
        random_floats(random, DLP_SHAPE(l->directions, l->hidden, columns), 1 / (double)(l->hidden + 1));
    inputs[BIAS] = random_floats(random, DLP_SHAPE(l->directions, columns), 1);
    inputs[STATE] = random_floats(random, DLP_SHAPE(states, l->directions, l->batch, l->hidden), 1);
    compare_arrays(target, draws_everything(&(random_case){.target = target}) ? random : NULL,
                   &(array_job){run, l, inputs, INPUTS}, (float_margin){.relative = 32, .absolute = 32});
    free_arrays(inputs, INPUTS);
}

static void check_random(random_case *drawn) {
    static const int64_t hidden_sizes[] = {0, 1, 2, 5, 8, 16, 19, 32, 45, 64, 131};
    random_source *random = &drawn->random;
    layer l = {.cell = (dlp_cell)random_between(random, DLP_CELL_RNN, DLP_CELL_GRU_RESET_FIRST)};
    l.directions = random_between(random, 1, 2);
    l.steps = random_between(random, 0, 7);
    l.batch = random_between(random, 1, random_chance(random, 70) ? 3 : 9);
    l.hidden = RANDOM_PICK(random, hidden_sizes);
    l.reverse = random_chance(random, 30);
    l.has_lengths = random_chance(random, 50);
    l.gives_state = random_chance(random, 40);
    compare(drawn->target, random, &l);
}

START_TEST(random_views_match_the_reference) {
    for_sampled_cases(_i, "recurrent", check_random);
}
END_TEST

/* On OpenCL the state passes from one launch to a second. */
START_TEST(the_largest_state_lasts_through_many_steps) {
    const int64_t steps = target_at(_i)->backend == DLP_BACKEND_OPENCL ? 130 : 2;
    compare(_i, &(random_source){1}, &LAYER(DLP_CELL_LSTM, 1, steps, 1, .hidden = DLP_MAX_HIDDEN_SIZE));
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, each_item_starts_and_ends_at_its_own_length);
    add_target_test(tests, the_gates_are_in_onnxs_order);
    tcase_add_test(tests, mistakes_are_named);
    add_target_test(tests, random_views_match_the_reference);
    add_sampled_test(tests, the_largest_state_lasts_through_many_steps, "desktop");
}
