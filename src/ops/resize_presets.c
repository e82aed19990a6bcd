/* Each framework's linear and cubic filter. Those that place samples in float32 are followed step by step: on
 * a wide picture their rounding moves a sample by 1e-4 of a pixel, and the result by as much of the data's
 * range. */
#include "ops/taps.h"

#include <math.h>

#define SHARP_CUBIC (-0.75)
#define CATMULL_ROM (-0.5)
#define TENSORFLOW_CUBIC_STEPS 1024

static float float_scale(const axis_filter *filter) {
    return (float)filter->numerator / (float)filter->denominator;
}

/* The product is rounded before the shift. */
static double rounded_product(const axis_filter *filter, int64_t x) {
    const float centre = (float)x + (float)filter->lead;
    const float product = centre * float_scale(filter);
    return (double)product + filter->shift;
}

/* Only the sum is rounded, as by a fused multiply-add. */
static double fused_product(const axis_filter *filter, int64_t x) {
    return (float)(((double)x + filter->lead) * float_scale(filter) + filter->shift);
}

/* TensorFlow's cubic looks its weights up in a table. */
static double tabulated_gemm(const axis_filter *filter, int64_t x) {
    return nearbyint((float)rounded_product(filter, x) * (double)TENSORFLOW_CUBIC_STEPS) /
           TENSORFLOW_CUBIC_STEPS;
}

static double rounded_position(const axis_filter *filter, int64_t x) {
    return (float)dlpi_exact_position(filter, x);
}

static void follow_tensorflow(const dlp_resize_params *params, axis_filter *filter) {
    filter->position = filter->cubic && !params->antialias ? tabulated_gemm : rounded_product;
    if (params->antialias) {
        /* It is given the scale, and inverts that. */
        filter->denominator = (float)filter->count / (float)filter->size;
        filter->numerator = 1;
    } else if (params->half_pixel_centers) {
        filter->exclude_outside = true;
        filter->coefficient = CATMULL_ROM;
    } else {
        filter->lead = filter->shift = 0;
    }
}

static void follow_pytorch(const dlp_resize_params *params, axis_filter *filter) {
    filter->position = params->antialias ? rounded_product : fused_product;
    if (params->align_corners && filter->count == 1)
        filter->numerator = 0;
    /* With antialiasing, aligned corners change only the scale. */
    if (params->align_corners && !params->antialias)
        filter->lead = filter->shift = 0;
}

/* Its usual x86 builds hand 1, 3 and 4 channels to IPP, which places samples in double, unless the picture is
 * smaller than the filter. Its own code rounds them. */
static void follow_opencv(const dlp_shape *picture, axis_filter *filter) {
    const int64_t taps = filter->cubic ? 4 : 2;
    if (picture->dims[0] < taps || picture->dims[1] < taps || picture->dims[2] == 2 || picture->dims[2] > 4)
        filter->position = rounded_position;
}

axis_filter dlpi_preset_filter(const dlp_resize_params *params, const dlp_shape *picture, int32_t side,
                               int64_t count) {
    const int64_t size = picture->dims[side];
    const bool antialias = params->antialias || params->match == DLP_MATCH_PILLOW;
    const int64_t corners = params->align_corners && count > 1;
    axis_filter filter = {.size = size,
                          .count = count,
                          .position = dlpi_exact_position,
                          .lead = 0.5,
                          .numerator = (double)(size - corners),
                          .denominator = (double)(count - corners),
                          .shift = -0.5,
                          .cubic = params->mode == DLP_RESIZE_CUBIC,
                          .coefficient = antialias ? CATMULL_ROM : SHARP_CUBIC,
                          .exclude_outside = antialias};
    if (params->match == DLP_MATCH_TENSORFLOW)
        follow_tensorflow(params, &filter);
    else if (params->match == DLP_MATCH_PYTORCH)
        follow_pytorch(params, &filter);
    else if (params->match == DLP_MATCH_OPENCV)
        follow_opencv(picture, &filter);
    filter.stretch = antialias ? fmax(filter.numerator / filter.denominator, 1) : 1;
    return filter;
}
