#include "decode/findings.h"

#include "decode/font.h"
#include "decode/masks.h"
#include "message.h"
#include "model/precision.h"
#include "text.h"

#include <inttypes.h>
#include <stdlib.h>

#define USUAL_IOU 0.7F
#define MAX_CAPTION_LABEL 32

/* The work on one picture, which has one region unless --crop gave more. */
typedef struct decoder {
    const decode_options *options;
    const ranking *labels;
    const picture_fit *fit;
    int32_t region, region_count;
    placement place;
    findings *found;
} decoder;

static const picture_fit *first_picture(const model_session *session) {
    for (int32_t i = 0; i < session->info->input_count; i++)
        if (session->pictures[i].frame.rank > 0)
            return &session->pictures[i];
    return NULL;
}

bool check_picture_fed(const model_session *session) {
    return first_picture(session) || FAIL("--decode and --draw need a picture, and no input is one");
}

static bool add_finding(const decoder *work, int64_t class_index, double share, dlp_box box) {
    const ranking *labels = work->labels;
    findings *found = work->found;
    if (labels->labels && class_index >= labels->label_count)
        return FAIL("the model found class %" PRId64 ", but there are only %" PRId32 " labels", class_index,
                    labels->label_count);
    finding *list = grow(found->list, found->count, sizeof *list);
    if (!list)
        return false;
    found->list = list;
    list[found->count++] =
        (finding){class_index, labels->labels ? labels->labels[class_index] : NULL, share, box, work->region};
    return true;
}

static bool add_objects(const decoder *work, const evidence *given, const reading *parts) {
    const decode_options *options = work->options;
    detection *objects = allocate(parts->boxes.rows, sizeof *objects);
    int64_t count = 0;
    bool good =
        objects && find_boxes(given, parts,
                              options->threshold == NOT_GIVEN ? parts->usual_threshold : options->threshold,
                              options->iou == NOT_GIVEN ? USUAL_IOU : options->iou, objects, &count);
    for (int64_t i = 0; good && i < count; i++) {
        const dlp_box box = dlp_box_to_frame(work->place.transform, objects[i].box);
        /* One that lies in a letterbox's border is clipped to nothing. */
        if (box.left < box.right && box.top < box.bottom)
            good = add_finding(work, objects[i].class_index, objects[i].score, box) &&
                   (!work->place.picture.levels || tint_object(&work->place, parts, &objects[i]));
    }
    free(objects);
    return good;
}

static int largest_first(const void *left, const void *right) {
    const finding *a = left;
    const finding *b = right;
    const int order = (a->share < b->share) - (a->share > b->share);
    return order ? order : (a->class_index > b->class_index) - (a->class_index < b->class_index);
}

static bool add_mask(const decoder *work, const reading *parts) {
    findings *found = work->found;
    const int32_t first = found->count;
    const dlp_region *region = &work->place.transform.region;
    int64_t *pixels = allocate(MAX_MASK_CLASSES, sizeof *pixels);
    bool good = pixels && trace_mask(&work->place, parts, pixels);
    for (int32_t i = 0; good && i < MAX_MASK_CLASSES; i++)
        good =
            pixels[i] == 0 ||
            add_finding(work, i, (double)pixels[i] / (double)(region->height * region->width), (dlp_box){0});
    if (good)
        qsort(found->list + first, (size_t)(found->count - first), sizeof *found->list, largest_first);
    free(pixels);
    return good;
}

/* `arrays` has room for each output's part of this region. */
static bool decode_region(decoder *work, const model_session *session, float *const *values,
                          output_array *arrays) {
    const dlp_model_info *info = session->info;
    for (int32_t i = 0; i < info->output_count; i++) {
        const dlp_tensor *output = &session->outputs[i];
        arrays[i] = (output_array){values[i], info->outputs[i].name, output->dtype, output->shape};
        if (work->region_count == 1)
            continue;
        if (output->shape.rank == 0 || output->shape.dims[0] != work->region_count)
            return FAIL("output '%s' has the shape %s, so it has no part for each of the %" PRId32 " regions",
                        arrays[i].name, dlp_shape_print(output->shape).text, work->region_count);
        arrays[i].shape.dims[0] = 1;
        arrays[i].values += work->region * dlp_shape_total_size(arrays[i].shape);
    }
    const evidence given = {arrays, info->output_count, work->place.height, work->place.width,
                            work->labels->label_count};
    reading parts;
    if (!ok(dlp_preprocess_transform(work->fit->frame, &work->fit->params, work->region,
                                     &work->place.transform)) ||
        !read_outputs(&given, work->found->layout, &parts))
        return false;
    work->found->layout = parts.layout;
    if (!suits_labels(&parts, given.label_count))
        return FAIL("as %s the model has %" PRId64 " classes, but there are %" PRId32 " labels",
                    layout_name(parts.layout), scored_classes(&parts), given.label_count);
    return parts.layout >= LAYOUT_CLASSES ? add_mask(work, &parts) : add_objects(work, &given, &parts);
}

