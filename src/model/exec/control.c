/* If and Loop. The host reads each condition, and hands values to and from a subgraph by their slots, with no
 * copy. */
#include "model/exec/execute.h"

#include "base/integer.h"
#include "model/exec/ports.h"
#include "model/lower/operator.h"
#include "runtime/sharing.h"

#include <stdlib.h>
#include <string.h>

/* A hold on a value, which may be a weight. */
static dlp_status take_value(const dlp_session *session, const ir_value *value, value_slot *taken) {
    if (!value->constant) {
        *taken = dlpi_slot_copy(&session->slots[value->slot]);
        return DLP_OK;
    }
    *taken = value->constant->data ? dlpi_slot_of_known(value->constant)
                                   : (value_slot){.dtype = value->constant->dtype};
    return dlp_private_tensor_share(session->devices.device, &value->constant->device, &taken->tensor);
}

static dlp_status read_scalar(const dlp_session *session, value_slot *slot, const char *what, dlp_dtype dtype,
                              void *scalar) {
    if (slot->tensor.dtype != dtype || dlp_shape_total_size(slot->tensor.shape) != 1)
        return INVALID("its %s is %s%s, not one %s", what, dlp_dtype_name(slot->tensor.dtype),
                       dlp_shape_print(slot->tensor.shape).text, dlp_dtype_name(dtype));
    TRY(dlpi_slot_to_host(&session->devices, slot));
    memcpy(scalar, slot->known->data, (size_t)dlp_dtype_size(dtype));
    return DLP_OK;
}

/* Leaves *scalar as it is if the input is absent. */
static dlp_status read_input(const dlp_session *session, const ir_node *node, int32_t input, const char *what,
                             dlp_dtype dtype, void *scalar) {
    if (input >= node->input_count || !node->inputs[input])
        return DLP_OK;
    value_slot taken = {0};
    dlp_status status = take_value(session, node->inputs[input], &taken);
    if (status == DLP_OK)
        status = read_scalar(session, &taken, what, dtype, scalar);
    dlpi_slot_clear(&taken);
    return status;
}

static void clear_own(const dlp_session *session, const ir_graph *inner, ir_value *const *values,
                      int32_t count) {
    for (int32_t i = 0; i < count; i++)
        if (values[i]->graph == inner && values[i]->slot >= 0)
            dlpi_slot_clear(&session->slots[values[i]->slot]);
}

/* Runs a subgraph whose inputs are in their slots, and takes its outputs into `results`. */
static dlp_status run_subgraph(const execution *run, const ir_graph *inner, value_slot *results) {
    TRY(dlpi_run_graph(run, inner));
    for (int32_t i = 0; i < inner->output_count; i++) {
        dlpi_slot_clear(&results[i]);
        TRY(take_value(run->session, inner->outputs[i], &results[i]));
    }
    clear_own(run->session, inner, inner->inputs, inner->input_count);
    clear_own(run->session, inner, inner->outputs, inner->output_count);
    return DLP_OK;
}

