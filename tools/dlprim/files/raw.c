#include "files/format.h"
#include "message.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

bool read_raw(input_file *file) {
    const dlp_shape shape = *file->raw_frame;
    const int64_t bytes = dlp_shape_total_size(shape);
    if (file->size != bytes)
        return FAIL("%s: one frame of that size and format has %" PRId64 " bytes, but the file has %" PRId64,
                    file->path, bytes, file->size);
    file->tensor = (dlp_tensor){
        .dtype = DLP_UINT8, .shape = shape, .strides = {shape.dims[1] * shape.dims[2], shape.dims[2], 1}};
    if (!file->context)
        return true;
    uint8_t *data = map_input(file);
    return data &&
           (fread(data, 1, (size_t)bytes, file->stream) == (size_t)bytes ||
            FAIL("%s: %s", file->path, feof(file->stream) ? "truncated while being read" : strerror(errno)));
}
