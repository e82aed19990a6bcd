/* If, Loop, Scan and SequenceMap. The host reads each condition, and hands values to and from a subgraph by
 * their slots, with no copy. */
#include "model/exec/execute.h"

#include "base/integer.h"
#include "model/exec/ports.h"
#include "model/exec/sequence.h"
#include "model/exec/stack.h"
#include "model/lower/operator.h"
#include "runtime/sharing.h"

#include <stdlib.h>
#include <string.h>

/* Replaces `taken` with a hold on a value, which may be a weight. */
static dlp_status take_value(const dlp_session *session, const ir_value *value, value_slot *taken) {
    if (!value->constant) {
        dlpi_slot_put(taken, dlpi_slot_copy(&session->slots[value->slot]));
        return DLP_OK;
    }
    dlpi_slot_put(taken, value->constant->data ? dlpi_slot_of_known(value->constant)
                                               : (value_slot){.dtype = value->constant->dtype});
    return dlp_private_tensor_share(session->devices.device, &value->constant->device, &taken->tensor);
}

static dlp_status read_scalar(const dlp_session *session, value_slot *slot, const char *what, dlp_dtype dtype,
                              void *scalar) {
    TRY(dlpi_slot_expect(slot, SLOT_TENSOR));
    if (slot->tensor.dtype != dtype || dlp_shape_total_size(slot->tensor.shape) != 1)
        return INVALID("its %s is %s%s, not one %s", what, dlp_dtype_name(slot->tensor.dtype),
                       dlp_shape_print(slot->tensor.shape).text, dlp_dtype_name(dtype));
    TRY(dlpi_slot_to_host(&session->devices, slot));
    memcpy(scalar, slot->known->data, (size_t)dlp_dtype_size(dtype));
    return DLP_OK;
}

/* Leaves *scalar as it is if the input is absent. */
static dlp_status read_input(const control_call *call, int32_t input, const char *what, dlp_dtype dtype,
                             void *scalar) {
    return has_input(call, input) ? read_scalar(call->session, &call->inputs[input], what, dtype, scalar)
                                  : DLP_OK;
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
    for (int32_t i = 0; i < inner->output_count; i++)
        TRY(take_value(run->session, inner->outputs[i], &results[i]));
    clear_own(run->session, inner, inner->inputs, inner->input_count);
    clear_own(run->session, inner, inner->outputs, inner->output_count);
    return DLP_OK;
}

static const ir_graph *body_of(const control_call *call) {
    return dlpi_ir_attribute(call->node, "body")->graph;
}

static value_slot *body_input(const control_call *call, int32_t input) {
    return &call->session->slots[body_of(call)->inputs[input]->slot];
}

static dlp_status run_if(const execution *run, const control_call *call) {
    uint8_t condition = 0;
    TRY(read_input(call, 0, "condition", DLP_BOOL, &condition));
    return run_subgraph(run, dlpi_ir_attribute(call->node, condition ? "then_branch" : "else_branch")->graph,
                        call->outputs);
}

/* A body may declare the trip's number and the condition as lists of one. */
static dlp_status make_scalar(const control_call *call, int32_t input, dlp_dtype dtype, const void *scalar,
                              value_slot *slot) {
    const dlp_shape shape = body_of(call)->input_ports[input].shape.rank == 1 ? DLP_SHAPE(1) : (dlp_shape){0};
    return dlpi_slot_of_elements(&call->session->devices, dtype, shape, scalar, slot);
}

/* One trip of a Loop or a Scan, whose other inputs are in their slots. `stacks` starts with the values that
 * go round. A Loop's body has two inputs and one output before those. */
static dlp_status make_trip(const execution *run, const control_call *call, int64_t trip, int64_t trips,
                            int32_t carried, value_slot *stacks) {
    const ir_graph *body = body_of(call);
    const int32_t skipped = body->output_count - call->node->output_count;
    TRY(dlpi_check_cancelled(call->session));
    for (int32_t i = 0; i < carried; i++) {
        dlpi_slot_put(body_input(call, 2 * skipped + i), stacks[i]);
        stacks[i] = (value_slot){0};
    }
    TRY(run_subgraph(run, body, call->spare));
    for (int32_t i = 0; i < call->node->output_count; i++) {
        value_slot *result = &call->spare[skipped + i];
        if (i < carried)
            stacks[i] = dlpi_slot_copy(result);
        else
            TRY(dlpi_name_port("scan output", body->output_ports[skipped + i].name,
                               dlpi_push_row(call->session, result, trip, trips, &stacks[i])));
        dlpi_slot_clear(result);
    }
    return DLP_OK;
}

static dlp_status make_empty_stacks(const control_call *call, int32_t carried, value_slot *stacks) {
    const ir_graph *body = body_of(call);
    for (int32_t i = carried; i < call->node->output_count; i++)
        TRY(dlpi_make_empty_stack(call->session,
                                  &body->output_ports[body->output_count - call->node->output_count + i],
                                  &stacks[i]));
    return DLP_OK;
}

