#include "model/exec/plan.h"

#include "model/graph/maps.h"
#include "model/graph/views.h"
#include "model/lower/lower.h"
#include "model/passes/plan/passes.h"
#include "runtime/sharing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const value_slot *slot_of_input(const dlp_session *session, const model_step *step, int32_t port) {
    return &session->slots[step->inputs.values[port]->slot];
}

static graph_value *enter_input(graph *g, const ir_value *input, const value_slot *slot, int32_t port) {
    if (input->is_read_on_host)
        return dlpi_graph_constant(g, slot->known);
    graph_value *value = dlpi_graph_input(g, &slot->tensor, port);
    value->may_be_fp32 = slot->dtype == DLP_FLOAT16 && slot->tensor.dtype == DLP_FLOAT32;
    if (value->may_be_fp32)
        value->tensor.dtype = DLP_FLOAT16;
    return value;
}

/* With no declared type, a caller could not tell a narrowed output from one that is float16 anyway. The
 * result of an earlier run may be float16, and yet have to be wider now. */
static bool may_narrow(const ir_model *model, output_request outputs, int32_t port) {
    return outputs.given && outputs.may_be_fp16 && model->main->output_ports[port].dtype != UNDECLARED_TYPE &&
           (!outputs.given[port].buffer || dlpi_follows_result(&outputs.given[port]));
}

static int32_t fed_input(output_request outputs, int32_t port) {
    return outputs.given ? outputs.fed[port].input : -1;
}

static graph_value *enter_output(const ir_model *model, segment_graph *lowered, graph_value *result,
                                 output_request outputs, int32_t port) {
    graph *g = &lowered->g;
    const dlp_tensor *given = outputs.given ? &outputs.given[port] : &(dlp_tensor){0};
    const bool is_free = may_narrow(model, outputs, port);
    if (g->uses_fp16 && !is_free && given->buffer && given->dtype == DLP_FLOAT16 &&
        result->tensor.dtype == DLP_FLOAT32)
        result = dlpi_graph_cast(g, result, DLP_FLOAT16);
    const int32_t input = fed_input(outputs, port);
    graph_value *output = dlpi_graph_output(g, result, input < 0 ? given : &(dlp_tensor){0}, port);
    /* The last segment lists the model's inputs first. */
    if (input >= 0)
        output->state = dlpi_graph_keep(
            g,
            &(fed_state){lowered->inputs[input], outputs.fed[port].usable_bytes, .needed_bytes = INT64_MAX},
            sizeof(fed_state));
    output->is_write_only = dlp_private_is_write_only(given);
    output->may_be_fp16 = is_free;
    return output;
}

void dlpi_lower_segment(dlp_session *session, const model_step *step, output_request outputs,
                        segment_graph *lowered) {
    const ir_model *model = &session->model->ir;
    graph *g = &lowered->g;
    graph_value **values = session->lowered;
    dlpi_graph_start(&session->devices, g);
    g->memory.pool = &session->graph_memory;
    g->uses_fp16 = model->options.precision == DLP_PRECISION_FP16;
    g->is_piece = session->runs_piece;
    g->has_budget = session->runs_piece || session->max_bytes > 0;
    g->is_wide = session->stats.is_wide;
    lowered->inputs = dlpi_graph_keep(g, NULL, (size_t)step->inputs.count * sizeof(graph_value *));
    lowered->outputs = dlpi_graph_keep(g, NULL, (size_t)step->outputs.count * sizeof(graph_value *));
    for (int32_t i = 0; i < step->inputs.count && dlpi_graph_is_sound(g); i++) {
        const value_slot *slot = slot_of_input(session, step, i);
        lowered->inputs[i] = enter_input(g, step->inputs.values[i], slot, i);
        values[step->inputs.values[i]->number] = dlpi_graph_cast(g, lowered->inputs[i], slot->dtype);
    }
    dlpi_lower_nodes(model, step->nodes, step->node_count, g, values);
    for (int32_t i = 0; i < step->outputs.count && dlpi_graph_is_sound(g); i++) {
        const ir_value *output = step->outputs.values[i];
        graph_value *result = output->constant ? dlpi_lower_weight(g, output) : values[output->number];
        /* What planning has computed goes on to the next segment as it is. */
        lowered->outputs[i] =
            result->constant && !step->is_last ? result : enter_output(model, lowered, result, outputs, i);
        /* A later segment may be one that needs every digit. */
        lowered->outputs[i]->gain = step->is_last ? 0 : INFINITY;
        lowered->outputs[i]->may_be_fp32 =
            !step->is_last && !result->constant && result->tensor.dtype == DLP_FLOAT16;
        lowered->outputs[i]->must_be_exact = !step->is_last;
    }
    if (dlpi_graph_is_sound(g))
        dlpi_graph_prune(g);
}

bool dlpi_keeps_output(const dlp_tensor *given, const dlp_tensor *result) {
    return given->buffer &&
           (!dlpi_follows_result(given) || (dlp_shape_equal(given->shape, result->shape) &&
                                            (given->dtype == result->dtype || !dlp_tensor_is_dense(given))));
}

