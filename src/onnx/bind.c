/* Finds or makes the plan for a call's tensors. */
#include "onnx/model.h"

#include "graph/maps.h"
#include "graph/views.h"
#include "onnx/ports.h"

#include <stdlib.h>
#include <string.h>

static void forget_recording(const onnx_network *network, model_recording *recording) {
    for (int32_t i = 0; recording->tensors && i < network->input_count + network->output_count; i++)
        dlp_buffer_release(recording->tensors[i].buffer);
    dlp_plan_release(recording->plan);
    free(recording->tensors);
    *recording = (model_recording){0};
}

void dlpi_model_forget_plan(dlp_model *model) {
    model_plan *plan = model->plan;
    if (!plan)
        return;
    for (int32_t i = 0; i < REMEMBERED_RECORDINGS; i++)
        forget_recording(&model->network, &plan->recordings[i]);
    dlp_buffer_release(plan->arena);
    dlpi_graph_free(&plan->g);
    free(plan);
    model->plan = NULL;
}

static bool same_layout(const dlp_tensor *a, const dlp_tensor *b) {
    bool same = a->dtype == b->dtype && dlp_shape_equal(a->shape, b->shape);
    for (int32_t axis = 0; same && axis < a->shape.rank; axis++)
        same = a->shape.dims[axis] <= 1 || a->strides[axis] == b->strides[axis];
    return same;
}

static bool same_view(const dlp_tensor *a, const dlp_tensor *b) {
    return a->buffer == b->buffer && a->offset == b->offset && same_layout(a, b);
}

static dlp_status read_values(const graph_devices *devices, const dlp_tensor *input,
                              graph_constant **values) {
    TRY(dlpi_constant_create(devices, input->dtype, input->shape, values));
    return dlp_tensor_download(input, (*values)->data, dlp_tensor_bytes(input));
}

/* Sets *fits to whether the plan serves these tensors. A zeroed output will be dense. */
static dlp_status plan_fits(dlp_model *model, const dlp_tensor *inputs, const dlp_tensor *outputs,
                            bool *fits) {
    model_plan *plan = model->plan;
    *fits = plan != NULL;
    for (int32_t i = 0; *fits && i < model->info.output_count; i++) {
        const dlp_tensor *planned = &plan->outputs[i]->tensor;
        *fits = !outputs[i].buffer || dlp_tensor_is_dense(&outputs[i]) ? dlp_tensor_is_dense(planned)
                                                                       : same_layout(&outputs[i], planned);
        const bool is_as_declared = planned->dtype == model->info.outputs[i].dtype;
        if (plan->g.narrows)
            *fits &= outputs[i].buffer ? outputs[i].dtype == planned->dtype
                                       : is_as_declared || plan->outputs[i]->was_wide;
    }
    for (int32_t i = 0; *fits && i < model->info.input_count; i++) {
        *fits = same_layout(&inputs[i], &plan->inputs[i]);
        if (!*fits || !plan->deciding[i])
            continue;
        graph_constant *values = NULL;
        const dlp_status status = read_values(&plan->g.devices, &inputs[i], &values);
        *fits = status == DLP_OK &&
                memcmp(values->data, plan->deciding[i], (size_t)dlp_tensor_bytes(&inputs[i])) == 0;
        dlpi_constant_release(values);
        TRY(status);
    }
    return DLP_OK;
}

static graph_value *enter_input(const onnx_network *network, const dlp_tensor *input, int32_t port,
                                model_plan *plan) {
    graph *g = &plan->g;
    if (!network->tensors[network->inputs[port]].decides_shape)
        return dlpi_graph_cast(g, dlpi_graph_input(g, input, port), network->ports[port].dtype);
    graph_constant *values = NULL;
    graph_value *value = &g->stand_in;
    if (dlpi_graph_check(g, read_values(&g->devices, input, &values))) {
        plan->deciding[port] = dlpi_graph_keep(g, values->data, (size_t)dlp_tensor_bytes(input));
        value = dlpi_graph_cast(g, dlpi_graph_constant(g, values), network->ports[port].dtype);
    }
    dlpi_constant_release(values);
    return value;
}

