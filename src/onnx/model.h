/* A loaded model, and the plan for its last inputs. */
#ifndef DLPRIM_ONNX_MODEL_H
#define DLPRIM_ONNX_MODEL_H

#include "graph/passes.h"
#include "onnx/network.h"

#define REMEMBERED_RECORDINGS 4

/* A plan, with the inputs and then the outputs that it was recorded on. It holds their buffers. */
typedef struct model_recording {
    dlp_plan *plan;
    dlp_tensor *tensors;
} model_recording;

/* A graph for inputs and outputs of certain shapes and strides. */
typedef struct model_plan {
    graph g;
    dlp_tensor *inputs;    /* as they were given; their buffers are not held */
    const void **deciding; /* for each input that a shape depends on, its values */
    graph_value **outputs;
    dlp_buffer *arena;
    model_recording recordings[REMEMBERED_RECORDINGS]; /* the last used first */
} model_plan;

struct dlp_model {
    onnx_network network;
    dlp_model_info info;
    dlp_operator_count *operators;
    model_plan *plan;
    dlp_buffer *anchor; /* empty: it keeps the context alive */
};

void dlpi_model_forget_plan(dlp_model *model);

/* Replaces model->plan by one that has no recording yet. NULL `outputs` are dense. Forget it after a failure.
 */
dlp_status dlpi_model_make_plan(dlp_model *model, const dlp_tensor *inputs, const dlp_tensor *outputs);

/* Makes model->plan fit the tensors, creates the outputs that are zeroed, and records. */
dlp_status dlpi_model_bind(dlp_model *model, const dlp_tensor *inputs, dlp_tensor *outputs);

/* The same for a piece, whose valid inputs need not have the declared sizes, and whose outputs are dense and
 * have the declared types. */
dlp_status dlpi_model_bind_piece(dlp_model *model, const dlp_tensor *inputs, dlp_tensor *outputs);

/* Builds and prunes the graph of a zeroed plan. Only inputs that a shape depends on need a buffer. NULL
 * `outputs` are dense. The graph holds any failure, and must be freed. */
void dlpi_model_build(const onnx_network *network, const dlp_tensor *inputs, const dlp_tensor *outputs,
                      model_plan *plan);

#endif