static int32_t class_of_output(output_request outputs, int32_t port, const dlp_tensor *result) {
    return outputs.given && fed_input(outputs, port) < 0 && dlpi_keeps_output(&outputs.given[port], result)
               ? dlp_private_binding_class(&outputs.given[port])
               : 0;
}

static dlp_status open_ports(const dlp_session *session, output_request outputs, segment_plan *plan) {
    const model_step *step = plan->step;
    dlp_context *context = session->devices.device;
    for (int32_t i = 0; i < step->inputs.count; i++) {
        const value_slot *slot = slot_of_input(session, step, i);
        plan_port *port = &plan->inputs[i];
        port->dtype = slot->dtype;
        if (step->inputs.values[i]->is_read_on_host) {
            port->known = dlpi_constant_hold(slot->known);
            continue;
        }
        port->binding_class = dlp_private_binding_class(&slot->tensor);
        TRY(dlp_private_placeholder_create(context, &plan->lowered->inputs[i]->tensor, port->binding_class,
                                           &port->placeholder));
    }
    for (int32_t i = 0; i < step->outputs.count; i++) {
        const graph_value *result = plan->lowered->outputs[i];
        plan_port *port = &plan->outputs[i];
        port->fed_input = fed_input(outputs, i);
        if (result->state) {
            port->state = *result->state;
            port->state.input = NULL;
        }
        if (result->constant) {
            TRY(dlpi_constant_read(&session->devices, result->constant, &port->known));
            continue;
        }
        port->dtype = result->may_be_fp32 ? DLP_FLOAT16 : result->tensor.dtype;
        port->may_be_fp16 = result->may_be_fp16;
        port->was_asked_fp16 =
            outputs.given && outputs.given[i].buffer && outputs.given[i].dtype == DLP_FLOAT16;
        port->binding_class = class_of_output(outputs, i, &result->tensor);
        TRY(dlp_private_placeholder_create(context, &result->tensor, port->binding_class,
                                           &port->placeholder));
    }
    const dlp_tensor bytes = {
        .dtype = DLP_UINT8, .shape = DLP_SHAPE(plan->lowered->g.arena_bytes), .strides = {1}};
    return dlp_private_placeholder_create(context, &bytes, 0, &plan->arena);
}

static dlp_status upload_constants(graph *g) {
    model_constant **constants = dlpi_graph_keep(g, NULL, (size_t)g->value_count * sizeof(model_constant *));
    int32_t count = 0;
    TRY(dlpi_graph_status(g));
    for (const graph_value *value = g->values; value; value = value->next)
        if (value->constant && value->uses > 0 && !value->constant->device.buffer)
            constants[count++] = value->constant;
    return dlpi_constants_to_device(&g->devices, constants, count);
}

static dlp_status compile(dlp_session *session, output_request outputs, segment_plan *plan) {
    const model_step *step = plan->step;
    plan->inputs = calloc((size_t)step->inputs.count + 1, sizeof(plan_port));
    plan->outputs = calloc((size_t)step->outputs.count + 1, sizeof(plan_port));
    plan->results = calloc((size_t)step->outputs.count + 1, sizeof(dlp_tensor));
    plan->lowered = calloc(1, sizeof *plan->lowered);
    if (!plan->inputs || !plan->outputs || !plan->results || !plan->lowered)
        return NO_HOST_MEMORY("a plan");
    graph *g = &plan->lowered->g;
    dlpi_lower_segment(session, step, outputs, plan->lowered);
    TRY(dlpi_graph_compile(g));
    TRY(upload_constants(g));
    plan->live_bytes = g->live_bytes;
    plan->step_count = g->step_count;
    for (const graph_node *node = g->first; node; node = node->next)
        plan->flops += dlpi_node_flops(node);
    return open_ports(session, outputs, plan);
}

