/* Where a view's elements lie in a buffer, worked out on the host without the library's help. */
#ifndef SUPPORT_LAYOUT_H
#define SUPPORT_LAYOUT_H

#include "support/random.h"

/* Wider than any vector store. */
#define GUARD_BYTES 128

typedef struct view_layout {
    dlp_dtype dtype;
    dlp_shape shape;
    int64_t strides[DLP_MAX_RANK];
    int64_t offset;
    int64_t buffer_bytes;
} view_layout;

/* Row-major, and filling its buffer. */
view_layout dense_layout(dlp_dtype dtype, dlp_shape shape);

/* Dense, padded, permuted, reversed or stepped. An input may also be broadcast, and often touches both ends
 * of its buffer; an output always has guard bytes on both sides. */
view_layout random_input_layout(random_source *random, dlp_dtype dtype, dlp_shape shape);
view_layout random_output_layout(random_source *random, dlp_dtype dtype, dlp_shape shape);

void describe_layout(const char *name, const view_layout *layout);
dlp_tensor view_with_layout(dlp_buffer *buffer, const view_layout *layout);

/* Copies each element from its place in one host buffer to its place in another. */
void copy_elements(const view_layout *from, const uint8_t *source, const view_layout *to,
                   uint8_t *destination);

#endif