/* Without a tensor, the output is dense and has its declared type. */
static graph_value *enter_output(const onnx_network *network, graph_value *result, const dlp_tensor *given,
                                 int32_t port, graph *g) {
    if (g->narrows && given && given->buffer && given->dtype == DLP_FLOAT16 &&
        result->tensor.dtype == DLP_FLOAT32)
        result = dlpi_graph_cast(g, result, DLP_FLOAT16);
    graph_value *output = dlpi_graph_output(g, result, given ? given : &(dlp_tensor){0}, port);
    output->may_be_narrow = network->options.narrow_outputs && given && !given->buffer;
    return output;
}

void dlpi_model_build(const onnx_network *network, const dlp_tensor *inputs, const dlp_tensor *outputs,
                      model_plan *plan) {
    graph *g = &plan->g;
    dlpi_graph_start(&network->devices, g);
    graph_value **values = dlpi_graph_keep(g, NULL, (size_t)network->tensor_count * sizeof(graph_value *));
    plan->inputs = dlpi_graph_keep(g, inputs, (size_t)network->input_count * sizeof *inputs);
    plan->deciding = dlpi_graph_keep(g, NULL, (size_t)network->input_count * sizeof(void *));
    plan->outputs = dlpi_graph_keep(g, NULL, (size_t)network->output_count * sizeof(graph_value *));
    if (!values || !plan->inputs || !plan->deciding || !plan->outputs)
        return;
    g->narrows = network->options.precision == DLP_PRECISION_FP16;
    for (int32_t i = 0; i < network->input_count; i++)
        values[network->inputs[i]] = enter_input(network, &inputs[i], i, plan);
    dlpi_onnx_trace(network, g, values);
    for (int32_t i = 0; i < network->output_count && g->status == DLP_OK; i++)
        plan->outputs[i] =
            enter_output(network, values[network->outputs[i]], outputs ? &outputs[i] : NULL, i, g);
    if (g->status == DLP_OK)
        dlpi_graph_prune(g);
}

dlp_status dlpi_model_make_plan(dlp_model *model, const dlp_tensor *inputs, const dlp_tensor *outputs) {
    dlpi_model_forget_plan(model);
    model_plan *plan = model->plan = calloc(1, sizeof *plan);
    if (!plan)
        return NO_HOST_MEMORY("a plan");
    dlpi_model_build(&model->network, inputs, outputs, plan);
    TRY(dlpi_graph_compile(&plan->g));
    TRY(dlpi_onnx_settle_weights(&model->network, &model->info.weight_bytes));
    TRY(dlpi_within("the arena", dlp_buffer_create_for_kernels(plan->g.devices.device, plan->g.arena_bytes,
                                                               &plan->arena)));
    model->info.arena_bytes = plan->g.arena_bytes;
    model->info.live_bytes = plan->g.live_bytes;
    model->info.step_count = plan->g.step_count;
    model->info.flops = 0;
    for (const graph_node *node = plan->g.first; node; node = node->next)
        model->info.flops += node->flops;
    return DLP_OK;
}

static bool recorded_on(const dlp_model *model, const model_recording *recording, const dlp_tensor *inputs,
                        const dlp_tensor *outputs) {
    const int32_t count = model->info.input_count;
    bool same = recording->plan != NULL;
    for (int32_t i = 0; same && i < count + model->info.output_count; i++)
        same = same_view(&recording->tensors[i], i < count ? &inputs[i] : &outputs[i - count]);
    return same;
}

static dlp_status record(dlp_model *model, model_recording *recording) {
    const model_plan *plan = model->plan;
    const dlp_tensor *inputs = recording->tensors;
    const dlp_tensor *outputs = inputs + model->info.input_count;
    TRY(dlpi_check_model_outputs(&model->network, model->network.devices.device, plan->outputs, inputs,
                                 outputs));
    return dlpi_graph_record(&(graph_binding){&plan->g, plan->arena, inputs, outputs}, plan->g.first, NULL,
                             &recording->plan);
}

