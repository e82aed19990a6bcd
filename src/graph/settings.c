#include "graph/settings.h"

#include "graph/maps.h"
#include "graph/views.h"

#include <string.h>

static bool same_terms(const dlp_expression *a, const dlp_expression *b) {
    bool same = a->count == b->count;
    for (int32_t i = 0; same && i < a->count; i++)
        same = dlpi_terms_equal(&a->terms[i], &b->terms[i]);
    return same;
}

static bool same_bytes(const void *a, const void *b, int64_t bytes) {
    return a == b || bytes == 0 || (a && b && memcmp(a, b, (size_t)bytes) == 0);
}

static bool same_ints(const dlp_ints *a, const dlp_ints *b) {
    return a->count == b->count && same_bytes(a->values, b->values, a->count * (int64_t)sizeof(int64_t));
}

static bool same_view(const view_params *a, const view_params *b) {
    return same_bytes(a->starts, b->starts, sizeof a->starts) &&
           same_bytes(a->steps, b->steps, sizeof a->steps);
}

static bool same_pad(const dlp_pad_params *a, const dlp_pad_params *b, dlp_dtype dtype) {
    return same_ints(&a->before, &b->before) && same_bytes(a->element, b->element, dlp_dtype_size(dtype));
}

static bool same_resize(const dlp_resize_axes_params *a, const dlp_resize_axes_params *b) {
    return a->scale_count == b->scale_count && a->roi_count == b->roi_count &&
           same_bytes(a->scales, b->scales, a->scale_count * (int64_t)sizeof(float)) &&
           same_bytes(a->roi, b->roi, a->roi_count * (int64_t)sizeof(float));
}

bool dlpi_same_settings(const graph_node *a, const graph_node *b) {
    switch (a->kind) {
    case NODE_MAP:
        return same_terms(a->params, b->params);
    case NODE_VIEW:
        return same_view(a->params, b->params);
    case NODE_PAD:
        return same_pad(a->params, b->params, a->outputs[0]->tensor.dtype);
    case NODE_RESIZE_AXES:
        return same_resize(a->params, b->params);
    case NODE_REDUCE:
        return same_ints(&((const dlp_reduce_params *)a->params)->axes,
                         &((const dlp_reduce_params *)b->params)->axes);
    case NODE_CUMSUM:
        return ((const dlp_cumsum_params *)a->params)->axis == ((const dlp_cumsum_params *)b->params)->axis;
    default:
        return true;
    }
}
