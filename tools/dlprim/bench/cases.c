#include "bench/cases.h"

#include "bench/elementwise.h"
#include "bench/reductions.h"

static dlp_status call_slice_text(dlp_context *context, const dlp_tensor *input, const void *index,
                                  dlp_tensor *output) {
    dlp_slice_params params;
    dlp_status status = dlp_slice_parse(index, &params);
    return status ? status : dlp_slice(context, input, &params, output);
}

static dlp_status call_step(dlp_context *context, const dlp_tensor *input, const void *step,
                            dlp_tensor *output) {
    return dlp_chain(context, input, &(dlp_chain_params){step, 1}, output);
}

static dlp_status call_chain(dlp_context *context, const dlp_tensor *input, const void *params,
                             dlp_tensor *output) {
    return dlp_chain(context, input, params, output);
}

/* Joins the two halves of the input's batch along another axis. */
static dlp_status call_concat(dlp_context *context, const dlp_tensor *input, const void *params,
                              dlp_tensor *output) {
    dlp_tensor halves[2];
    dlp_status status = dlp_split_view(input, &(dlp_split_params){.count = 2}, halves);
    return status ? status : dlp_concat(context, halves, params, output);
}

static dlp_status call_preprocess(dlp_context *context, const dlp_tensor *input, const void *params,
                                  dlp_tensor *output) {
    return dlp_preprocess(context, input, params, output);
}

/* clang-format off */
/* DLP_SHAPE and DLP_INTS are not constant expressions, which a static table needs. */
#define LIST(...) {sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}}
#define ARRAY(...) (const int64_t[]){__VA_ARGS__}

#define CROP(...) .op = {call_crop, &(const dlp_crop_params){__VA_ARGS__}, 1}
#define RESIZE(...) .op = {call_resize, &(const dlp_resize_params){__VA_ARGS__}, 1}
#define SLICE(index) .op = {call_slice_text, index, 1}
#define SPLIT(pieces, ...) .op = {call_split, &(const dlp_split_params){.count = (pieces), __VA_ARGS__}, pieces}
#define STEP(kind, ...) {.kind = &(const dlp_##kind##_params){__VA_ARGS__}}
#define ONE_STEP(...) .op = {call_step, &(const dlp_chain_step)STEP(__VA_ARGS__), 1}
#define CALL(kind, ...) .op = {call_##kind, &(const dlp_##kind##_params){__VA_ARGS__}, 1}
#define CALL_NHWC(kind, ...) .op = {call_##kind##_nhwc, &(const dlp_##kind##_params){__VA_ARGS__}, 1}
#define WINDOW(size, step) .kernel = LIST(size, size), .strides = LIST(step, step), .padding = DLP_PADDING_SAME_LOWER
#define CONCAT(along) .op = {call_concat, &(const dlp_concat_params){.axis = (along), .count = 2}, 1}
#define LINEAR(...) RESIZE(__VA_ARGS__, .mode = DLP_RESIZE_LINEAR)
#define PREPROCESS(...) .op = {call_preprocess, &(const dlp_preprocess_params){__VA_ARGS__}, 1}, .tolerance = 1e-5

#define WITH(call, type, ...) .op = {call, &(const type){__VA_ARGS__}, 1}
#define ACTIVATE(name) WITH(call_activate, dlp_activation, .kind = DLP_##name), .tolerance = 1e-6
#define SCALE_AND_SHIFT(axis) WITH(call_scale_and_shift, int32_t, axis), .tolerance = 1e-6

/* One row for each element width. */
#define WIDTHS(name, ...)                                                                                    \
    {name " u8", DLP_UINT8, __VA_ARGS__}, {name " f16", DLP_FLOAT16, __VA_ARGS__}, {name " f32", DLP_FLOAT32, __VA_ARGS__}

