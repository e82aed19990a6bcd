#include "runtime/sharing.h"

#include "base/integer.h"
#include "runtime/operand.h"

#include <assert.h>
#include <stdlib.h>

enum {
    PHASES = 64, /* no kernel asks for more alignment than this, in bytes */
    CLASS_BORROWED = PHASES,
    CLASS_IN_LARGE = 2 * PHASES,
    CLASS_WRITE_ONLY = 4 * PHASES,
    CLASS_FAR = 8 * PHASES,
};

/* Completes `made` with a buffer over a copy of `memory`. */
static dlp_status create_window(dlp_context *context, dlpi_memory memory, dlp_tensor *made) {
    dlp_buffer *buffer = malloc(sizeof *buffer);
    dlpi_memory *window = malloc(sizeof *window);
    if (!buffer || !window) {
        free(buffer);
        free(window);
        *made = (dlp_tensor){0};
        return NO_HOST_MEMORY("a buffer");
    }
    *window = memory;
    *buffer = (dlp_buffer){.context = context, .memory = window, .holders = 1, .is_window = true};
    context->holders++;
    made->buffer = buffer;
    made->owns_buffer = true;
    made->is_result = false;
    return DLP_OK;
}

static void release_shared(void *buffer) {
    dlp_buffer_release(buffer);
}

dlp_status dlp_private_tensor_share(dlp_context *context, const dlp_tensor *tensor, dlp_tensor *shared) {
    dlp_buffer *original = tensor->buffer;
    assert(dlpi_contexts_share_memory(context, original->context));
    *shared = (dlp_tensor){0};
    TRY(dlpi_check_acquired(original));
    *shared = *tensor;
    TRY(create_window(context, *original->memory, shared));
    dlp_buffer_retain(original);
    shared->buffer->memory->read_only = true;
    shared->buffer->on_release = release_shared;
    shared->buffer->owner = original;
    return DLP_OK;
}

void dlp_private_watch_reading(dlp_buffer *buffer, reading_callback *on_read, void *user) {
    assert(!buffer->on_release);
    buffer->on_read = on_read;
    buffer->owner = user;
}

int32_t dlp_private_binding_class(const dlp_tensor *tensor) {
    const dlpi_memory *memory = tensor->buffer->memory;
    const bool is_in_large = memory->bytes > LARGE_MEMORY_BYTES &&
                             (tensor->offset != 0 || memory->bytes != dlp_tensor_bytes(tensor));
    return (int32_t)(tensor->offset & (PHASES - 1)) | (memory->borrowed ? CLASS_BORROWED : 0) |
           (is_in_large ? CLASS_IN_LARGE : 0) | (memory->write_only ? CLASS_WRITE_ONLY : 0) |
           (tensor->offset >= NEAR_OFFSET_BYTES ? CLASS_FAR : 0);
}

void dlp_private_set_budget(dlp_context *context, int64_t max_bytes) {
    context->device->max_bytes = max_bytes;
}

void dlp_private_trim(dlp_context *context) {
    dlpi_block_cache_clear(&context->device->freed);
}

bool dlp_private_is_write_only(const dlp_tensor *tensor) {
    return tensor->buffer && tensor->buffer->memory->write_only;
}

dlp_status dlp_private_placeholder_create(dlp_context *context, const dlp_tensor *like, int32_t binding_class,
                                          dlp_tensor *placeholder) {
    footprint bytes;
    if (!dlpi_footprint(&like->shape, like->strides, 0, dlp_dtype_size(like->dtype), &bytes))
        return INVALID("its size overflows 64 bits");
    /* The window starts as late as the class allows, so it lies inside any buffer that holds the tensor. */
    *placeholder = *like;
    placeholder->offset = -bytes.low + ((binding_class + bytes.low) & (PHASES - 1));
    TRY(create_window(context,
                      (dlpi_memory){.bytes = placeholder->offset + bytes.end,
                                    .borrowed = binding_class & CLASS_BORROWED,
                                    .write_only = binding_class & CLASS_WRITE_ONLY,
                                    .lies_in_large = binding_class & CLASS_IN_LARGE,
                                    .lies_far = binding_class & CLASS_FAR},
                      placeholder));
    placeholder->buffer->memory->space = placeholder->buffer;
    return DLP_OK;
}

dlp_status dlp_private_placeholder_bind(const dlp_tensor *placeholder, const dlp_tensor *tensor,
                                        bool is_written) {
    dlp_context *context = placeholder->buffer->context;
    operand checked;
    TRY(is_written ? dlpi_accept_written(context, tensor, &checked)
                   : dlpi_accept_input(context, tensor, &checked));
    TRY(dlpi_check_acquired(tensor->buffer));
    const dlpi_memory *memory = tensor->buffer->memory;
    dlpi_memory *window = placeholder->buffer->memory;
    /* An empty tensor may have any offset. */
    const int64_t start = checked.bytes.end > checked.bytes.low ? tensor->offset - placeholder->offset : 0;
    assert(start >= 0 && start % PHASES == 0);
    window->host = memory->host ? memory->host + start : NULL;
    window->handle = memory->handle;
    window->handle_offset = start;
    window->whole = memory->whole;
    placeholder->buffer->bound_to = is_written ? dlpi_writing(tensor) : dlpi_reading(tensor);
    placeholder->buffer->extends = (buffer_use){0};
    return DLP_OK;
}

void dlp_private_placeholder_extend(const dlp_tensor *output, const dlp_tensor *input) {
    output->buffer->extends = input->buffer->bound_to;
}

dlp_status dlp_private_find_overlap(const dlp_tensor *inputs, int32_t input_count, const dlp_tensor *outputs,
                                    int32_t output_count, int32_t places[2]) {
    const int32_t count = input_count + output_count;
    operand few[FEW_OPERANDS];
    operand *operands = count <= FEW_OPERANDS ? few : malloc((size_t)count * sizeof *operands);
    dlp_status status = operands ? DLP_OK : NO_HOST_MEMORY("the outputs");
    for (int32_t i = 0; status == DLP_OK && i < count; i++) {
        operands[i].tensor = i < input_count ? inputs[i] : outputs[i - input_count];
        if (i >= input_count && operands[i].tensor.owns_buffer)
            operands[i].tensor.shape = DLP_SHAPE(0);
        status = dlpi_tensor_check(&operands[i].tensor, &operands[i].bytes);
    }
    if (status == DLP_OK)
        status = dlpi_find_overlap(operands, count, input_count, places);
    if (operands != few)
        free(operands);
    return status;
}