static void give_outputs(const dlp_session *session, const ir_node *node, const value_slot *results) {
    for (int32_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            dlpi_slot_put(&session->slots[node->outputs[i]->slot], dlpi_slot_copy(&results[i]));
}

static dlp_status run_if(const execution *run, const ir_node *node, value_slot *results) {
    uint8_t condition = 0;
    TRY(read_input(run->session, node, 0, "condition", DLP_BOOL, &condition));
    TRY(run_subgraph(run, dlpi_ir_attribute(node, condition ? "then_branch" : "else_branch")->graph,
                     results));
    give_outputs(run->session, node, results);
    return DLP_OK;
}

/* A body may declare the trip's number and the condition as lists of one. */
static dlp_status set_scalar_input(const dlp_session *session, const ir_graph *body, int32_t input,
                                   dlp_dtype dtype, const void *scalar) {
    model_constant *known = NULL;
    TRY(dlpi_constant_create(&session->devices, dtype,
                             body->input_ports[input].shape.rank == 1 ? DLP_SHAPE(1) : (dlp_shape){0},
                             &known));
    memcpy(known->data, scalar, (size_t)dlp_dtype_size(dtype));
    dlpi_slot_put(&session->slots[body->inputs[input]->slot], dlpi_slot_of_known(known));
    dlpi_constant_release(known);
    return DLP_OK;
}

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

/* A scan output gains a row on each trip. Its room doubles, so each row is copied about twice. */
static dlp_status push_row(const dlp_session *session, value_slot *row, int64_t trip, value_slot *stack) {
    dlp_tensor *rows = &stack->tensor;
    dlp_shape shape;
    TRY(dlp_shape_unsqueeze(row->tensor.shape, 0, &shape));
    shape.dims[0] = trip;
    if (trip == 0)
        *stack = (value_slot){{.dtype = row->dtype == DLP_FLOAT16 ? DLP_FLOAT32 : row->dtype, .shape = shape},
                              .dtype = row->dtype};
    if (stack->dtype != row->dtype || !dlp_shape_equal(rows->shape, shape))
        return INVALID("it is %s%s on trip %" PRId64 ", unlike on the trips before",
                       dlp_dtype_name(row->dtype), dlp_shape_print(row->tensor.shape).text, trip);
    if ((trip & (trip - 1)) == 0)
        TRY(reserve_rows(session->devices.device, rows, max_i64(2 * trip, 1)));
    dlp_tensor place;
    TRY(dlpi_slot_to_device(&session->devices, row));
    TRY(dlp_tensor_view(rows->buffer, dlp_tensor_bytes(rows), rows->dtype, row->tensor.shape, NULL, &place));
    rows->shape.dims[0]++;
    return row->tensor.dtype == rows->dtype
               ? dlp_copy(session->devices.device, &row->tensor, &place)
               : dlp_cast(session->devices.device, &row->tensor, rows->dtype, &place);
}

/* With no trip, only the body's declaration says what a row would have been. */
static dlp_status make_empty_stack(const dlp_session *session, const dlp_port *port, value_slot *stack) {
    if (port->dtype == UNDECLARED_TYPE)
        return INVALID("it made no trip, and its body does not declare the type of '%s'",
                       dlpi_shown(port->name).text);
    dlp_shape shape = {.rank = (int32_t)clamp_i64(port->shape.rank + 1, 1, DLP_MAX_RANK)};
    for (int32_t axis = 1; axis < shape.rank; axis++)
        shape.dims[axis] = max_i64(port->shape.dims[axis - 1], 0);
    stack->dtype = port->dtype;
    return dlp_tensor_create(session->devices.device, port->dtype, shape, NULL, &stack->tensor);
}

/* `last` has room for what the body gives: the condition, the carried values, and a row of each scan output.
 */
static dlp_status run_loop(const execution *run, const ir_node *node, value_slot *results, value_slot *last) {
    dlp_session *session = run->session;
    const ir_graph *body = dlpi_ir_attribute(node, "body")->graph;
    const int32_t carried = body->input_count - 2;
    int64_t most_trips = INT64_MAX;
    uint8_t goes_on = 1;
    TRY(read_input(session, node, 0, "trip count", DLP_INT64, &most_trips));
    TRY(read_input(session, node, 1, "condition", DLP_BOOL, &goes_on));
    for (int32_t i = 0; i < carried; i++)
        TRY(take_value(session, node->inputs[2 + i], &last[1 + i]));
    int64_t trip = 0;
    for (; goes_on && trip < most_trips; trip++) {
        TRY(dlpi_check_cancelled(session));
        TRY(set_scalar_input(session, body, 0, DLP_INT64, &trip));
        TRY(set_scalar_input(session, body, 1, DLP_BOOL, &(uint8_t){1}));
        for (int32_t i = 0; i < carried; i++) {
            dlpi_slot_put(&session->slots[body->inputs[2 + i]->slot], last[1 + i]);
            last[1 + i] = (value_slot){0};
        }
        TRY(run_subgraph(run, body, last));
        for (int32_t i = carried; i < node->output_count; i++)
            TRY(dlpi_name_port("scan output", body->output_ports[1 + i].name,
                               push_row(session, &last[1 + i], trip, &results[i])));
        TRY(read_scalar(session, &last[0], "body's condition", DLP_BOOL, &goes_on));
    }
    for (int32_t i = 0; i < carried; i++)
        results[i] = dlpi_slot_copy(&last[1 + i]);
    for (int32_t i = carried; trip == 0 && i < node->output_count; i++)
        TRY(make_empty_stack(session, &body->output_ports[1 + i], &results[i]));
    give_outputs(session, node, results);
    return DLP_OK;
}

dlp_status dlpi_run_control(const execution *run, const ir_node *node) {
    const int32_t count = 2 * node->output_count + 1;
    value_slot *slots = calloc((size_t)count, sizeof *slots);
    if (!slots)
        return NO_HOST_MEMORY("its outputs");
    const dlp_status status = node->op->role == ROLE_IF
                                  ? run_if(run, node, slots)
                                  : run_loop(run, node, slots, slots + node->output_count);
    for (int32_t i = 0; i < count; i++)
        dlpi_slot_clear(&slots[i]);
    free(slots);
    return status;
}