static dlp_status run_loop(const execution *run, const control_call *call) {
    const int32_t carried = body_of(call)->input_count - 2;
    int64_t most_trips = INT64_MAX;
    uint8_t goes_on = 1;
    TRY(read_input(call, 0, "trip count", DLP_INT64, &most_trips));
    TRY(read_input(call, 1, "condition", DLP_BOOL, &goes_on));
    for (int32_t i = 0; i < carried; i++)
        call->outputs[i] = dlpi_slot_copy(&call->inputs[2 + i]);
    /* The body's condition is true on every trip, so one serves them all. */
    value_slot *condition = &call->spare[body_of(call)->output_count];
    TRY(make_scalar(call, 1, DLP_BOOL, &(uint8_t){1}, condition));
    int64_t trip = 0;
    for (; goes_on && trip < most_trips; trip++) {
        if (body_of(call)->inputs[0]->uses > 0)
            TRY(make_scalar(call, 0, DLP_INT64, &trip, body_input(call, 0)));
        dlpi_slot_put(body_input(call, 1), dlpi_slot_copy(condition));
        TRY(make_trip(run, call, trip, 0, carried, call->outputs));
        TRY(read_scalar(call->session, &call->spare[0], "body's condition", DLP_BOOL, &goes_on));
    }
    return trip == 0 ? make_empty_stacks(call, carried, call->outputs) : DLP_OK;
}

static int64_t listed(const control_call *call, const char *name, int32_t place) {
    const ir_attribute *list = dlpi_ir_attribute(call->node, name);
    return list && place < list->count ? list->ints[place] : 0;
}

static dlp_status check_list(const control_call *call, const char *name, int32_t count) {
    const ir_attribute *list = dlpi_ir_attribute(call->node, name);
    if (list && list->count != count)
        return INVALID("%s has %" PRId32 " entries, not %" PRId32, name, list->count, count);
    for (int32_t i = 0; list && strstr(name, "directions") && i < count; i++)
        if (list->ints[i] != 0 && list->ints[i] != 1)
            return INVALID("%s holds %" PRId64 ", which is neither 0 nor 1", name, list->ints[i]);
    return DLP_OK;
}

/* Moves an axis of a tensor to the front, or with `undoes` back from there. It may be reversed while it is in
 * front. */
static dlp_status turn_axis(const control_call *call, value_slot *slot, int64_t given, bool reverses,
                            bool undoes) {
    int32_t axis = 0;
    TRY(dlpi_ready_axis(call, slot, given, &axis));
    dlp_ints order = {.count = slot->tensor.shape.rank};
    for (int32_t place = 0; place < order.count; place++)
        order.values[place] = place > axis ? place
                              : undoes     ? (place + 1) % (axis + 1)
                                           : (place + axis) % (axis + 1);
    dlp_tensor view = slot->tensor;
    if (reverses)
        TRY(dlp_flip_view(&slot->tensor, &(dlp_flip_params){DLP_INTS(undoes ? 0 : axis)}, &view));
    TRY(dlp_permute_view(&view, &(dlp_permute_params){order}, &view));
    dlpi_slot_put(slot, dlpi_slot_like(slot, &view));
    return DLP_OK;
}

/* `inputs` and `results` start with the carried values. */
static dlp_status scan(const execution *run, const control_call *call, value_slot *inputs,
                       value_slot *results) {
    const int32_t count = body_of(call)->input_count;
    const int32_t carried = count - (int32_t)dlpi_ir_int(call->node, "num_scan_inputs", 0);
    TRY(check_list(call, "directions", count - carried));
    TRY(check_list(call, "scan_input_axes", count - carried));
    TRY(check_list(call, "scan_input_directions", count - carried));
    TRY(check_list(call, "scan_output_axes", call->node->output_count - carried));
    TRY(check_list(call, "scan_output_directions", call->node->output_count - carried));
    for (int32_t i = 0; i < carried; i++)
        dlpi_slot_put(&results[i], dlpi_slot_copy(&inputs[i]));
    for (int32_t i = carried; i < count; i++) {
        const bool reverses =
            listed(call, "scan_input_directions", i - carried) || listed(call, "directions", i - carried);
        TRY(turn_axis(call, &inputs[i], listed(call, "scan_input_axes", i - carried), reverses, false));
        if (inputs[i].tensor.shape.dims[0] != inputs[carried].tensor.shape.dims[0])
            return INVALID("its scanned inputs have %" PRId64 " and %" PRId64 " rows",
                           inputs[carried].tensor.shape.dims[0], inputs[i].tensor.shape.dims[0]);
    }
    const int64_t trips = inputs[carried].tensor.shape.dims[0];
    for (int64_t trip = 0; trip < trips; trip++) {
        for (int32_t i = carried; i < count; i++)
            dlpi_slot_put(body_input(call, i), dlpi_slot_part(&inputs[i], 0, trip, -1));
        TRY(make_trip(run, call, trip, trips, carried, results));
    }
    TRY(trips == 0 ? make_empty_stacks(call, carried, results) : DLP_OK);
    for (int32_t i = carried; i < call->node->output_count; i++)
        TRY(turn_axis(call, &results[i], listed(call, "scan_output_axes", i - carried),
                      listed(call, "scan_output_directions", i - carried), true));
    return DLP_OK;
}

