/* What is done once, as a model loads and before any shape is known. A weight is freed as soon as nothing
 * uses it in that form. */
#ifndef DLPRIM_MODEL_PASSES_LOAD_PREPARE_H
#define DLPRIM_MODEL_PASSES_LOAD_PREPARE_H

#include "model/lower/lower.h"

/* Runs the passes below in order, and then moves every weight to the device. Gives the bytes that those take.
 */
dlp_status dlpi_prepare_model(ir_model *model, const model_devices *devices, int64_t *weight_bytes);

/* Makes what reads an Identity read its input, so that a sequence never enters a segment. */
void dlpi_skip_identities(ir_model *model);

/* See `forerunner`, `transposed_inputs` and `quantized_inputs` in lower/operator.h. */
dlp_status dlpi_add_forerunners(ir_model *model);

/* Runs the nodes whose inputs are all constants. Those that unpack or dequantise wait for `is_joined`. */
dlp_status dlpi_fold_constants(ir_model *model, const model_devices *devices, bool is_joined);

/* Whether the inputs from `first` on are constants or absent. */
bool dlpi_is_constant_from(const ir_node *node, int32_t first);

/* Makes layers and gathers read quantised values, in place of what a DequantizeLinear makes of them. */
dlp_status dlpi_join_quantized(ir_model *model);

/* Whether a scale or a zero point has one element, whatever the inputs are. */
bool dlpi_is_known_single(const ir_value *value);

/* Puts each batch norm that follows a convolution into its weights and bias. */
dlp_status dlpi_fold_batch_norms(ir_model *model, const model_devices *devices);

/* The same for a Mul or an Add by a constant, after a layer or before a convolution. It is not for
 * float16, whose range the scaled weights could leave. */
dlp_status dlpi_fold_affine_steps(ir_model *model, const model_devices *devices);

/* Finds the values whose elements planning needs, and which of those the host can work out by itself. */
void dlpi_find_host_values(ir_model *model);

/* Sets the weights' keeps_type. */
void dlpi_find_handed_weights(ir_model *model);

/* Lays out each layer's constant weights for the device. */
dlp_status dlpi_pack_weights(ir_model *model, const model_devices *devices);

/* For a quantised layer with constant weights. The second may leave them as they are, too. */
bool dlpi_may_pack_quantized(const ir_node *node);
dlp_status dlpi_pack_quantized_node(const ir_model *model, const model_devices *devices, ir_node *node);

/* In float16: converts and measures the weights that are left, and sets the inputs' suits_float16. */
dlp_status dlpi_finish_fp16_weights(ir_model *model, const model_devices *devices);

/* Sets the nodes' `kin`. */
dlp_status dlpi_find_kin(ir_model *model);

/* Gives each graph its steps, and a slot to each value that passes between them. */
dlp_status dlpi_cut_segments(ir_model *model);

/* In float16: replaces a weight's float32 constant, if its values fit and planning does not read them. */
dlp_status dlpi_try_fp16_weight(const ir_model *model, const model_devices *devices, ir_value *weight);

/* In float16: a copy of a layer's weights that lasts as long as the model, if they are few, or if some are
 * too small for the type. Otherwise NULL. */
const float *dlpi_keep_unrounded(ir_model *model, const model_constant *weight);

/* Its largest magnitude, or 1 if no plan will ask for that. */
float dlpi_measure_weight(const ir_model *model, model_constant *weight);

#endif
