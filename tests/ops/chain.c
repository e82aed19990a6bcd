#include "support/compare.h"
#include "support/suite.h"

#include <string.h>

enum {
    MAX_STEPS = 5
};

static int64_t launches_of(dlp_context *context, dlp_shape shape, const dlp_chain_step *steps, int32_t count,
                           int64_t *extra_bytes) {
    dlp_tensor input = counting_tensor(context, shape);
    dlp_tensor output = {0};
    dlp_plan *plan = NULL;
    const dlp_stats before = dlp_context_stats(context);
    EXPECT_OK(dlp_plan_begin(context));
    EXPECT_OK(dlp_chain(context, &input, &(dlp_chain_params){steps, count}, &output));
    EXPECT_OK(dlp_plan_end(context, &plan));
    EXPECT_OK(dlp_plan_run(plan));
    const dlp_stats after = dlp_context_stats(context);
    *extra_bytes = after.device_bytes - before.device_bytes - dlp_tensor_bytes(&output);
    dlp_plan_release(plan);
    dlp_tensor_release(&input);
    dlp_tensor_release(&output);
    return after.launches - before.launches;
}

START_TEST(a_chain_is_one_launch_with_no_buffer_between) {
    const dlp_chain_step steps[] = {
        {.crop = &(dlp_crop_params){.shape = DLP_INTS(1, 200, 200, 3), .offsets = DLP_INTS(0, 9, 31, 0)}},
        {.flip = &(dlp_flip_params){DLP_INTS(2)}},
        {.resize = &(dlp_resize_params){.height = 150, .width = 150}},
        {.pad = &(dlp_pad_params){.before = DLP_INTS(0, 5, 0, 0), .value = 114}},
        {.permute = &(dlp_permute_params){DLP_INTS(0, 3, 1, 2)}},
        {.space_to_depth = &(dlp_blocks_params){5, DLP_NCHW, DLP_BLOCKS_DCR}},
    };
    const dlp_shape frame = DLP_SHAPE(1, 240, 320, 3);
    const int64_t smallest_step_bytes = INT64_C(150) * 150 * 3 * 4;
    int64_t extra_bytes = 0;
    ck_assert_int_eq(launches_of(target_context(_i), frame, steps, 5, &extra_bytes), 1);
    ck_assert_int_lt(extra_bytes, smallest_step_bytes / 10);
    /* Blocks of a resized axis are the documented exception. */
    ck_assert_int_eq(launches_of(target_context(_i), frame, steps, 6, &extra_bytes), 2);
}
END_TEST

START_TEST(two_pad_values_stay_apart) {
    const dlp_chain_step steps[] = {
        {.pad = &(dlp_pad_params){.before = DLP_INTS(1), .value = 7}},
        {.pad = &(dlp_pad_params){.before = DLP_INTS(1), .after = DLP_INTS(1), .value = 8}},
    };
    EXPECT_VALUES(applied(target_context(_i), &chain_operator, DLP_SHAPE(2), &(dlp_chain_params){steps, 2}),
                  8, 7, 0, 1, 8);
    EXPECT_VALUES(applied(target_context(_i), &chain_operator, DLP_SHAPE(2), &(dlp_chain_params){0}), 0, 1);
}
END_TEST

static dlp_status validate(dlp_chain_step second) {
    const dlp_chain_step steps[] = {{.flip = &(dlp_flip_params){DLP_INTS(0)}}, second};
    return dlp_chain_shape(DLP_SHAPE(2, 3), &(dlp_chain_params){steps, 2}, &(dlp_shape){0});
}

START_TEST(refusals_name_the_step) {
    const dlp_flip_params bad_flip = {DLP_INTS(5)};
    EXPECT_INVALID(validate((dlp_chain_step){.flip = &bad_flip}), "chain", "step 1", "flip", "5");
    EXPECT_INVALID(validate((dlp_chain_step){0}), "step 1", "0 fields");
    EXPECT_INVALID(validate((dlp_chain_step){.flip = &bad_flip, .tile = &(dlp_tile_params){DLP_INTS(1, 1)}}),
                   "2 fields");
    EXPECT_FAILURE(DLP_UNSUPPORTED,
                   validate((dlp_chain_step){
                       .crop = &(dlp_crop_params){.offsets_tensor = &(dlp_tensor){.dtype = DLP_INT32}}}),
                   "offsets_tensor");
}
END_TEST

