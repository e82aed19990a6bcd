#include "model/exec/slot.h"

#include "runtime/sharing.h"

#include <dlprim/split.h>

#include <stdlib.h>
#include <string.h>

#define MOST_SEQUENCE_LENGTH DLP_MAX_PIECES

value_slot dlpi_slot_of_tensor(const dlp_tensor *tensor) {
    value_slot slot = {*tensor, .dtype = tensor->dtype};
    slot.tensor.owns_buffer = true;
    dlp_buffer_retain(tensor->buffer);
    return slot;
}

value_slot dlpi_slot_of_known(model_constant *known) {
    return (value_slot){
        {.dtype = known->dtype, .shape = known->shape}, dlpi_constant_hold(known), .dtype = known->dtype};
}

value_slot dlpi_slot_copy(const value_slot *slot) {
    dlp_buffer_retain(slot->tensor.buffer);
    dlpi_constant_hold(slot->known);
    if (slot->list)
        slot->list->holders++;
    return *slot;
}

// NOLINTNEXTLINE(misc-no-recursion): a sequence holds only tensors
static void drop_holds(const value_slot *slot) {
    if (slot->tensor.owns_buffer)
        dlp_buffer_release(slot->tensor.buffer);
    if (slot->known)
        dlpi_constant_release(slot->known);
    if (slot->list && --slot->list->holders == 0) {
        for (int64_t i = 0; i < slot->list->count; i++)
            drop_holds(&slot->list->items[i]);
        free(slot->list->items);
        free(slot->list);
    }
}

void dlpi_slot_clear(value_slot *slot) {
    drop_holds(slot);
    *slot = (value_slot){0};
}

void dlpi_slot_put(value_slot *slot, value_slot value) {
    drop_holds(slot);
    *slot = value;
}

dlp_status dlpi_slot_expect(const value_slot *slot, slot_kind kind) {
    static const char *const names[] = {
        [SLOT_TENSOR] = "a tensor", [SLOT_SEQUENCE] = "a sequence", [SLOT_NOTHING] = "an empty optional"};
    return slot->kind == kind ? DLP_OK
                              : INVALID("%s is given where %s is needed", names[slot->kind], names[kind]);
}

/* Gives the sequence a list that ends where it does. */
static dlp_status own_end(value_slot *sequence) {
    slot_list *list = sequence->list;
    while (list && list->holders == 1 && list->count > sequence->length)
        dlpi_slot_clear(&list->items[--list->count]);
    if (list && list->count == sequence->length)
        return DLP_OK;
    slot_list *copy = malloc(sizeof *copy);
    value_slot *items = malloc((size_t)(sequence->length + 1) * sizeof *items);
    if (!copy || !items) {
        free(copy);
        free(items);
        return NO_HOST_MEMORY("a sequence");
    }
    *copy = (slot_list){1, sequence->length, sequence->length + 1, items};
    for (int64_t i = 0; list && i < copy->count; i++)
        items[i] = dlpi_slot_copy(&list->items[i]);
    dlpi_slot_put(sequence, (value_slot){.kind = SLOT_SEQUENCE, .list = copy, .length = copy->count});
    return DLP_OK;
}

dlp_status dlpi_slot_append(value_slot *sequence, const value_slot *item) {
    TRY(dlpi_slot_expect(item, SLOT_TENSOR));
    if (sequence->length == MOST_SEQUENCE_LENGTH)
        return FAIL(DLP_UNSUPPORTED, "a sequence holds at most %d tensors", MOST_SEQUENCE_LENGTH);
    TRY(own_end(sequence));
    slot_list *list = sequence->list;
    if (list->count > 0 && list->items[0].dtype != item->dtype)
        return INVALID("a sequence of %s cannot take %s", dlp_dtype_name(list->items[0].dtype),
                       dlp_dtype_name(item->dtype));
    if (list->count == list->capacity) {
        value_slot *items = realloc(list->items, 2 * (size_t)list->capacity * sizeof *items);
        if (!items)
            return NO_HOST_MEMORY("a sequence");
        list->items = items;
        list->capacity *= 2;
    }
    list->items[list->count++] = dlpi_slot_copy(item);
    sequence->length++;
    return DLP_OK;
}

dlp_status dlpi_slot_of_elements(const model_devices *devices, dlp_dtype dtype, dlp_shape shape,
                                 const void *elements, value_slot *slot) {
    model_constant *known = NULL;
    TRY(dlpi_constant_create(devices, dtype, shape, &known));
    memcpy(known->data, elements, (size_t)dlpi_constant_bytes(known));
    dlpi_slot_put(slot, dlpi_slot_of_known(known));
    dlpi_constant_release(known);
    return DLP_OK;
}

dlp_status dlpi_slot_to_host(const model_devices *devices, value_slot *slot) {
    TRY(dlpi_slot_expect(slot, SLOT_TENSOR));
    return slot->known ? DLP_OK : dlpi_constant_download(devices, &slot->tensor, &slot->known);
}

dlp_status dlpi_slot_to_device(const model_devices *devices, value_slot *slot) {
    TRY(dlpi_slot_expect(slot, SLOT_TENSOR));
    if (slot->tensor.buffer || !slot->known)
        return DLP_OK;
    TRY(dlpi_constants_to_device(devices, &slot->known, 1));
    return dlp_private_tensor_share(devices->device, &slot->known->device, &slot->tensor);
}
