#include <dlprim/split.h>

#include "base/error.h"
#include "base/float_mode.h"
#include "base/integer.h"
#include "base/shape.h"
#include "ops/pieces.h"

static dlp_status split_sizes(const dlp_shape *input, const void *untyped, piece_list *pieces) {
    const dlp_split_sizes_params *params = untyped;
    TRY(dlpi_resolve_axis(params->axis, input->rank, &pieces->axis));
    TRY(dlpi_pieces_start(params->count, pieces));
    REQUIRE_POINTER(params->sizes);
    int64_t sum = 0;
    bool has_rest = false;
    for (int32_t i = 0; i < params->count; i++) {
        if (params->sizes[i] < -1 || (params->sizes[i] == -1 && has_rest))
            return INVALID("sizes[%" PRId32 "] is %" PRId64 "; one size may be -1 and no other negative", i,
                           params->sizes[i]);
        has_rest |= params->sizes[i] == -1;
        sum = saturating_add(sum, max_i64(params->sizes[i], 0));
    }
    const int64_t length = input->dims[pieces->axis];
    if (has_rest ? sum > length : sum != length)
        return INVALID("sizes add up to %" PRId64 ", but axis %" PRId32 " has size %" PRId64, sum,
                       params->axis, length);
    int64_t at = 0;
    for (size_t i = 0; i < (size_t)params->count; i++) {
        pieces->ranges[2 * i] = at;
        at += params->sizes[i] < 0 ? length - sum : params->sizes[i];
        pieces->ranges[2 * i + 1] = at;
    }
    return DLP_OK;
}

dlp_status dlp_split_sizes_shape(dlp_shape input, const dlp_split_sizes_params *params, dlp_shape *outputs) {
    return dlpi_within("split_sizes", dlpi_pieces_shape(split_sizes, &input, params, outputs));
}

dlp_status dlp_split_sizes(dlp_context *context, const dlp_tensor *input,
                           const dlp_split_sizes_params *params, dlp_tensor *outputs) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("split_sizes", dlpi_pieces(split_sizes, context, input, params, outputs));
}

dlp_status dlp_split_sizes_view(const dlp_tensor *input, const dlp_split_sizes_params *params,
                                dlp_tensor *views) {
    return dlpi_within("split_sizes", dlpi_pieces_view(split_sizes, input, params, views));
}
