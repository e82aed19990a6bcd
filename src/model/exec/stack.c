#include "model/exec/stack.h"

#include "base/integer.h"

/* A dense stack of rows, with room for `capacity` of them, of which it keeps those that it has. */
static dlp_status reserve_rows(dlp_context *context, dlp_tensor *stack, int64_t capacity) {
    dlp_shape shape = stack->shape;
    dlp_tensor grown;
    shape.dims[0] = capacity;
    TRY(dlp_tensor_create(context, stack->dtype, shape, NULL, &grown));
    grown.shape = stack->shape;
    const dlp_status status = stack->buffer ? dlp_copy(context, stack, &grown) : DLP_OK;
    dlp_tensor_release(status == DLP_OK ? stack : &grown);
    if (status == DLP_OK)
        *stack = grown;
    return status;
}

dlp_status dlpi_push_row(const dlp_session *session, value_slot *row, int64_t trip, int64_t trips,
                         value_slot *stack) {
    dlp_tensor *rows = &stack->tensor;
    dlp_shape shape;
    TRY(dlpi_slot_to_device(&session->devices, row));
    TRY(dlp_shape_unsqueeze(row->tensor.shape, 0, &shape));
    shape.dims[0] = trip;
    if (trip == 0)
        *stack = (value_slot){{.dtype = row->dtype == DLP_FLOAT16 ? DLP_FLOAT32 : row->dtype, .shape = shape},
                              .dtype = row->dtype};
    if (stack->dtype != row->dtype || !dlp_shape_equal(rows->shape, shape))
        return INVALID("it is %s%s on trip %" PRId64 ", unlike on the trips before",
                       dlp_dtype_name(row->dtype), dlp_shape_print(row->tensor.shape).text, trip);
    if (trips > 0 ? trip == 0 : (trip & (trip - 1)) == 0)
        TRY(reserve_rows(session->devices.device, rows, max_i64(2 * trip, max_i64(trips, 1))));
    dlp_tensor place;
    TRY(dlp_tensor_view(rows->buffer, dlp_tensor_bytes(rows), rows->dtype, row->tensor.shape, NULL, &place));
    rows->shape.dims[0]++;
    return row->tensor.dtype == rows->dtype
               ? dlp_copy(session->devices.device, &row->tensor, &place)
               : dlp_cast(session->devices.device, &row->tensor, rows->dtype, &place);
}

dlp_status dlpi_make_empty_stack(const dlp_session *session, const dlp_port *port, value_slot *stack) {
    if (port->dtype == UNDECLARED_TYPE)
        return INVALID("it made no trip, and its body does not declare the type of '%s'",
                       dlpi_shown(port->name).text);
    dlp_shape shape = {.rank = (int32_t)clamp_i64(port->shape.rank + 1, 1, DLP_MAX_RANK)};
    for (int32_t axis = 1; axis < shape.rank; axis++)
        shape.dims[axis] = max_i64(port->shape.dims[axis - 1], 0);
    stack->dtype = port->dtype;
    return dlp_tensor_create(session->devices.device, port->dtype, shape, NULL, &stack->tensor);
}