typedef union step_params {
    dlp_slice_params slice;
    dlp_crop_params crop;
    dlp_resize_params resize;
    dlp_permute_params permute;
    dlp_flip_params flip;
    dlp_broadcast_params broadcast;
    dlp_tile_params tile;
    dlp_pad_params pad;
    dlp_blocks_params blocks;
} step_params;

/* Zeroed parameters become those of a random step, which may not suit the shape. */
typedef dlp_chain_step step_maker(random_source *random, const dlp_shape *shape, step_params *params);

static void push(dlp_ints *list, int64_t value) {
    list->values[list->count++] = value;
}

static dlp_chain_step random_slice(random_source *random, const dlp_shape *shape, step_params *params) {
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        static const int64_t strides[] = {1, 1, 1, -1, 2, -3};
        push(&params->slice.begin, random_between(random, -2, 1));
        push(&params->slice.end, 0);
        push(&params->slice.stride, RANDOM_PICK(random, strides));
        params->slice.shrink_mask |= (uint32_t)random_chance(random, 8) << axis;
        params->slice.new_axis_mask |= (uint32_t)random_chance(random, 5) << axis;
    }
    params->slice.begin_mask = params->slice.end_mask = UINT32_MAX;
    return (dlp_chain_step){.slice = &params->slice};
}

static dlp_chain_step random_crop(random_source *random, const dlp_shape *shape, step_params *params) {
    for (int32_t axis = 0; axis < shape->rank; axis++)
        push(&params->crop.offsets, random_between(random, 0, shape->dims[axis] / 3));
    return (dlp_chain_step){.crop = &params->crop};
}

static dlp_chain_step random_resize(random_source *random, const dlp_shape *shape, step_params *params) {
    params->resize.layout = random_chance(random, 50) ? DLP_NCHW : DLP_NHWC;
    const int64_t *sides = shape->dims + (params->resize.layout == DLP_NCHW ? 2 : 1);
    params->resize.height = random_between(random, 1, 2 * sides[0] + 1);
    params->resize.width =
        random_chance(random, 30) ? 2 * sides[1] : random_between(random, 1, 2 * sides[1] + 1);
    return (dlp_chain_step){.resize = &params->resize};
}

static dlp_chain_step random_permute(random_source *random, const dlp_shape *shape, step_params *params) {
    dlp_ints *order = &params->permute.order;
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        const int64_t other = random_between(random, 0, axis);
        push(order, order->values[other]);
        order->values[other] = axis;
    }
    return (dlp_chain_step){.permute = &params->permute};
}

static dlp_chain_step random_flip(random_source *random, const dlp_shape *shape, step_params *params) {
    for (int32_t axis = 0; axis < shape->rank; axis++)
        if (random_chance(random, 40))
            push(&params->flip.axes, axis);
    return (dlp_chain_step){.flip = &params->flip};
}

static dlp_chain_step random_broadcast(random_source *random, const dlp_shape *shape, step_params *params) {
    dlp_shape *target = &params->broadcast.shape;
    if (shape->rank < DLP_MAX_RANK && random_chance(random, 50))
        target->dims[target->rank++] = 2;
    for (int32_t axis = 0; axis < shape->rank; axis++)
        target->dims[target->rank++] = shape->dims[axis] == 1 ? random_length(random, 70) : shape->dims[axis];
    return (dlp_chain_step){.broadcast = &params->broadcast};
}

static dlp_chain_step random_tile(random_source *random, const dlp_shape *shape, step_params *params) {
    for (int32_t axis = 0; axis < shape->rank; axis++)
        push(&params->tile.repeats, random_chance(random, 30) ? random_between(random, 2, 3) : 1);
    return (dlp_chain_step){.tile = &params->tile};
}

