/* Where a session keeps a value between steps. */
#ifndef DLPRIM_MODEL_EXEC_SLOT_H
#define DLPRIM_MODEL_EXEC_SLOT_H

#include "model/ir/constant.h"

typedef enum slot_kind {
    SLOT_TENSOR,
    SLOT_SEQUENCE,
    SLOT_NOTHING /* an optional with no value */
} slot_kind;

/* A tensor is on the device, on the host, or on both. A zeroed slot is empty. */
typedef struct value_slot {
    dlp_tensor tensor;     /* holds its buffer, if it has one */
    model_constant *known; /* held, with its `data`; or NULL */
    dlp_dtype dtype;       /* as the model has it; float32 and float16 may stand for each other */
    slot_kind kind;
    /* A sequence is the first `length` of these, which it holds. They may be NULL if it is empty. */
    struct slot_list *list;
    int64_t length;
} value_slot;

/* Sequences share it. One that ends where it does appends in place, so building a sequence takes linear time.
 */
typedef struct slot_list {
    int64_t holders, count, capacity;
    value_slot *items;
} slot_list;

/* Each of these takes a hold of its own. */
value_slot dlpi_slot_of_tensor(const dlp_tensor *tensor);
value_slot dlpi_slot_of_known(model_constant *known);
value_slot dlpi_slot_copy(const value_slot *slot);

void dlpi_slot_clear(value_slot *slot);

/* Clears the slot and moves `value` in. */
void dlpi_slot_put(value_slot *slot, value_slot value);

/* Adds a hold on a tensor to the end of a sequence. */
dlp_status dlpi_slot_append(value_slot *sequence, const value_slot *item);

/* Refuses any other kind of value. */
dlp_status dlpi_slot_expect(const value_slot *slot, slot_kind kind);

dlp_status dlpi_slot_of_elements(const model_devices *devices, dlp_dtype dtype, dlp_shape shape,
                                 const void *elements, value_slot *slot);

/* Gives it its `known`, which waits for the device unless it has that already. */
dlp_status dlpi_slot_to_host(const model_devices *devices, value_slot *slot);

/* Gives it its tensor's buffer. Both take only tensors. */
dlp_status dlpi_slot_to_device(const model_devices *devices, value_slot *slot);

#endif