/* The recording holds every buffer, so none can be freed and its address come back as another's. */
static dlp_status gather_tensors(const dlp_model *model, const dlp_tensor *inputs, const dlp_tensor *outputs,
                                 model_recording *recording) {
    const int32_t count = model->info.input_count;
    recording->tensors = calloc((size_t)count + (size_t)model->info.output_count, sizeof(dlp_tensor));
    if (!recording->tensors)
        return NO_HOST_MEMORY("a plan");
    for (int32_t i = 0; i < count + model->info.output_count; i++) {
        dlp_tensor *tensor = &recording->tensors[i];
        *tensor = i < count ? inputs[i] : outputs[i - count];
        if (tensor->buffer) {
            dlp_buffer_retain(tensor->buffer);
        } else {
            const dlp_tensor *result = &model->plan->outputs[i - count]->tensor;
            TRY(dlp_tensor_create(model->network.devices.device, result->dtype, result->shape, NULL, tensor));
        }
    }
    return DLP_OK;
}

/* Moves the recording for these tensors to the front, making it in place of the oldest if need be. */
static dlp_status find_recording(dlp_model *model, const dlp_tensor *inputs, dlp_tensor *outputs) {
    model_recording *recordings = model->plan->recordings;
    int32_t place = 0;
    while (place < REMEMBERED_RECORDINGS - 1 && !recorded_on(model, &recordings[place], inputs, outputs))
        place++;
    model_recording *found = &recordings[place];
    if (!recorded_on(model, found, inputs, outputs)) {
        forget_recording(&model->network, found);
        dlp_status status = gather_tensors(model, inputs, outputs, found);
        if (status == DLP_OK)
            status = record(model, found);
        if (status != DLP_OK) {
            forget_recording(&model->network, found);
            return status;
        }
    }
    const model_recording front = *found;
    memmove(recordings + 1, recordings, (size_t)place * sizeof front);
    recordings[0] = front;
    for (int32_t i = 0; i < model->info.output_count; i++) {
        if (!outputs[i].buffer) {
            outputs[i] = front.tensors[model->info.input_count + i];
            dlp_buffer_retain(outputs[i].buffer);
        }
    }
    return DLP_OK;
}

static dlp_status bind(dlp_model *model, const dlp_tensor *inputs, dlp_tensor *outputs, bool is_piece) {
    bool fits = false;
    TRY(plan_fits(model, inputs, outputs, &fits));
    const dlp_status status = fits ? DLP_OK : dlpi_model_make_plan(model, inputs, is_piece ? NULL : outputs);
    if (status != DLP_OK) {
        dlpi_model_forget_plan(model);
        return status;
    }
    return find_recording(model, inputs, outputs);
}

dlp_status dlpi_model_bind(dlp_model *model, const dlp_tensor *inputs, dlp_tensor *outputs) {
    REQUIRE_POINTER(model);
    REQUIRE_POINTER(outputs);
    TRY(dlpi_check_model_inputs(&model->network, model->network.devices.device, inputs));
    return bind(model, inputs, outputs, false);
}

dlp_status dlpi_model_bind_piece(dlp_model *model, const dlp_tensor *inputs, dlp_tensor *outputs) {
    return bind(model, inputs, outputs, true);
}

dlp_status dlp_model_prepare(dlp_model *model, const dlp_tensor *inputs, dlp_tensor *outputs) {
    return dlpi_within("model_prepare", dlpi_model_bind(model, inputs, outputs));
}

dlp_status dlp_model_run(dlp_model *model, const dlp_tensor *inputs, dlp_tensor *outputs) {
    TRY(dlpi_within("model_run", dlpi_model_bind(model, inputs, outputs)));
    return dlpi_within("model_run", dlp_plan_run(model->plan->recordings[0].plan));
}