const bench_case bench_cases[] = {
    {"crop feature maps", DLP_FLOAT32, LIST(1, 64, 512, 512),
     CROP(.shape = LIST(1, 64, 496, 496), .offsets = LIST(0, 0, 8, 8)), .unread = 16.0 / 512},
    {"crop 4K frame", DLP_UINT8, LIST(1, 2160, 3840, 3),
     CROP(.shape = LIST(1, 1080, 1920, 3), .offsets = LIST(0, 301, 777, 0)), .unread = 3.0 / 4},

    {"slice every second pixel", DLP_FLOAT32, LIST(8, 3, 640, 640), SLICE("..., ::2, ::2"), .unread = 1.0 / 2},
    {"slice BGR to RGB 4K", DLP_UINT8, LIST(1, 2160, 3840, 3), SLICE("..., ::-1")},
    {"slice mirror 1080p", DLP_UINT8, LIST(1, 1080, 1920, 3), SLICE(":, :, ::-1")},
    {"slice drop alpha 4K", DLP_UINT8, LIST(1, 2160, 3840, 4), SLICE("..., :3")},
    {"slice half the channels", DLP_FLOAT16, LIST(8, 112, 112, 116), SLICE("..., 58:"), .unread = 7.0 / 29},

    {"split rows with overlap", DLP_FLOAT32, LIST(1, 64, 256, 256),
     SPLIT(4, .axis = 2, .extend_top = ARRAY(0, 2, 2, 2), .extend_bottom = ARRAY(2, 2, 2, 0))},
    {"split detector head", DLP_FLOAT32, LIST(4, 25200, 85), SPLIT(3, .axis = 2, .ratio = ARRAY(4, 1, 80))},

    {"resize x2 NCHW", DLP_FLOAT32, LIST(1, 256, 80, 80), RESIZE(.height = 160, .width = 160, .layout = DLP_NCHW)},
    {"resize x2 NHWC", DLP_FLOAT32, LIST(1, 80, 80, 256), RESIZE(.height = 160, .width = 160)},
    {"resize mask 65 to 513", DLP_FLOAT32, LIST(2, 21, 65, 65),
     RESIZE(.height = 513, .width = 513, .layout = DLP_NCHW)},
    {"resize 1080p to 4K", DLP_UINT8, LIST(1, 1080, 1920, 3), RESIZE(.height = 2160, .width = 3840)},
    {"resize 4K to 720p", DLP_UINT8, LIST(1, 2160, 3840, 3), RESIZE(.height = 720, .width = 1280),
     .unread = 2.0 / 3},

    WIDTHS("permute to NHWC 3ch", LIST(1, 3, 1080, 1920), ONE_STEP(permute, LIST(0, 2, 3, 1))),
    WIDTHS("permute to NCHW 3ch", LIST(1, 1080, 1920, 3), ONE_STEP(permute, LIST(0, 3, 1, 2))),
    WIDTHS("permute to NHWC 64ch", LIST(8, 64, 112, 112), ONE_STEP(permute, LIST(0, 2, 3, 1))),
    WIDTHS("permute to NCHW 64ch", LIST(8, 112, 112, 64), ONE_STEP(permute, LIST(0, 3, 1, 2))),
    WIDTHS("concat NHWC 3+3ch", LIST(2, 720, 1280, 3), CONCAT(3)),
    WIDTHS("concat NHWC 64+64ch", LIST(2, 224, 224, 64), CONCAT(3)),
    WIDTHS("concat NCHW 3+3ch", LIST(2, 3, 720, 1280), CONCAT(1)),
    WIDTHS("pad NHWC 3ch", LIST(1, 1080, 1920, 3),
           ONE_STEP(pad, .before = LIST(0, 3, 3, 0), .after = LIST(0, 3, 3, 0), .mode = DLP_PAD_REFLECT)),
    WIDTHS("pad NCHW 64ch", LIST(8, 64, 112, 112), ONE_STEP(pad, .before = LIST(0, 0, 1, 1), .after = LIST(0, 0, 1, 1))),

    {"reduce mean of all", DLP_FLOAT32, LIST(4096, 1024), CALL(reduce, .op = DLP_REDUCE_MEAN), .tolerance = 1e-6},
    {"reduce max of rows", DLP_FLOAT32, LIST(25200, 80), CALL(reduce, .op = DLP_REDUCE_MAX, .axes = LIST(1)), .tolerance = 1e-6},
    {"reduce mean of columns", DLP_FLOAT32, LIST(4096, 1024), CALL(reduce, .op = DLP_REDUCE_MEAN, .axes = LIST(0)), .tolerance = 1e-6},
    {"reduce sum of rows i32", DLP_INT32, LIST(1024, 1024), CALL(reduce, .op = DLP_REDUCE_SUM, .axes = LIST(1))},
    {"arg_max of 21 planes", DLP_FLOAT32, LIST(1, 21, 256, 256), CALL(arg_max, .axis = 1)},
    {"cumsum of rows", DLP_FLOAT32, LIST(1024, 1024), CALL(cumsum, .axis = 1), .tolerance = 1e-3},
    {"top_k 300 of 8400", DLP_FLOAT32, LIST(1, 8400), .op = {call_top_k, &(const dlp_top_k_params){1, 300, false}, 2}},
    {"top_k 5 of 50257", DLP_FLOAT32, LIST(16, 50257), .op = {call_top_k, &(const dlp_top_k_params){1, 5, false}, 2}},
    {"softmax attention", DLP_FLOAT32, LIST(12, 197, 197), CALL(softmax, .log = false), .tolerance = 1e-7},
    {"softmax rows of 16", DLP_FLOAT32, LIST(8400, 4, 16), CALL(softmax, .log = false), .tolerance = 1e-7},
    {"softmax across 16 planes", DLP_FLOAT32, LIST(1, 16, 4, 8400), CALL(softmax, .axes = LIST(1)), .tolerance = 1e-7},
    {"layer_norm 768", DLP_FLOAT32, LIST(4, 197, 768), .op = {call_layer_norm, NULL, 1}, .tolerance = 1e-5},
    {"layer_norm 96", DLP_FLOAT32, LIST(56, 56, 96), .op = {call_layer_norm, NULL, 1}, .tolerance = 1e-5},
    {"group_norm instance NCHW", DLP_FLOAT32, LIST(1, 64, 128, 128), CALL(group_norm, .groups = 0), .tolerance = 1e-5},
    {"group_norm instance NHWC", DLP_FLOAT32, LIST(1, 128, 128, 64), CALL_NHWC(group_norm, .groups = 0), .tolerance = 1e-5},
    {"group_norm 32 NHWC", DLP_FLOAT32, LIST(1, 64, 64, 320), CALL_NHWC(group_norm, .groups = 32), .tolerance = 1e-5},
    {"pool max 3x3/2 NHWC", DLP_FLOAT32, LIST(1, 112, 112, 64), CALL_NHWC(pool, WINDOW(3, 2)), .tolerance = 1e-6},
    {"pool max 3x3/2 NCHW", DLP_FLOAT32, LIST(1, 64, 112, 112), CALL(pool, WINDOW(3, 2)), .tolerance = 1e-6},
    {"pool max 5x5 NHWC", DLP_FLOAT32, LIST(4, 20, 20, 128), CALL_NHWC(pool, WINDOW(5, 1)), .tolerance = 1e-6},
    {"pool average 3x3 NHWC", DLP_FLOAT32, LIST(1, 35, 35, 256), CALL_NHWC(pool, .op = DLP_POOL_AVERAGE, WINDOW(3, 1)),
     .tolerance = 1e-6},
    {"pool global 7x7 NHWC", DLP_FLOAT32, LIST(8, 7, 7, 2048), CALL_NHWC(pool, .op = DLP_POOL_AVERAGE), .tolerance = 1e-6},
    {"pool global 7x7 NCHW", DLP_FLOAT32, LIST(8, 2048, 7, 7), CALL(pool, .op = DLP_POOL_AVERAGE), .tolerance = 1e-6},
    {"pool global 112x112 NHWC", DLP_FLOAT32, LIST(1, 112, 112, 96), CALL_NHWC(pool, .op = DLP_POOL_AVERAGE), .tolerance = 1e-6},

    {"depth_to_space x2 NCHW", DLP_FLOAT32, LIST(1, 12, 540, 960),
     .op = {call_step, &(const dlp_chain_step){.depth_to_space = &(const dlp_blocks_params){2, DLP_NCHW, DLP_BLOCKS_CRD}}, 1}},
    {"chain of four steps", DLP_UINT8, LIST(1, 1080, 1920, 3), .unread = 2.0 / 3,
     .op = {call_chain, &(const dlp_chain_params){(const dlp_chain_step[]){
         STEP(crop, .shape = LIST(1, 1080, 1080, 3), .offsets = LIST(0, 0, 420, 0)), STEP(flip, LIST(2)),
         STEP(resize, .height = 640, .width = 640), STEP(permute, LIST(0, 3, 1, 2))}, 4}, 1}},
    {"permute rotate RGB 1080p", DLP_UINT8, LIST(1, 1080, 1920, 3), ONE_STEP(permute, LIST(0, 2, 1, 3))},

    {"resize linear to 1080p", DLP_UINT8, LIST(1, 720, 1280, 3),
     LINEAR(1080, 1920, .match = DLP_MATCH_OPENCV), .tolerance = 1},
    {"resize linear x2 NCHW", DLP_FLOAT32, LIST(1, 64, 80, 80),
     LINEAR(160, 160, DLP_NCHW, DLP_MATCH_PYTORCH), .tolerance = 1e-5},
    {"resize antialias to 224", DLP_UINT8, LIST(1, 1080, 1920, 3),
     LINEAR(224, 224, .match = DLP_MATCH_PILLOW), .tolerance = 1},
    {"preprocess RGB 720p", DLP_UINT8, LIST(720, 1280, 3), PREPROCESS(640, 640, .letterbox = true)},
    {"preprocess NV12 720p", DLP_UINT8, LIST(1080, 1280), PREPROCESS(640, 640, DLP_PIXELS_NV12, .letterbox = true)},

    {"elementwise add 4M", DLP_FLOAT32, LIST(2, 64, 256, 256), WITH(call_binary, dlp_op, DLP_OP_ADD), .tolerance = 1e-6},
    {"elementwise add", DLP_FLOAT32, LIST(2, 112, 112, 64), WITH(call_binary, dlp_op, DLP_OP_ADD), .tolerance = 1e-6},
    {"elementwise add f16", DLP_FLOAT16, LIST(2, 112, 112, 64), WITH(call_binary, dlp_op, DLP_OP_ADD)},
    {"elementwise add u8", DLP_UINT8, LIST(2, 720, 1280, 3), WITH(call_binary, dlp_op, DLP_OP_ADD)},
    {"elementwise add i64", DLP_INT64, LIST(2, 112, 112, 64), WITH(call_binary, dlp_op, DLP_OP_ADD)},
    {"elementwise less", DLP_FLOAT32, LIST(2, 112, 112, 64), WITH(call_binary, dlp_op, DLP_OP_LESS)},
    {"elementwise cast u8 to f32", DLP_UINT8, LIST(1, 640, 640, 3), WITH(call_cast, dlp_dtype, DLP_FLOAT32)},
    {"elementwise relu 4M", DLP_FLOAT32, LIST(1, 64, 256, 256), ACTIVATE(RELU)},
    {"elementwise relu", DLP_FLOAT32, LIST(1, 112, 112, 64), ACTIVATE(RELU)},
    {"elementwise affine NHWC 3ch", DLP_FLOAT32, LIST(1, 512, 512, 3), SCALE_AND_SHIFT(3)},
    {"elementwise affine NHWC 58ch", DLP_FLOAT32, LIST(1, 112, 112, 58), SCALE_AND_SHIFT(3)},
    {"elementwise affine NHWC 256ch", DLP_FLOAT32, LIST(1, 56, 56, 256), SCALE_AND_SHIFT(3)},
    {"elementwise affine NCHW 56x56", DLP_FLOAT32, LIST(1, 256, 56, 56), SCALE_AND_SHIFT(1)},
    {"elementwise affine NCHW 7x7", DLP_FLOAT32, LIST(8, 2048, 7, 7), SCALE_AND_SHIFT(1)},
    {"elementwise exp", DLP_FLOAT32, LIST(1, 112, 112, 64), WITH(call_unary, dlp_op, DLP_OP_EXP), .tolerance = 1e-6},
    {"elementwise sin", DLP_FLOAT32, LIST(1, 112, 112, 64), WITH(call_unary, dlp_op, DLP_OP_SIN), .tolerance = 1e-6},
    {"elementwise silu", DLP_FLOAT32, LIST(1, 112, 112, 64), ACTIVATE(SILU)},
    {"elementwise gelu", DLP_FLOAT32, LIST(1, 112, 112, 64), ACTIVATE(GELU)},
    {"gather embeddings 384", DLP_FLOAT32, LIST(4096, 384), .op = {call_embedding, NULL, 1}},
    {"gather embeddings 768", DLP_FLOAT32, LIST(8192, 768), .op = {call_embedding, NULL, 1}},
    {"gather embeddings 32", DLP_FLOAT32, LIST(32768, 32), .op = {call_embedding, NULL, 1}},
};

const bench_case small_case = {"small crop", DLP_FLOAT32, LIST(1, 3, 8, 8),
                               CROP(.shape = LIST(1, 3, 4, 4), .offsets = LIST(0, 0, 2, 2))};
/* clang-format on */

const int32_t bench_case_count = sizeof bench_cases / sizeof *bench_cases;