dlp_status dlpi_plan_create(dlp_session *session, const model_step *step, output_request outputs,
                            segment_plan **plan) {
    segment_plan *made = calloc(1, sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a plan");
    made->step = step;
    const dlp_status status = compile(session, outputs, made);
    if (status == DLP_OK)
        *plan = made;
    else
        dlpi_plan_release(made);
    return status;
}

static void drop_graph(segment_plan *plan) {
    if (plan->lowered)
        dlpi_graph_free(&plan->lowered->g);
    free(plan->lowered);
    plan->lowered = NULL;
}

static void release_ports(plan_port *ports, int32_t count) {
    for (int32_t i = 0; ports && i < count; i++) {
        dlp_tensor_release(&ports[i].placeholder);
        dlpi_constant_release(ports[i].known);
    }
    free(ports);
}

void dlpi_plan_release(segment_plan *plan) {
    dlp_plan_release(plan->launches);
    drop_graph(plan);
    dlp_tensor_release(&plan->arena);
    release_ports(plan->inputs, plan->step->inputs.count);
    release_ports(plan->outputs, plan->step->outputs.count);
    free(plan->results);
    free(plan);
}

static bool same_layout(const dlp_tensor *a, const dlp_tensor *b) {
    bool same = a->dtype == b->dtype && dlp_shape_equal(a->shape, b->shape);
    for (int32_t axis = 0; same && axis < a->shape.rank; axis++)
        same = a->shape.dims[axis] <= 1 || a->strides[axis] == b->strides[axis] || dlp_tensor_bytes(a) == 0;
    return same;
}

static bool same_elements(const model_constant *a, const model_constant *b) {
    return a == b || (a->dtype == b->dtype && dlp_shape_equal(a->shape, b->shape) &&
                      memcmp(a->data, b->data, (size_t)dlpi_constant_bytes(a)) == 0);
}

static bool input_fits(const plan_port *port, const value_slot *slot) {
    if (port->dtype != slot->dtype)
        return false;
    return port->known ? same_elements(port->known, slot->known)
                       : same_layout(&port->placeholder, &slot->tensor);
}

static bool output_fits(const dlp_model *model, const plan_port *port, output_request outputs,
                        int32_t place) {
    const dlp_tensor *planned = &port->placeholder;
    const dlp_tensor *given = outputs.given ? &outputs.given[place] : &(dlp_tensor){0};
    const bool is_strided =
        given->buffer && !dlp_tensor_is_dense(given) && dlp_shape_equal(given->shape, planned->shape);
    if (port->fed_input != fed_input(outputs, place) ||
        port->binding_class != class_of_output(outputs, place, planned))
        return false;
    if (port->fed_input >= 0
            ? stays_in_place(&port->state) != (outputs.fed[place].usable_bytes >= port->state.needed_bytes)
        : is_strided ? !same_layout(given, planned)
                     : !dlp_tensor_is_dense(planned))
        return false;
    if (model->ir.options.precision != DLP_PRECISION_FP16)
        return true;
    if (may_narrow(&model->ir, outputs, place))
        return port->may_be_fp16;
    return given->buffer ? given->dtype == planned->dtype : !port->may_be_fp16 && !port->was_asked_fp16;
}

bool dlpi_plan_fits(const dlp_session *session, const segment_plan *plan, output_request outputs) {
    const model_step *step = plan->step;
    /* The rows of a Scan differ only in their alignment, which is the quickest to compare. */
    for (int32_t i = 0; i < step->inputs.count; i++)
        if (!plan->inputs[i].known && plan->inputs[i].binding_class !=
                                          dlp_private_binding_class(&slot_of_input(session, step, i)->tensor))
            return false;
    for (int32_t i = 0; i < step->inputs.count; i++)
        if (!input_fits(&plan->inputs[i], slot_of_input(session, step, i)))
            return false;
    for (int32_t i = 0; step->is_last && i < step->outputs.count; i++)
        if (!output_fits(session->model, &plan->outputs[i], outputs, i))
            return false;
    return true;
}

static dlp_status bound_tensor(void *untyped, graph_value *value, dlp_tensor *tensor) {
    const segment_plan *plan = untyped;
    if (value->constant)
        return dlp_private_tensor_share(plan->lowered->g.devices.device, &value->constant->device, tensor);
    const graph_value *root = value->root;
    const dlp_tensor *base = root->storage == STORAGE_ARENA   ? &plan->arena
                             : root->storage == STORAGE_INPUT ? &plan->inputs[root->port].placeholder
                                                              : &plan->outputs[root->port].placeholder;
    *tensor = value->tensor;
    tensor->buffer = base->buffer;
    tensor->offset += root->storage == STORAGE_ARENA ? root->arena_offset : base->offset;
    return DLP_OK;
}

dlp_status dlpi_plan_work(void *user, dlp_context *context) {
    const plan_work *work = user;
    int32_t chain_length = 0;
    int32_t chained = 0;
    for (const graph_node *node = work->first; node != work->end; node = node->next) {
        if (node->chain_length > 0) {
            dlp_private_begin_chain(context);
            chain_length = node->chain_length;
            chained = 0;
        }
        dlp_private_check_overflow(context, node->checks_overflow);
        dlp_private_name_calls(context, dlpi_node_name(node));
        const dlp_status status = dlpi_node_call(context, node, bound_tensor, (void *)work->plan, NULL);
        dlp_private_name_calls(context, NULL);
        dlp_private_check_overflow(context, false);
        TRY(dlpi_within(dlpi_node_name(node), status));
        if (++chained == chain_length)
            dlp_private_end_chain(context, chain_length);
    }
    return DLP_OK;
}

dlp_status dlpi_plan_record(segment_plan *plan, bool keeps_graph) {
    const graph *g = &plan->lowered->g;
    TRY(dlp_plan_record(g->devices.device, dlpi_plan_work, &(plan_work){plan, g->first, NULL},
                        &plan->launches));
    if (!keeps_graph)
        drop_graph(plan);
    return DLP_OK;
}
