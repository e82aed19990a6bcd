#include "files/format.h"
#include "files/npy_header.h"
#include "message.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

static dlp_tensor describe(const npy_header *header) {
    dlp_tensor tensor = {.dtype = header->dtype, .shape = header->shape};
    int64_t stride = header->data_bytes > 0; /* the other sizes of an empty array may overflow a product */
    for (int32_t i = 0; i < tensor.shape.rank; i++) {
        int32_t axis = header->fortran_order ? i : tensor.shape.rank - 1 - i;
        tensor.strides[axis] = stride;
        stride *= tensor.shape.dims[axis];
    }
    return tensor;
}

static void swap_bytes(uint8_t *data, size_t bytes, size_t width) {
    for (uint8_t *element = data; element < data + bytes; element += width) {
        for (uint8_t *low = element, *high = element + width - 1; low < high; low++, high--) {
            uint8_t kept = *low;
            *low = *high;
            *high = kept;
        }
    }
}

bool read_npy(input_file *file) {
    uint8_t start[NPY_MAX_HEADER_BYTES];
    npy_header header;
    npy_error error;
    if (!npy_parse_header(start, fread(start, 1, sizeof start, file->stream), &header, &error))
        return FAIL("%s: %s", file->path, error.text);
    int64_t present = file->size - (int64_t)header.data_offset;
    if (header.data_bytes > present)
        return FAIL("%s: truncated: %s %s needs %" PRId64 " bytes, but the file has %" PRId64, file->path,
                    dlp_dtype_name(header.dtype), dlp_shape_print(header.shape).text, header.data_bytes,
                    present);
    file->tensor = describe(&header);
    if (!file->context)
        return true;

    uint8_t *data = map_input(file);
    if (!data)
        return false;
    size_t bytes = (size_t)header.data_bytes;
    if (fseek(file->stream, (long)header.data_offset, SEEK_SET) != 0 ||
        fread(data, 1, bytes, file->stream) != bytes)
        return FAIL("%s: %s", file->path,
                    feof(file->stream) ? "truncated while being read" : strerror(errno));
    if (header.swap_bytes)
        swap_bytes(data, bytes, (size_t)dlp_dtype_size(header.dtype));
    return true;
}

bool write_npy(const output_file *file) {
    uint8_t header[NPY_MAX_HEADER_BYTES];
    size_t length = npy_format_header(file->dtype, file->shape, header);
    if (length == 0)
        return FAIL("%s: .npy has no type for %s", file->path, dlp_dtype_name(file->dtype));
    if (fwrite(header, 1, length, file->stream) != length ||
        (file->bytes > 0 && fwrite(file->data, 1, file->bytes, file->stream) != file->bytes))
        return FAIL("%s: %s", file->path, strerror(errno));
    return true;
}
