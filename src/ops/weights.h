/* The second operand of a GEMM, packed or where the caller has it. */
#ifndef DLPRIM_OPS_WEIGHTS_H
#define DLPRIM_OPS_WEIGHTS_H

#include "runtime/operand.h"

#include <dlprim/quantize.h>
#include <dlprim/weights.h>

/* The host tells a source's owner each time that it has read about this much. */
#define WEIGHT_STRETCH_BYTES (1 << 20)

/* The stride is in bytes. */
typedef struct weight_axis {
    int64_t size, stride;
} weight_axis;

/* Which operator the weights are for, and the parameters that gave their axes a meaning. */
typedef struct weight_role {
    bool is_conv, transposed;
    int64_t groups;
} weight_role;

struct dlp_weights {
    operand source; /* the original's type and shape, and the buffer and offset of the values */
    weight_role role;
    bool packed;
    bool keeps_order; /* panels would be slower, so packing only copies a dense tensor */
    weight_axis batches[GEMM_MAX_BATCH_RANK], taps[WINDOW_AXES], channels, columns;
    int64_t panel_stride;
    weight_format format;
    bool has_blocks;
};

/* Weights whose axes all have size 1, for an operator to fill in. */
dlp_weights dlpi_weights_of_one(weight_role role);

/* Gives the axes their packed strides, innermost first. False if the size overflows. */
bool dlpi_stack_axes(weight_axis *axes, int32_t count, int64_t *bytes);

/* Where the host can read a view that is not empty. The caller frees *copy, which may stay NULL. */
dlp_status dlpi_fetch_view(const operand *view, const uint8_t **first, uint8_t **copy);

/* The size and the stride of an axis; the stride is 0 where it is never taken. */
weight_axis dlpi_tensor_axis(const dlp_tensor *tensor, int32_t axis);

/* Sets the weights' axes from a tensor of their shape, as an operator with those parameters sees it. */
typedef dlp_status axis_finder(const dlp_tensor *tensor, const void *params, dlp_weights *weights);

/* Weights as a caller passes them. */
typedef struct given_weights {
    const dlp_tensor *values;
    const dlp_quantized_layer *quantized; /* NULL for floats */
    weight_role role;
    axis_finder *find_axes;
    const void *params;
} given_weights;

/* For one call: floats are borrowed where they lie, and quantised weights are packed on the device. Call
 * dlpi_weights_drop afterwards, even after a failure. */
dlp_status dlpi_weights_take(dlp_context *context, const given_weights *given, dlp_weights *weights);
void dlpi_weights_drop(dlp_weights *weights);

dlp_status dlpi_weights_pack(dlp_context *context, const given_weights *given, dlp_weights **packed);

/* The context to borrow a tensor from for packing, which the host does: its own, whichever that is. */
const dlp_context *dlpi_weights_owner(const dlp_context *context, const dlp_tensor *tensor);

/* A copy of packed weights for each row of `gates`, in its type, with every channel multiplied by its gate.
 * The copies lie along the last batch axis. Release the result's tensor, even after a failure. */
dlp_status dlpi_weights_gate(dlp_context *context, const dlp_weights *weights, const dlp_tensor *gates,
                             dlp_weights *gated);

/* The weights were packed on this context and for this role. */
dlp_status dlpi_weights_check(const dlp_context *context, const dlp_weights *weights, weight_role role);

#endif
