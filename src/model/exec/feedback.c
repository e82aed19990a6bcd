#include "model/exec/feedback.h"

#include "runtime/sharing.h"

#include <stdlib.h>

/* The inputs count first. */
typedef struct port_buffer {
    uintptr_t buffer;
    int32_t port;
} port_buffer;

bool dlpi_feedback_create(int32_t input_count, int32_t output_count, feedback *loops) {
    *loops = (feedback){calloc((size_t)output_count + 1, sizeof(fed_output)),
                        calloc((size_t)input_count + (size_t)output_count + 1, sizeof(port_buffer)),
                        input_count, output_count};
    return loops->outputs && loops->ports;
}

void dlpi_feedback_free(feedback *loops) {
    free(loops->outputs);
    free(loops->ports);
}

static int by_buffer(const void *first, const void *second) {
    const port_buffer *a = first;
    const port_buffer *b = second;
    return a->buffer != b->buffer ? (a->buffer > b->buffer) - (a->buffer < b->buffer) : a->port - b->port;
}

void dlpi_feedback_begin(feedback *loops, const dlp_tensor *inputs, const dlp_tensor *outputs,
                         bool may_wait) {
    const int32_t first_output = loops->input_count;
    const int32_t count = first_output + loops->output_count;
    port_buffer *ports = loops->ports;
    for (int32_t i = 0; i < count; i++)
        ports[i] =
            (port_buffer){(uintptr_t)(i < first_output ? inputs[i] : outputs[i - first_output]).buffer, i};
    qsort(ports, (size_t)count, sizeof *ports, by_buffer);
    for (int32_t i = 0, first = 0; i < count; i++) {
        first = ports[i].buffer == ports[first].buffer ? first : i;
        if (ports[i].port < first_output)
            continue;
        const dlp_tensor *output = &outputs[ports[i].port - first_output];
        fed_output *fed = &loops->outputs[ports[i].port - first_output];
        fed->input = ports[first].port < first_output && dlpi_follows_result(output) ? ports[first].port : -1;
        if (fed->input < 0)
            continue;
        const bool is_alone = i == first + 1 && (i + 1 == count || ports[i + 1].buffer != ports[i].buffer);
        fed->usable_bytes = is_alone && inputs[fed->input].offset == 0 ? dlp_buffer_size(output->buffer) : 0;
        fed->was_sound = may_wait && dlp_private_check_result(output) == DLP_OK;
        fed->before = *output;
        dlp_buffer_retain(output->buffer);
    }
}

void dlpi_feedback_protect(feedback *loops, const dlp_buffer *buffer) {
    const port_buffer *ports = loops->ports;
    const port_buffer wanted = {(uintptr_t)buffer, loops->input_count};
    int32_t first = 0;
    const int32_t count = loops->input_count + loops->output_count;
    for (int32_t end = count; first < end;) {
        const int32_t middle = first + (end - first) / 2;
        if (by_buffer(&ports[middle], &wanted) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    if (first < count && ports[first].buffer == wanted.buffer)
        loops->outputs[ports[first].port - loops->input_count].usable_bytes = 0;
}

void dlpi_feedback_end(feedback *loops, bool puts_back, dlp_tensor *outputs) {
    for (int32_t i = 0; i < loops->output_count; i++) {
        fed_output *fed = &loops->outputs[i];
        if (fed->input < 0)
            continue;
        dlp_tensor_release(puts_back ? &outputs[i] : &fed->before);
        if (puts_back)
            outputs[i] = fed->before;
        /* The run has written only what the next try will write again. */
        if (puts_back && fed->was_sound)
            dlp_private_forgive(&outputs[i]);
    }
}
