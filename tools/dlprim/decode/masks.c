#include "decode/masks.h"

#include "message.h"

#include <math.h>
#include <stdlib.h>

/* The four pixels of a plane around a pixel of the picture, with their bilinear weights. */
typedef struct neighbours {
    int64_t pixels[4];
    float weights[4];
    int64_t nearest;
} neighbours;

/* From a picture's pixel to a plane's, along one axis, with half-pixel centres. */
static double to_plane(int64_t pixel, double scale, double offset, int64_t input_side, int64_t plane_side) {
    const double in_input = ((double)pixel + 0.5 - offset) / scale;
    return fmin(fmax(in_input * (double)plane_side / (double)input_side - 0.5, 0), (double)(plane_side - 1));
}

static neighbours find_neighbours(const placement *place, const plane_stack *planes, int64_t y, int64_t x) {
    const dlp_frame_transform *back = &place->transform;
    const double row = to_plane(y, back->scale_y, back->offset_y, place->height, planes->height);
    const double column = to_plane(x, back->scale_x, back->offset_x, place->width, planes->width);
    const float down = (float)(row - floor(row));
    const float across = (float)(column - floor(column));
    const int64_t first = (int64_t)row * planes->width + (int64_t)column;
    const int64_t below = down > 0 ? planes->width : 0;
    const int64_t beside = across > 0;
    return (neighbours){{first, first + beside, first + below, first + below + beside},
                        {(1 - down) * (1 - across), (1 - down) * across, down * (1 - across), down * across},
                        first + (down >= 0.5F ? below : 0) + (across >= 0.5F)};
}

static float interpolate(const plane_stack *planes, int64_t plane, const neighbours *around) {
    float sum = 0;
    for (int32_t i = 0; i < 4; i++)
        sum += around->weights[i] * plane_value(planes, plane, around->pixels[i]);
    return sum;
}

/* The class of each of the planes' own pixels. The caller frees them. NULL after a failure. */
static int32_t *classify_pixels(const plane_stack *planes) {
    const int64_t count = planes->height * planes->width;
    int32_t *classes = allocate(count, sizeof *classes);
    for (int64_t pixel = 0; classes && pixel < count; pixel++) {
        int64_t best = 0;
        for (int64_t plane = 1; plane < planes->count; plane++)
            if (plane_value(planes, plane, pixel) > plane_value(planes, best, pixel))
                best = plane;
        const float number = planes->count > 1 ? (float)best : plane_value(planes, 0, pixel);
        if (!(number >= 0 && number < MAX_MASK_CLASSES)) {
            say("the mask has class %g, but its classes must be from 0 to %d", number, MAX_MASK_CLASSES - 1);
            free(classes);
            return NULL;
        }
        classes[pixel] = (int32_t)number;
    }
    return classes;
}

/* Logits are interpolated before they are compared, which only matters where the neighbours disagree. */
static int32_t class_at(const plane_stack *planes, const int32_t *classes, const neighbours *around) {
    int32_t best = classes[around->nearest];
    bool agree = true;
    for (int32_t i = 0; i < 4; i++)
        agree &= classes[around->pixels[i]] == best;
    if (agree || planes->count == 1)
        return best;
    float highest = -INFINITY;
    for (int32_t plane = 0; plane < planes->count && plane < MAX_MASK_CLASSES; plane++) {
        const float logit = interpolate(planes, plane, around);
        best = logit > highest ? plane : best;
        highest = fmaxf(logit, highest);
    }
    return best;
}

static float matte_at(const reading *parts, const neighbours *around) {
    const float value = interpolate(&parts->planes, 0, around);
    return fminf(fmaxf(parts->full_level > 0 ? value / parts->full_level : 1 / (1 + expf(-value)), 0), 1);
}

bool trace_mask(const placement *place, const reading *parts, int64_t *pixels) {
    const bool is_matte = parts->layout == LAYOUT_MATTE;
    int32_t *classes = is_matte ? NULL : classify_pixels(&parts->planes);
    if (!is_matte && !classes)
        return false;
    const dlp_region *region = &place->transform.region;
    int32_t inked = 1;
    colour ink = class_colour(inked);
    for (int64_t y = region->y; y < region->y + region->height; y++) {
        for (int64_t x = region->x; x < region->x + region->width; x++) {
            const neighbours around = find_neighbours(place, &parts->planes, y, x);
            const float cover = is_matte ? matte_at(parts, &around) : 1;
            const int32_t found = is_matte ? cover > 0.5F : class_at(&parts->planes, classes, &around);
            pixels[found]++;
            if (found > 0 && found != inked)
                ink = class_colour(inked = found);
            if (found > 0 || is_matte)
                tint_pixel(&place->picture, y, x, ink, cover);
        }
    }
    free(classes);
    return true;
}

/* Positive inside the object: its own probabilities less a half, or its sum of the prototypes. */
static float object_value(const reading *parts, int64_t row, int64_t pixel) {
    if (parts->mask_weights.columns == 0)
        return plane_value(&parts->planes, row, pixel) - 0.5F;
    float logit = 0;
    for (int64_t plane = 0; plane < parts->planes.count; plane++)
        logit += cell(&parts->mask_weights, row, plane) * plane_value(&parts->planes, plane, pixel);
    return logit;
}

bool tint_object(const placement *place, const reading *parts, const detection *object) {
    const int64_t count = parts->planes.height * parts->planes.width;
    if (count == 0 || parts->planes.count == 0)
        return true;
    float *values = allocate(count, sizeof *values);
    if (!values)
        return false;
    for (int64_t pixel = 0; pixel < count; pixel++)
        values[pixel] = object_value(parts, object->row, pixel);
    const plane_stack mask = {values, 1, parts->planes.height, parts->planes.width, count, 1};
    const dlp_box box = dlp_box_to_frame(place->transform, object->box);
    const colour ink = class_colour(object->class_index);
    for (int64_t y = llroundf(box.top); y < llroundf(box.bottom) && y < place->picture.height; y++) {
        for (int64_t x = llroundf(box.left); x < llroundf(box.right) && x < place->picture.width; x++) {
            const neighbours around = find_neighbours(place, &mask, y, x);
            if (interpolate(&mask, 0, &around) > 0)
                tint_pixel(&place->picture, y, x, ink, 1);
        }
    }
    free(values);
    return true;
}
