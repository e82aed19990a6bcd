#include "bench/layers.h"

/* clang-format off */
#define LIST(...) {sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}}

#define CONV(network, size, inputs, outputs, kernel, step)                                                   \
    {"conv " network " " #kernel "x" #kernel "/" #step " " #inputs " to " #outputs " at " #size,             \
     LIST(1, size, size, inputs), LIST(outputs, inputs, kernel, kernel), step, 1, .packed = true}
#define DEPTHWISE(network, size, channels, kernel, step)                                                     \
    {"conv " network " " #kernel "x" #kernel "/" #step " depthwise " #channels " at " #size,                 \
     LIST(1, size, size, channels), LIST(channels, 1, kernel, kernel), step, channels, .packed = true}

const layer_case layer_cases[] = {
    {"matmul 1024 cubed", LIST(1024, 1024), LIST(1024, 1024), .packed = false},
    {"matmul 512 cubed f16", LIST(512, 512), LIST(512, 512), .dtype = DLP_FLOAT16},
    {"matmul 197x768x768 packed", LIST(197, 768), LIST(768, 768), .packed = true},
    {"matmul 16x384x1536 packed", LIST(16, 384), LIST(384, 1536), .packed = true},
    {"matmul 1x2048x1000 packed", LIST(1, 2048), LIST(2048, 1000), .packed = true},
    {"matmul matrix by vector 2048", LIST(2048, 2048), LIST(2048, 1), .packed = false},
    {"matmul vector by matrix 2048", LIST(1, 2048), LIST(2048, 2048), .packed = false},
    {"matmul attention scores", LIST(12, 197, 64), LIST(12, 197, 64), .transposed = true},
    {"matmul attention values", LIST(12, 197, 197), LIST(12, 197, 64), .packed = false},
    {"matmul 4096 of 8 cubed", LIST(4096, 8, 8), LIST(4096, 8, 8), .packed = false},

    CONV("resnet50", 224, 3, 64, 7, 2),
    CONV("resnet50", 56, 64, 64, 1, 1),
    CONV("resnet50", 56, 64, 64, 3, 1),
    CONV("resnet50", 56, 64, 256, 1, 1),
    CONV("resnet50", 56, 256, 64, 1, 1),
    CONV("resnet50", 56, 256, 128, 1, 1),
    CONV("resnet50", 56, 128, 128, 3, 2),
    CONV("resnet50", 56, 256, 512, 1, 2),
    CONV("resnet50", 28, 128, 512, 1, 1),
    CONV("resnet50", 28, 512, 128, 1, 1),
    CONV("resnet50", 28, 128, 128, 3, 1),
    CONV("resnet50", 28, 512, 256, 1, 1),
    CONV("resnet50", 28, 256, 256, 3, 2),
    CONV("resnet50", 28, 512, 1024, 1, 2),
    CONV("resnet50", 14, 256, 1024, 1, 1),
    CONV("resnet50", 14, 1024, 256, 1, 1),
    CONV("resnet50", 14, 256, 256, 3, 1),
    CONV("resnet50", 14, 1024, 512, 1, 1),
    CONV("resnet50", 14, 512, 512, 3, 2),
    CONV("resnet50", 14, 1024, 2048, 1, 2),
    CONV("resnet50", 7, 512, 2048, 1, 1),
    CONV("resnet50", 7, 2048, 512, 1, 1),
    CONV("resnet50", 7, 512, 512, 3, 1),

    CONV("mobilenetv2", 224, 3, 32, 3, 2),
    DEPTHWISE("mobilenetv2", 112, 32, 3, 1),
    CONV("mobilenetv2", 112, 32, 16, 1, 1),
    CONV("mobilenetv2", 112, 16, 96, 1, 1),
    DEPTHWISE("mobilenetv2", 112, 96, 3, 2),
    CONV("mobilenetv2", 56, 96, 24, 1, 1),
    CONV("mobilenetv2", 56, 24, 144, 1, 1),
    DEPTHWISE("mobilenetv2", 56, 144, 3, 1),
    CONV("mobilenetv2", 56, 144, 24, 1, 1),
    DEPTHWISE("mobilenetv2", 56, 144, 3, 2),
    CONV("mobilenetv2", 28, 144, 32, 1, 1),
    CONV("mobilenetv2", 28, 32, 192, 1, 1),
    DEPTHWISE("mobilenetv2", 28, 192, 3, 1),
    CONV("mobilenetv2", 28, 192, 32, 1, 1),
    DEPTHWISE("mobilenetv2", 28, 192, 3, 2),
    CONV("mobilenetv2", 14, 192, 64, 1, 1),
    CONV("mobilenetv2", 14, 64, 384, 1, 1),
    DEPTHWISE("mobilenetv2", 14, 384, 3, 1),
    CONV("mobilenetv2", 14, 384, 64, 1, 1),
    CONV("mobilenetv2", 14, 384, 96, 1, 1),
    CONV("mobilenetv2", 14, 96, 576, 1, 1),
    DEPTHWISE("mobilenetv2", 14, 576, 3, 1),
    CONV("mobilenetv2", 14, 576, 96, 1, 1),
    DEPTHWISE("mobilenetv2", 14, 576, 3, 2),
    CONV("mobilenetv2", 7, 576, 160, 1, 1),
    CONV("mobilenetv2", 7, 160, 960, 1, 1),
    DEPTHWISE("mobilenetv2", 7, 960, 3, 1),
    CONV("mobilenetv2", 7, 960, 160, 1, 1),
    CONV("mobilenetv2", 7, 960, 320, 1, 1),
    CONV("mobilenetv2", 7, 320, 1280, 1, 1),

    CONV("other", 28, 58, 58, 1, 1),
    CONV("other", 14, 116, 116, 1, 1),
    DEPTHWISE("other", 28, 58, 3, 1),
    DEPTHWISE("other", 28, 240, 5, 1),
    DEPTHWISE("other", 7, 1152, 5, 1),
    CONV("other", 320, 3, 16, 3, 2),
    CONV("other", 80, 16, 16, 3, 1),
    CONV("other", 128, 32, 32, 3, 1),
    CONV("other", 128, 32, 3, 3, 1),
    {"conv other 2x2/2 transposed 128 to 64 at 64", LIST(1, 64, 64, 128), LIST(128, 64, 2, 2), 2, 1,
     .transposed = true, .packed = true},

    {"matmul int8 197x768x768 packed", LIST(197, 768), LIST(768, 768), .packed = true, .dtype = DLP_UINT8},
    {"matmul int8 attention scores", LIST(12, 197, 64), LIST(12, 197, 64), .transposed = true,
     .dtype = DLP_UINT8},
    {"conv int8 7x7/2 3 to 64 at 224", LIST(1, 224, 224, 3), LIST(64, 3, 7, 7), 2, 1, .packed = true,
     .dtype = DLP_UINT8},
    {"conv int8 3x3/1 64 to 64 at 56", LIST(1, 56, 56, 64), LIST(64, 64, 3, 3), 1, 1, .packed = true,
     .dtype = DLP_UINT8},
    {"conv int8 3x3/1 depthwise 144 at 56", LIST(1, 56, 56, 144), LIST(144, 1, 3, 3), 1, 144, .packed = true,
     .dtype = DLP_UINT8},
    {"matmul 4-bit 1x2048x4096", LIST(1, 2048), LIST(4096, 1024), .transposed = true, .packed = true,
     .is_4_bit = true},
    {"matmul 4-bit 128x1024x1024", LIST(128, 1024), LIST(1024, 512), .transposed = true, .packed = true,
     .is_4_bit = true},
};
/* clang-format on */

const int32_t layer_case_count = sizeof layer_cases / sizeof *layer_cases;
