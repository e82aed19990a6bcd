/* Sequences and optionals, which are lists of holds on tensors. Only joining a sequence copies any element.
 */
#ifndef DLPRIM_MODEL_EXEC_SEQUENCE_H
#define DLPRIM_MODEL_EXEC_SEQUENCE_H

#include "model/exec/session.h"

/* A node that the executor runs itself, with a hold on each input. */
typedef struct control_call {
    dlp_session *session;
    const ir_node *node;
    value_slot *inputs, *outputs;
    value_slot *spare; /* as many as the inputs and twice the outputs, and two more */
} control_call;

static inline bool has_input(const control_call *call, int32_t input) {
    return input < call->node->input_count && call->node->inputs[input];
}

dlp_status dlpi_run_sequence_operation(const control_call *call);

/* Moves a tensor to the device, and finds one of its axes. */
dlp_status dlpi_ready_axis(const control_call *call, value_slot *slot, int64_t given, int32_t *axis);

/* A hold on a view of the slot's tensor. */
value_slot dlpi_slot_like(const value_slot *slot, const dlp_tensor *view);

/* The same for a part along one axis. With a size of -1 it is one place, and lacks the axis. */
value_slot dlpi_slot_part(const value_slot *slot, int32_t axis, int64_t start, int64_t size);

#endif
