#include "import/provider/part.h"

#include "base/float_mode.h"
#include "base/os/threads.h"
#include "import/provider/graph.h"
#include "import/provider/run.h"

#include <stdlib.h>

typedef struct loaded_part {
    OrtNodeComputeInfo base;
    dlp_model *model;
    device_memory *memory;
    os_mutex *mutex; /* for `idle` */
    runner *idle;
} loaded_part;

static int32_t port_count(const dlp_model *model) {
    return model->info.input_count + model->info.output_count;
}

static dlp_status take_runner(loaded_part *part, runner **taken) {
    dlpi_os_mutex_lock(part->mutex);
    *taken = part->idle;
    if (*taken)
        part->idle = (*taken)->next;
    dlpi_os_mutex_unlock(part->mutex);
    if (*taken)
        return DLP_OK;
    runner *made = calloc(1, sizeof *made + (size_t)port_count(part->model) * sizeof(dlp_tensor));
    if (!made)
        return NO_HOST_MEMORY("a session");
    /* All of a provider's parts have their own session on one context, so that needs the memory's lock. */
    made->session = dlp_model_session(part->model);
    const dlp_status status = part->memory ? DLP_OK : dlp_session_create(part->model, NULL, &made->session);
    if (status == DLP_OK)
        *taken = made;
    else
        free(made);
    return status;
}

static void put_runner_back(loaded_part *part, runner *taken) {
    dlpi_os_mutex_lock(part->mutex);
    taken->next = part->idle;
    part->idle = taken;
    dlpi_os_mutex_unlock(part->mutex);
}

static OrtStatus *compute(OrtNodeComputeInfo *base, void *state, OrtKernelContext *call) {
    (void)state;
    loaded_part *part = (loaded_part *)base;
    runner *taken = NULL;
    dlpi_memory_lock(part->memory);
    dlp_status status = take_runner(part, &taken);
    if (taken) {
        status = dlpi_run_part(&part->model->info, taken, part->memory, call);
        put_runner_back(part, taken);
    }
    dlpi_memory_unlock(part->memory);
    return dlpi_to_ort(status);
}

static OrtStatus *create_no_state(OrtNodeComputeInfo *base, OrtNodeComputeContext *context, void **state) {
    (void)context;
    *state = base;
    return NULL;
}

static void release_no_state(OrtNodeComputeInfo *base, void *state) {
    (void)base;
    (void)state;
}

static dlp_status load(const part_settings *settings, const OrtGraph *graph, const OrtNode *fused,
                       region *scratch, dlp_model **model) {
    USE_DEFAULT_FLOAT_MODE();
    graph_part source = {.graph = graph};
    TRY(dlpi_ort_nodes(scratch, graph, &source.nodes));
    TRY(dlpi_ort_operands(scratch, fused, NODE_INPUTS, &source.inputs));
    TRY(dlpi_ort_operands(scratch, fused, NODE_OUTPUTS, &source.outputs));
    return dlpi_model_create(settings->context, &settings->options, dlpi_import_part, &source, model);
}

dlp_status dlpi_part_create(const part_settings *settings, const OrtGraph *graph, const OrtNode *fused,
                            OrtNodeComputeInfo **part) {
    *part = NULL;
    loaded_part *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("the model");
    *made = (loaded_part){{INTERFACE_VERSION, create_no_state, compute, release_no_state},
                          .memory = settings->memory,
                          .mutex = dlpi_os_mutex_create()};
    region scratch = {0};
    dlpi_memory_lock(made->memory);
    const dlp_status status =
        made->mutex ? load(settings, graph, fused, &scratch, &made->model) : NO_HOST_MEMORY("the model");
    dlpi_memory_unlock(made->memory);
    dlpi_region_free(&scratch);
    if (status == DLP_OK)
        *part = &made->base;
    else
        dlpi_part_release(&made->base);
    return status;
}

void dlpi_part_release(OrtNodeComputeInfo *part) {
    loaded_part *loaded = (loaded_part *)part;
    if (!loaded)
        return;
    dlpi_memory_lock(loaded->memory);
    while (loaded->idle) {
        runner *last = loaded->idle;
        loaded->idle = last->next;
        for (int32_t i = 0; i < port_count(loaded->model); i++)
            dlp_tensor_release(&last->ports[i]);
        dlp_session_release(last->session);
        free(last);
    }
    dlp_model_release(loaded->model);
    dlpi_memory_unlock(loaded->memory);
    dlpi_os_mutex_destroy(loaded->mutex);
    free(loaded);
}
