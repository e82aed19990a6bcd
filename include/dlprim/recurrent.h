/* The steps of a recurrent layer, in float32, with no launch for each step.
 *
 * A layer has D directions, T steps, a batch of N, and G gates of H values each. Its products with the
 * layer's input do not depend on the state, so compute them first with one dlp_matmul. At each step, x is
 * their row and r = h * weights + bias.
 *
 *   input     (D, T, N, G * H)
 *   weights   (D, H, G * H)
 *   bias      (D, G * H)
 *   state     (S, D, N, H): h, and for an LSTM c after it. `final_state` has the same shape
 *   output    (D, T, N, H): h after each step
 *
 * D is 1 or 2, and the second direction runs backwards. Views that are not dense are copied first. */
#ifndef DLPRIM_RECURRENT_H
#define DLPRIM_RECURRENT_H

#include <dlprim/tensor.h>

DLP_BEGIN_DECLS

#define DLP_MAX_HIDDEN_SIZE 512

/* The gates are in ONNX's order. */
typedef enum dlp_cell {
    /* G is 1: h = tanh(x + r). */
    DLP_CELL_RNN = 0,
    /* G is 3, for z, g and n. z and g are sigmoid(x + r), and h = z * h + (1 - z) * tanh(x[n] + g * r[n]). */
    DLP_CELL_GRU = 1,
    /* G is 4, for i, o, f and n. The first three are sigmoid(x + r), c = f * c + i * tanh(x[n] + r[n]), and
     * h = o * tanh(c). */
    DLP_CELL_LSTM = 2,
    /* The same as DLP_CELL_GRU, but with tanh(x[n] + (g * h) * weights[n] + bias[n]). This is ONNX's default,
     * and DLP_CELL_GRU is its `linear_before_reset` and PyTorch's form. */
    DLP_CELL_GRU_RESET_FIRST = 3,
} dlp_cell;

typedef struct dlp_recurrent_params {
    dlp_cell cell;
    bool reverse; /* the first direction runs backwards too */
    /* NULL, or int32 (N): each item's number of steps, clamped to 0 to T. Its later outputs are 0. */
    const dlp_tensor *lengths;
    DLP_RESERVED(8);
} dlp_recurrent_params;

DLP_API dlp_status dlp_recurrent_shape(dlp_shape input, const dlp_recurrent_params *params,
                                       dlp_shape *output);
DLP_API dlp_status dlp_recurrent(dlp_context *context, const dlp_tensor *input, const dlp_tensor *weights,
                                 const dlp_tensor *bias, const dlp_tensor *state,
                                 const dlp_recurrent_params *params, dlp_tensor *output,
                                 dlp_tensor *final_state);

DLP_END_DECLS

#endif
