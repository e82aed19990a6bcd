#include "model/exec/slot.h"

#include "runtime/sharing.h"

value_slot dlpi_slot_of_tensor(const dlp_tensor *tensor) {
    value_slot slot = {*tensor, .dtype = tensor->dtype};
    slot.tensor.owns_buffer = true;
    dlp_buffer_retain(tensor->buffer);
    return slot;
}

value_slot dlpi_slot_of_known(model_constant *known) {
    return (value_slot){
        {.dtype = known->dtype, .shape = known->shape}, dlpi_constant_hold(known), known->dtype};
}

value_slot dlpi_slot_copy(const value_slot *slot) {
    dlp_buffer_retain(slot->tensor.buffer);
    dlpi_constant_hold(slot->known);
    return *slot;
}

void dlpi_slot_clear(value_slot *slot) {
    dlp_tensor_release(&slot->tensor);
    dlpi_constant_release(slot->known);
    slot->known = NULL;
}

void dlpi_slot_put(value_slot *slot, value_slot value) {
    dlpi_slot_clear(slot);
    *slot = value;
}

dlp_status dlpi_slot_to_host(const model_devices *devices, value_slot *slot) {
    return slot->known ? DLP_OK : dlpi_constant_download(devices, &slot->tensor, &slot->known);
}

dlp_status dlpi_slot_to_device(const model_devices *devices, value_slot *slot) {
    if (slot->tensor.buffer || !slot->known)
        return DLP_OK;
    TRY(dlpi_constants_to_device(devices, &slot->known, 1));
    return dlp_private_tensor_share(devices->device, &slot->known->device, &slot->tensor);
}
