#include "model/exec/sequence.h"

#include "base/integer.h"
#include "model/graph/views.h"
#include "model/lower/operator.h"

#include <stdlib.h>

dlp_status dlpi_ready_axis(const control_call *call, value_slot *slot, int64_t given, int32_t *axis) {
    TRY(dlpi_slot_to_device(&call->session->devices, slot));
    const int32_t rank = slot->tensor.shape.rank;
    if (given < -rank || given >= rank)
        return INVALID("axis %" PRId64 " is out of range for rank %" PRId32, given, rank);
    *axis = (int32_t)(given < 0 ? given + rank : given);
    return DLP_OK;
}

value_slot dlpi_slot_like(const value_slot *slot, const dlp_tensor *view) {
    value_slot made = dlpi_slot_of_tensor(view);
    made.dtype = slot->dtype;
    return made;
}

value_slot dlpi_slot_part(const value_slot *slot, int32_t axis, int64_t start, int64_t size) {
    view_params view = dlpi_whole_view();
    dlp_shape shape = slot->tensor.shape;
    view.starts[axis] = start;
    shape.dims[axis] = size;
    shape.rank -= size < 0;
    for (int32_t later = axis; size < 0 && later < shape.rank; later++) {
        shape.dims[later] = shape.dims[later + 1];
        view.axes[later] = later + 1;
    }
    const dlp_tensor part = dlpi_apply_view(&slot->tensor, &view, shape);
    return dlpi_slot_like(slot, &part);
}

static dlp_status read_integers(const control_call *call, int32_t input) {
    TRY(dlpi_slot_to_host(&call->session->devices, &call->inputs[input]));
    const model_constant *known = call->inputs[input].known;
    if ((known->dtype != DLP_INT32 && known->dtype != DLP_INT64) || known->shape.rank > 1)
        return INVALID("input %" PRId32 " is %s%s, but must be integers", input, dlp_dtype_name(known->dtype),
                       dlp_shape_print(known->shape).text);
    return DLP_OK;
}

static int64_t integer_at(const model_constant *known, int64_t place) {
    return known->dtype == DLP_INT32 ? ((const int32_t *)known->data)[place]
                                     : ((const int64_t *)known->data)[place];
}

/* One of `places`, which is the last if the input is absent. A negative one counts from the sequence's end.
 */
static dlp_status read_position(const control_call *call, int32_t input, int64_t places, int64_t *position) {
    const int64_t length = call->inputs[0].length;
    int64_t given = places - 1;
    if (has_input(call, input)) {
        TRY(read_integers(call, input));
        if (dlp_shape_total_size(call->inputs[input].known->shape) != 1)
            return INVALID("its position is not one number");
        given = integer_at(call->inputs[input].known, 0);
    }
    if (given < -length || given >= places)
        return INVALID("position %" PRId64 " is out of range for a sequence of %" PRId64, given, length);
    *position = given < 0 ? given + length : given;
    return DLP_OK;
}

/* Inserts input 1, or else erases. */
static dlp_status edit(const control_call *call, bool inserts) {
    const value_slot *from = &call->inputs[0];
    int64_t position = 0;
    TRY(read_position(call, 1 + inserts, from->length + inserts, &position));
    call->outputs[0] = dlpi_slot_copy(from);
    call->outputs[0].length = position;
    TRY(inserts ? dlpi_slot_append(&call->outputs[0], &call->inputs[1]) : DLP_OK);
    for (int64_t i = position + !inserts; i < from->length; i++)
        TRY(dlpi_slot_append(&call->outputs[0], &from->list->items[i]));
    return DLP_OK;
}

static dlp_status split(const control_call *call) {
    value_slot *whole = &call->inputs[0];
    int32_t axis = 0;
    TRY(dlpi_ready_axis(call, whole, dlpi_ir_int(call->node, "axis", 0), &axis));
    TRY(has_input(call, 1) ? read_integers(call, 1) : DLP_OK);
    const model_constant *sizes = has_input(call, 1) ? call->inputs[1].known : NULL;
    const bool is_listed = sizes && sizes->shape.rank == 1;
    const bool drops_axis = !sizes && !dlpi_ir_int(call->node, "keepdims", 1);
    const int64_t length = whole->tensor.shape.dims[axis];
    int64_t start = 0;
    for (int64_t i = 0; is_listed ? i < sizes->shape.dims[0] : start < length; i++) {
        const int64_t size = is_listed ? integer_at(sizes, i)
                             : sizes   ? min_i64(integer_at(sizes, 0), length - start)
                                       : 1;
        if (size < !is_listed || size > length - start)
            break;
        dlpi_slot_put(call->spare, dlpi_slot_part(whole, axis, start, drops_axis ? -1 : size));
        TRY(dlpi_slot_append(&call->outputs[0], call->spare));
        start += size;
    }
    if (start != length || (is_listed && call->outputs[0].length != sizes->shape.dims[0]))
        return INVALID("its sizes do not add up to %" PRId64 ", the size of axis %" PRId32, length, axis);
    return DLP_OK;
}

