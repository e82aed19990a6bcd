/* Any parameters are refused, or give the shape that was promised and the reference's bytes on the CPU. */
#include "fuzz.h"

enum {
    MOST_ELEMENTS = 1 << 14,
    MOST_PIECES = 4,
    MOST_STEPS = 3
};

static const uint8_t *next_byte, *end_of_bytes;
static int32_t input_rank;

static uint8_t draw_byte(void) {
    return next_byte < end_of_bytes ? *next_byte++ : 0;
}

/* Mostly small, sometimes at the edge of a type. */
static int64_t draw(void) {
    static const int64_t edges[] = {INT64_MIN, INT64_MIN + 1, INT32_MIN,        -1000,     1000,
                                    INT32_MAX, UINT32_MAX,    INT64_C(1) << 62, INT64_MAX, INT64_MAX - 1};
    const uint8_t byte = draw_byte();
    return byte >= 246 ? edges[byte - 246] : byte >= 200 ? (199 - byte) / 4 : byte % (byte < 160 ? 5 : 40);
}

/* Mostly with one entry for each axis. */
static dlp_ints draw_ints(void) {
    const uint8_t byte = draw_byte();
    dlp_ints list = {.count = byte < 200 ? input_rank : byte % 10};
    for (int32_t i = 0; i < list.count; i++)
        list.values[i] = draw();
    return list;
}

static dlp_shape draw_shape(void) {
    dlp_shape shape = {.rank = draw_byte() % (DLP_MAX_RANK + 1)};
    for (int32_t i = 0; i < shape.rank; i++)
        shape.dims[i] = draw();
    return shape;
}

typedef union step_params {
    dlp_slice_params slice;
    dlp_crop_params crop;
    dlp_resize_params resize;
    dlp_permute_params permute;
    dlp_flip_params flip;
    dlp_broadcast_params broadcast;
    dlp_tile_params tile;
    dlp_pad_params pad;
    dlp_blocks_params depth_to_space, space_to_depth;
} step_params;

#define STEP(kind, ...)                                                                                      \
    (params->kind = (__typeof__(params->kind)){__VA_ARGS__}, (dlp_chain_step){.kind = &params->kind})

static dlp_chain_step draw_step(step_params *params) {
    switch (draw_byte() % 10) {
    case 0:
        return STEP(slice, draw_ints(), draw_ints(), draw_ints(), draw_byte(), draw_byte(), draw_byte(),
                    draw_byte(), draw_byte());
    case 1:
        return STEP(crop, .shape = draw_ints(), .offsets = draw_ints());
    case 2:
        return STEP(resize, .height = draw(), .width = draw(), .layout = draw_byte() % 4,
                    .match = draw_byte() % 4, .align_corners = draw_byte() % 2,
                    .half_pixel_centers = draw_byte() % 2);
    case 3:
        return STEP(permute, draw_ints());
    case 4:
        return STEP(flip, draw_ints());
    case 5:
        return STEP(broadcast, draw_shape());
    case 6:
        return STEP(tile, draw_ints());
    case 7:
        return STEP(pad, draw_ints(), draw_ints(), draw_byte() % 5, .value = (double)draw());
    case 8:
        return STEP(depth_to_space, draw(), draw_byte() % 3, draw_byte() % 3);
    default:
        return STEP(space_to_depth, draw(), draw_byte() % 3, draw_byte() % 3);
    }
}

/* An empty tensor can still have a long axis, and so a long table. */
static bool is_small(dlp_shape shape) {
    for (int32_t i = 0; i < shape.rank; i++)
        if (shape.dims[i] > MOST_ELEMENTS)
            return false;
    return dlp_shape_total_size(shape) >= 0 && dlp_shape_total_size(shape) <= MOST_ELEMENTS;
}

/* Releases both. */
static void require_same(dlp_tensor *wanted, dlp_tensor *got, dlp_shape promised) {
    static uint8_t bytes[2][8 * MOST_ELEMENTS];
    const int64_t size = dlp_tensor_bytes(wanted);
    REQUIRE(dlp_shape_equal(wanted->shape, promised) && dlp_shape_equal(got->shape, promised));
    REQUIRE(!dlp_tensor_download(wanted, bytes[0], size) && !dlp_tensor_download(got, bytes[1], size));
    REQUIRE(memcmp(bytes[0], bytes[1], (size_t)size) == 0);
    dlp_tensor_release(wanted);
    dlp_tensor_release(got);
}

static dlp_context *contexts[2];

