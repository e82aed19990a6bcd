#include "ops/pieces.h"

#include "base/error.h"
#include "base/shape.h"

#include <dlprim/split.h>

#include <stdlib.h>

dlp_status dlpi_pieces_start(int32_t count, piece_list *pieces) {
    if (count < 1 || count > DLP_MAX_PIECES)
        return INVALID("count %" PRId32 " is outside 1 to %d", count, DLP_MAX_PIECES);
    pieces->count = count;
    pieces->ranges = malloc(2 * (size_t)count * sizeof *pieces->ranges);
    return pieces->ranges ? DLP_OK : NO_HOST_MEMORY("the pieces");
}

static dlp_status list_pieces(piece_rule *rule, const dlp_shape *input, const void *params,
                              const void *outputs, piece_list *pieces) {
    REQUIRE_POINTER(params);
    REQUIRE_POINTER(outputs);
    TRY(dlpi_within("input", dlpi_shape_check(input)));
    return rule(input, params, pieces);
}

static mapped_view cut(const mapped_view *whole, const piece_list *pieces, int32_t piece) {
    const int64_t *range = pieces->ranges + 2 * (size_t)piece;
    mapped_view view = *whole;
    /* This cannot fail, because the view has no table. */
    dlpi_view_take(&view, pieces->axis, range[0], 1, range[1] - range[0]);
    if (pieces->to_nchw)
        dlpi_view_rearrange(&view, (const int32_t[]){0, 3, 1, 2}, 4);
    return view;
}

dlp_status dlpi_pieces_shape(piece_rule *rule, const dlp_shape *input, const void *params,
                             dlp_shape *outputs) {
    piece_list pieces = {0};
    const dlp_status status = list_pieces(rule, input, params, outputs, &pieces);
    mapped_view whole;
    dlpi_view_of_shape(input, &whole);
    for (int32_t i = 0; status == DLP_OK && i < pieces.count; i++)
        outputs[i] = cut(&whole, &pieces, i).shape;
    free(pieces.ranges);
    return status;
}

dlp_status dlpi_pieces_view(piece_rule *rule, const dlp_tensor *input, const void *params,
                            dlp_tensor *views) {
    footprint bytes;
    TRY(dlpi_within("input", dlpi_tensor_check(input, &bytes)));
    piece_list pieces = {0};
    const dlp_status status = list_pieces(rule, &input->shape, params, views, &pieces);
    mapped_view whole;
    dlpi_view_of_tensor(input, &whole);
    for (int32_t i = 0; status == DLP_OK && i < pieces.count; i++) {
        const mapped_view view = cut(&whole, &pieces, i);
        dlpi_publish_view(&view, input, &views[i]);
    }
    free(pieces.ranges);
    return status;
}

typedef struct piece_work {
    operand *outputs;
    job_batch batch;
    int32_t accepted;
} piece_work;

static dlp_status enqueue(dlp_context *context, const operand *input, const piece_list *pieces,
                          const dlp_tensor *outputs, piece_work *work) {
    TRY(dlpi_batch_start(pieces->count, &work->batch));
    if (!work->outputs)
        return NO_HOST_MEMORY("the pieces");
    mapped_view whole;
    dlpi_view_of_tensor(&input->tensor, &whole);
    for (int32_t i = 0; i < pieces->count; i++) {
        const mapped_view view = cut(&whole, pieces, i);
        operand *output = &work->outputs[i];
        const dlp_status status =
            dlpi_accept_output(context, &outputs[i], input->tensor.dtype, &view.shape, output);
        if (status != DLP_OK) {
            dlp_private_prefix_error("output %" PRId32, i);
            return status;
        }
        work->accepted++;
        if (dlpi_operands_meet(input, output))
            return INVALID("output %" PRId32 " overlaps the input", i);
        dlpi_batch_add(&work->batch, &view, &input->tensor, &output->tensor);
    }
    int32_t places[2];
    TRY(dlpi_find_overlap(work->outputs, pieces->count, 0, places));
    if (places[0] >= 0)
        return INVALID("outputs %" PRId32 " and %" PRId32 " overlap", places[0], places[1]);
    return dlpi_batch_submit(context, &work->batch);
}

dlp_status dlpi_pieces(piece_rule *rule, dlp_context *context, const dlp_tensor *input, const void *params,
                       dlp_tensor *outputs) {
    REQUIRE_POINTER(context);
    operand from;
    TRY(dlpi_within("input", dlpi_accept_input(context, input, &from)));
    piece_list pieces = {0};
    dlp_status status = list_pieces(rule, &input->shape, params, outputs, &pieces);
    if (status == DLP_OK) {
        piece_work work = {.outputs = malloc((size_t)pieces.count * sizeof(operand))};
        status = enqueue(context, &from, &pieces, outputs, &work);
        for (int32_t i = 0; i < work.accepted; i++)
            dlpi_settle_output(&work.outputs[i], status, &outputs[i]);
        free(work.outputs);
        dlpi_batch_free(&work.batch);
    }
    free(pieces.ranges);
    return status;
}
