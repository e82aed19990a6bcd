/* Where a session keeps a value between steps. */
#ifndef DLPRIM_MODEL_EXEC_SLOT_H
#define DLPRIM_MODEL_EXEC_SLOT_H

#include "model/ir/constant.h"

/* A value is on the device, on the host, or on both. A zeroed slot is empty. */
typedef struct value_slot {
    dlp_tensor tensor;     /* holds its buffer, if it has one */
    model_constant *known; /* held, with its `data`; or NULL */
    dlp_dtype dtype;       /* as the model has it; float32 and float16 may stand for each other */
} value_slot;

/* Each of these takes a hold of its own. */
value_slot dlpi_slot_of_tensor(const dlp_tensor *tensor);
value_slot dlpi_slot_of_known(model_constant *known);
value_slot dlpi_slot_copy(const value_slot *slot);

void dlpi_slot_clear(value_slot *slot);

/* Clears the slot and moves `value` in. */
void dlpi_slot_put(value_slot *slot, value_slot value);

/* Gives it its `known`, which waits for the device unless it has that already. */
dlp_status dlpi_slot_to_host(const model_devices *devices, value_slot *slot);

/* Gives it its tensor's buffer. */
dlp_status dlpi_slot_to_device(const model_devices *devices, value_slot *slot);

#endif