/* Every start of the chain is run, so that a long one is only reached through small tensors. */
static void try_chain(const dlp_tensor inputs[2]) {
    step_params params[MOST_STEPS];
    dlp_chain_step steps[MOST_STEPS];
    for (dlp_chain_params chain = {steps, 1}; chain.count <= MOST_STEPS; chain.count++) {
        steps[chain.count - 1] = draw_step(&params[chain.count - 1]);
        dlp_shape shape;
        dlp_tensor outputs[2] = {{0}};
        const dlp_status valid = dlp_chain_shape(inputs->shape, &chain, &shape);
        if (valid == DLP_OK && !is_small(shape))
            return;
        /* A pad's value is checked against the type, which the shape function does not know. */
        const dlp_status status = dlp_chain(contexts[0], &inputs[0], &chain, &outputs[0]);
        REQUIRE(status == valid || (status != DLP_OK && steps[chain.count - 1].pad));
        REQUIRE(dlp_chain(contexts[1], &inputs[1], &chain, &outputs[1]) == status);
        if (status != DLP_OK)
            return;
        require_same(&outputs[0], &outputs[1], shape);
    }
}

static void try_split(const dlp_tensor inputs[2]) {
    const dlp_ints lists[] = {draw_ints(), draw_ints(), draw_ints()};
    const dlp_split_params split = {.axis = (int32_t)draw(),
                                    .count = draw_byte() % (MOST_PIECES + 1),
                                    .ratio = lists[0].count ? lists[0].values : NULL,
                                    .extend_top = lists[1].values,
                                    .extend_bottom = lists[2].values,
                                    .stride = draw(),
                                    .pad_top = draw(),
                                    .trans_format = draw_byte() % 2};
    dlp_shape shapes[MOST_PIECES];
    dlp_tensor pieces[2][MOST_PIECES] = {{{0}}};
    const dlp_status valid = dlp_split_shape(inputs->shape, &split, shapes);
    for (int32_t i = 0; i < 2; i++)
        REQUIRE(dlp_split(contexts[i], &inputs[i], &split, pieces[i]) == valid);
    for (int32_t i = 0; valid == DLP_OK && i < split.count; i++)
        require_same(&pieces[0][i], &pieces[1][i], shapes[i]);
}

/* The filters round differently on each back end, so only the status and the shape are compared. */
static void try_filtered_resize(const dlp_tensor inputs[2]) {
    const dlp_resize_params resize = {
        draw(),          draw(),          draw_byte() % 3,         draw_byte() % 5,
        draw_byte() % 2, draw_byte() % 2, .mode = draw_byte() % 4, .antialias = draw_byte() % 2};
    dlp_shape shape;
    const dlp_status valid = dlp_resize_shape(inputs->shape, &resize, &shape);
    if (valid == DLP_OK && !is_small(shape))
        return;
    dlp_tensor outputs[2] = {{0}};
    const dlp_status status = dlp_resize(contexts[0], &inputs[0], &resize, &outputs[0]);
    REQUIRE(dlp_resize(contexts[1], &inputs[1], &resize, &outputs[1]) == status);
    REQUIRE(status != DLP_OK || (valid == DLP_OK && dlp_shape_equal(outputs[1].shape, shape)));
    dlp_tensor_release(&outputs[0]);
    dlp_tensor_release(&outputs[1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static uint8_t values[8 * MOST_ELEMENTS];
    if (!contexts[0]) {
        REQUIRE(!dlp_context_create(&(dlp_context_options){.device = "reference"}, &contexts[0]));
        REQUIRE(!dlp_context_create(&(dlp_context_options){.device = "cpu", .threads = 1}, &contexts[1]));
        for (size_t i = 0; i < sizeof values; i++)
            values[i] = (uint8_t)(i * 2654435761U >> 13);
    }
    next_byte = data;
    end_of_bytes = data + size;
    const dlp_dtype dtype = draw_byte() % DLP_DTYPE_COUNT;
    const dlp_shape shape = draw_shape();
    input_rank = shape.rank;
    if (!is_small(shape))
        return 0;
    dlp_tensor inputs[2];
    for (int32_t i = 0; i < 2; i++)
        REQUIRE(!dlp_tensor_create(contexts[i], dtype, shape, values, &inputs[i]));
    const uint8_t choice = draw_byte() % 4;
    (choice == 0 ? try_split : choice == 1 ? try_filtered_resize : try_chain)(inputs);
    dlp_tensor_release(&inputs[0]);
    dlp_tensor_release(&inputs[1]);
    return 0;
}