static bool decode_regions(decoder *work, const model_session *session) {
    const int32_t count = session->info->output_count;
    output_array *arrays = allocate(count, sizeof *arrays);
    float **values = arrays ? allocate(count, sizeof *values) : NULL;
    bool good = values != NULL;
    for (int32_t i = 0; good && i < count; i++)
        good = (values[i] = allocate(dlp_shape_total_size(session->outputs[i].shape), sizeof **values)) &&
               download_floats(session->context, &session->outputs[i], values[i]);
    for (; good && work->region < work->region_count; work->region++)
        good = decode_region(work, session, values, arrays);
    for (int32_t i = 0; values && i < count; i++)
        free(values[i]);
    free(values);
    free(arrays);
    return good;
}

/* The best go on top. A label that the font cannot write gives way to its number. */
static void draw_boxes(const canvas *picture, const findings *found) {
    for (int32_t i = found->count - 1; i >= 0; i--) {
        const finding *object = &found->list[i];
        char caption[MAX_CAPTION_LABEL + sizeof " 100%"];
        if (object->label && *object->label && font_can_write(object->label))
            snprintf(caption, sizeof caption, "%.*s %.0f%%", MAX_CAPTION_LABEL, object->label,
                     100 * object->share);
        else
            snprintf(caption, sizeof caption, "%" PRId64 ": %.0f%%", object->class_index,
                     100 * object->share);
        draw_box(picture, object->box, caption, class_colour(object->class_index));
    }
}

bool decode_outputs(const model_session *session, const decode_options *options, const ranking *labels,
                    findings *found) {
    const picture_fit *fit = first_picture(session);
    const dlp_tensor *original = &fit->original;
    void *levels = NULL;
    if (original->buffer && !ok(dlp_buffer_map(original->buffer, DLP_MAP_READ_WRITE, &levels)))
        return false;
    *found = (findings){(output_layout)options->layout, .picture = levels ? original : NULL};
    decoder work = {options,
                    labels,
                    fit,
                    .region_count = fit->params.region_count > 0 ? fit->params.region_count : 1,
                    .place = {{levels, original->shape.dims[1], original->shape.dims[2]},
                              .height = fit->params.height,
                              .width = fit->params.width},
                    .found = found};
    const bool good = decode_regions(&work, session);
    if (good && levels && found->layout < LAYOUT_CLASSES)
        draw_boxes(&work.place.picture, found);
    const dlp_status unmapped = levels ? dlp_buffer_unmap(original->buffer) : DLP_OK;
    return good && ok(unmapped);
}

void print_findings(const findings *found) {
    if (found->count == 0)
        say("as %s, no box passes the threshold", layout_name(found->layout));
    for (int32_t i = 0; i < found->count; i++) {
        const finding *item = &found->list[i];
        if (i > 0 && item->region != item[-1].region)
            putchar('\n');
        printf("%5.1f%%  %4" PRId64, 100 * item->share, item->class_index);
        if (found->layout < LAYOUT_CLASSES)
            printf("  (%.0f, %.0f) to (%.0f, %.0f)", item->box.left, item->box.top, item->box.right,
                   item->box.bottom);
        if (item->label) {
            fputs("  ", stdout);
            print_name(item->label);
        }
        putchar('\n');
    }
}

void json_findings(json_writer *json, const findings *found) {
    const bool has_boxes = found->layout < LAYOUT_CLASSES;
    json_string(json, "layout", layout_name(found->layout));
    json_open(json, has_boxes ? "boxes" : "mask", '[');
    for (int32_t i = 0; i < found->count; i++) {
        const finding *item = &found->list[i];
        json_open(json, NULL, '{');
        json_integer(json, "class", item->class_index);
        json_string(json, "label", item->label);
        json_number(json, has_boxes ? "score" : "share", item->share);
        if (has_boxes) {
            json_number(json, "left", item->box.left);
            json_number(json, "top", item->box.top);
            json_number(json, "right", item->box.right);
            json_number(json, "bottom", item->box.bottom);
        }
        json_integer(json, "region", item->region);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void release_findings(findings *found) {
    free(found->list);
}