/* In opset 8, every operand has a batch axis first. */
static dlp_status scan_each_item(const execution *run, const control_call *call) {
    const int32_t count = call->node->input_count - 1;
    value_slot *inputs = call->spare + call->node->output_count;
    value_slot *results = inputs + count;
    if (has_input(call, 0))
        return FAIL(DLP_UNSUPPORTED, "sequence_lens is not supported");
    for (int32_t i = 1; i <= count; i++) {
        TRY(dlpi_ready_axis(call, &call->inputs[i], 0, &(int32_t){0}));
        if (call->inputs[i].tensor.shape.dims[0] != max_i64(call->inputs[1].tensor.shape.dims[0], 1))
            return INVALID("its batch is empty, or its inputs differ in it");
    }
    for (int64_t item = 0; item < call->inputs[1].tensor.shape.dims[0]; item++) {
        for (int32_t i = 0; i < count; i++)
            dlpi_slot_put(&inputs[i], dlpi_slot_part(&call->inputs[1 + i], 0, item, -1));
        TRY(scan(run, call, inputs, results));
        for (int32_t i = 0; i < call->node->output_count; i++) {
            TRY(dlpi_push_row(call->session, &results[i], item, call->inputs[1].tensor.shape.dims[0],
                              &call->outputs[i]));
            dlpi_slot_clear(&results[i]);
        }
    }
    return DLP_OK;
}

static dlp_status map_sequences(const execution *run, const control_call *call) {
    TRY(dlpi_slot_expect(&call->inputs[0], SLOT_SEQUENCE));
    const int64_t length = call->inputs[0].length;
    for (int32_t i = 0; i < call->node->input_count; i++)
        if (call->inputs[i].kind == SLOT_SEQUENCE && call->inputs[i].length != length)
            return INVALID("its sequences have %" PRId64 " and %" PRId64 " tensors", length,
                           call->inputs[i].length);
    for (int32_t i = 0; i < call->node->output_count; i++)
        call->outputs[i].kind = SLOT_SEQUENCE;
    for (int64_t place = 0; place < length; place++) {
        TRY(dlpi_check_cancelled(call->session));
        for (int32_t i = 0; i < call->node->input_count; i++) {
            const value_slot *input = &call->inputs[i];
            dlpi_slot_put(body_input(call, i),
                          dlpi_slot_copy(input->kind == SLOT_SEQUENCE ? &input->list->items[place] : input));
        }
        TRY(run_subgraph(run, body_of(call), call->spare));
        for (int32_t i = 0; i < call->node->output_count; i++)
            TRY(dlpi_slot_append(&call->outputs[i], &call->spare[i]));
    }
    return DLP_OK;
}

/* SplitMix64's finaliser. */
static uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* A node's own seed comes before the session's. */
static dlp_status draw_words(const control_call *call) {
    const ir_attribute *own = dlpi_ir_attribute(call->node, "seed");
    uint32_t own_bits = 0;
    memcpy(&own_bits, own ? &own->f : &(float){0}, sizeof own_bits);
    const uint64_t bits = mix(mix(own ? own_bits : call->session->seed) + ++call->session->draws);
    const uint32_t words[] = {(uint32_t)bits, (uint32_t)(bits >> 32)};
    return dlpi_slot_of_elements(&call->session->devices, DLP_UINT32, DLP_SHAPE(2), words, &call->outputs[0]);
}

static dlp_status dispatch(const execution *run, const control_call *call) {
    const ir_node *node = call->node;
    for (int32_t i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            TRY(take_value(call->session, node->inputs[i], &call->inputs[i]));
    switch (node->op->role) {
    case ROLE_IF:
        return run_if(run, call);
    case ROLE_LOOP:
        return run_loop(run, call);
    case ROLE_SCAN:
        return call->session->model->ir.opset < 9 ? scan_each_item(run, call)
                                                  : scan(run, call, call->inputs, call->outputs);
    case ROLE_SEQUENCE_MAP:
        return map_sequences(run, call);
    case ROLE_DRAW:
        return draw_words(call);
    default:
        return dlpi_run_sequence_operation(call);
    }
}

dlp_status dlpi_run_control(const execution *run, const ir_node *node) {
    const int32_t count = 2 * node->input_count + 3 * node->output_count + 2;
    value_slot *slots = calloc((size_t)count, sizeof *slots);
    if (!slots)
        return NO_HOST_MEMORY("its operands");
    const control_call call = {run->session, node, slots, slots + node->input_count,
                               slots + node->input_count + node->output_count};
    const dlp_status status = dispatch(run, &call);
    for (int32_t i = 0; status == DLP_OK && i < node->output_count; i++)
        if (node->outputs[i])
            dlpi_slot_put(&run->session->slots[node->outputs[i]->slot], dlpi_slot_copy(&call.outputs[i]));
    for (int32_t i = 0; i < count; i++)
        dlpi_slot_clear(&slots[i]);
    free(slots);
    return status;
}