static dlp_chain_step random_pad(random_source *random, const dlp_shape *shape, step_params *params) {
    static const uint8_t constants[][8] = {{1, 2, 3, 4, 5, 6, 7, 8}, {1, 2, 3, 4, 5, 6, 7, 8}, {0}};
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        const bool padded = random_chance(random, 50);
        push(&params->pad.before, padded ? random_between(random, -1, 3) : 0);
        push(&params->pad.after, padded ? random_between(random, -1, 3) : 0);
    }
    params->pad.mode = random_chance(random, 50)
                           ? DLP_PAD_CONSTANT
                           : (dlp_pad_mode)random_between(random, DLP_PAD_EDGE, DLP_PAD_WRAP);
    params->pad.element = RANDOM_PICK(random, constants);
    return (dlp_chain_step){.pad = &params->pad};
}

static dlp_chain_step random_blocks(random_source *random, const dlp_shape *shape, step_params *params) {
    (void)shape;
    params->blocks.block = random_between(random, 1, 3);
    params->blocks.layout = random_chance(random, 50) ? DLP_NCHW : DLP_NHWC;
    params->blocks.order = random_chance(random, 50) ? DLP_BLOCKS_CRD : DLP_BLOCKS_DCR;
    return random_chance(random, 50) ? (dlp_chain_step){.depth_to_space = &params->blocks}
                                     : (dlp_chain_step){.space_to_depth = &params->blocks};
}

/* The comparison asks for the expected result with a zeroed output: that runs the steps one by one. */
static dlp_status run_fused_or_apart(dlp_context *context, const dlp_tensor *input, const void *untyped,
                                     dlp_tensor *output) {
    const dlp_chain_params *chain = untyped;
    if (output->buffer)
        return dlp_chain(context, input, chain, output);
    EXPECT_OK(dlp_copy(context, input, output));
    for (int32_t i = 0; i < chain->count; i++) {
        dlp_tensor next = {0};
        EXPECT_OK(dlp_chain(context, output, &(dlp_chain_params){&chain->steps[i], 1}, &next));
        dlp_tensor_release(output);
        *output = next;
    }
    return DLP_OK;
}

static void check_random(random_case *drawn) {
    static step_maker *const makers[] = {random_slice,   random_crop, random_resize,    random_permute,
                                         random_permute, random_flip, random_broadcast, random_tile,
                                         random_pad,     random_pad,  random_blocks,    random_blocks,
                                         random_blocks};
    random_source *random = &drawn->random;
    const dlp_shape input =
        random_shape(random, random_chance(random, 50) ? 4 : random_rank(random), drawn->elements / 2);
    step_params params[MAX_STEPS];
    dlp_chain_step steps[MAX_STEPS];
    dlp_chain_params chain = {steps, 0};
    dlp_shape shape = input;
    const int64_t wanted = random_between(random, 1, MAX_STEPS);
    for (int32_t tries = 0; chain.count < wanted && tries < 50; tries++) {
        const int64_t kind = random_between(random, 0, COUNT_OF(makers) - 1);
        memset(&params[chain.count], 0, sizeof params[0]);
        steps[chain.count] = makers[kind](random, &shape, &params[chain.count]);
        dlp_shape next = {0};
        if (dlp_chain_shape(shape, &(dlp_chain_params){&steps[chain.count], 1}, &next) != DLP_OK ||
            dlp_shape_total_size(next) > 2 * drawn->elements + 500)
            continue;
        describe_case("step of maker %" PRId64 " gives %s", kind, dlp_shape_print(next).text);
        shape = next;
        chain.count++;
    }
    const test_operator apart = {run_fused_or_apart, chain_operator.shape, NULL};
    compare_random_views(drawn, &(test_job){&apart, &chain, 1, 1}, &input);
}

START_TEST(random_chains_match_their_steps) {
    for_each_random_case(_i, "chain", check_random);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, a_chain_is_one_launch_with_no_buffer_between);
    add_target_test(tests, two_pad_values_stay_apart);
    tcase_add_test(tests, refusals_name_the_step);
    add_target_test(tests, random_chains_match_their_steps);
}