/* A float may be stored in either width, so the result is float32 if any piece is. */
static dlp_status list_pieces(const control_call *call, int32_t axis, dlp_tensor *pieces) {
    const value_slot *sequence = &call->inputs[0];
    dlp_dtype dtype = sequence->list->items[0].tensor.dtype;
    for (int64_t i = 0; i < sequence->length; i++)
        dtype = sequence->list->items[i].tensor.dtype == DLP_FLOAT32 ? DLP_FLOAT32 : dtype;
    for (int64_t i = 0; i < sequence->length; i++) {
        value_slot *item = &sequence->list->items[i];
        TRY(dlpi_slot_to_device(&call->session->devices, item));
        dlp_tensor piece = item->tensor;
        dlp_shape shape;
        if (dlpi_ir_int(call->node, "new_axis", 0)) {
            TRY(dlp_shape_unsqueeze(piece.shape, axis, &shape));
            dlpi_apply_reshape(&item->tensor, shape, &piece);
        }
        piece.owns_buffer = false;
        if (piece.dtype == dtype)
            pieces[i] = piece;
        else
            TRY(dlp_cast(call->session->devices.device, &piece, dtype, &pieces[i]));
    }
    return DLP_OK;
}

static dlp_status join(const control_call *call) {
    const value_slot *sequence = &call->inputs[0];
    if (sequence->length == 0 || !dlpi_ir_attribute(call->node, "axis"))
        return INVALID("it needs an axis, and a sequence that is not empty");
    const dlp_concat_params params = {
        .axis = (int32_t)clamp_i64(dlpi_ir_int(call->node, "axis", 0), INT32_MIN, INT32_MAX),
        .count = (int32_t)sequence->length};
    dlp_tensor *pieces = calloc((size_t)params.count, sizeof *pieces);
    if (!pieces)
        return NO_HOST_MEMORY("a sequence");
    dlp_status status = list_pieces(call, params.axis, pieces);
    if (status == DLP_OK)
        status = dlp_concat(call->session->devices.device, pieces, &params, &call->outputs[0].tensor);
    call->outputs[0].dtype = sequence->list->items[0].dtype;
    for (int32_t i = 0; i < params.count; i++)
        dlp_tensor_release(&pieces[i]);
    free(pieces);
    return status;
}

static dlp_status read_sequence(const control_call *call, sequence_operation operation) {
    const value_slot *sequence = &call->inputs[0];
    TRY(dlpi_slot_expect(sequence, SLOT_SEQUENCE));
    if (operation == SEQUENCE_LENGTH)
        return dlpi_slot_of_elements(&call->session->devices, DLP_INT64, (dlp_shape){0}, &sequence->length,
                                     call->outputs);
    if (operation == SEQUENCE_CONCAT)
        return join(call);
    if (operation != SEQUENCE_AT)
        return edit(call, operation == SEQUENCE_INSERT);
    int64_t position = 0;
    TRY(read_position(call, 1, sequence->length, &position));
    call->outputs[0] = dlpi_slot_copy(&sequence->list->items[position]);
    return DLP_OK;
}

dlp_status dlpi_run_sequence_operation(const control_call *call) {
    const sequence_operation operation = (sequence_operation)call->node->op->variant;
    const bool is_there = has_input(call, 0) && call->inputs[0].kind != SLOT_NOTHING;
    switch (operation) {
    case OPTIONAL_HAS:
        return dlpi_slot_of_elements(&call->session->devices, DLP_BOOL, (dlp_shape){0}, &(uint8_t){is_there},
                                     call->outputs);
    case OPTIONAL_GET:
    case OPTIONAL_MAKE:
        call->outputs[0] = is_there ? dlpi_slot_copy(&call->inputs[0]) : (value_slot){.kind = SLOT_NOTHING};
        return is_there || operation == OPTIONAL_MAKE ? DLP_OK : INVALID("its optional has no value");
    case SEQUENCE_CONSTRUCT:
        call->outputs[0].kind = SLOT_SEQUENCE;
        for (int32_t i = 0; i < call->node->input_count; i++)
            TRY(dlpi_slot_append(&call->outputs[0], &call->inputs[i]));
        return DLP_OK;
    case SEQUENCE_SPLIT:
        call->outputs[0].kind = SLOT_SEQUENCE;
        return split(call);
    default:
        return read_sequence(call, operation);
    }
}
