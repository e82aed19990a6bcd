/* Outputs that the library created, and that come back as inputs of the next run. */
#ifndef DLPRIM_MODEL_EXEC_FEEDBACK_H
#define DLPRIM_MODEL_EXEC_FEEDBACK_H

#include <dlprim/model.h>

typedef struct fed_output {
    int32_t input;        /* the port that has its buffer, or -1 */
    int64_t usable_bytes; /* of that buffer; 0 unless only that input uses it, and from its start */
    bool was_sound;       /* it is known not to come from a run that failed */
    dlp_tensor before;    /* the output as it was given, with a hold of its own */
} fed_output;

typedef struct feedback {
    fed_output *outputs;
    struct port_buffer *ports; /* room for sorting */
    int32_t input_count, output_count;
} feedback;

/* Free it even after a failure. */
bool dlpi_feedback_create(int32_t input_count, int32_t output_count, feedback *loops);
void dlpi_feedback_free(feedback *loops);

/* These go around a run. Unless it has computed them, the outputs that were fed back are then put back as
 * they were, so the caller's inputs are still alive. */
void dlpi_feedback_begin(feedback *loops, const dlp_tensor *inputs, const dlp_tensor *outputs, bool may_wait);
void dlpi_feedback_end(feedback *loops, bool puts_back, dlp_tensor *outputs);

/* Between them: something besides the model's input reads this buffer, so no result may stay in it. */
void dlpi_feedback_protect(feedback *loops, const dlp_buffer *buffer);

#endif
