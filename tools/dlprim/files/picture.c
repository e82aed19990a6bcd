#include "files/picture.h"

#include "message.h"

#include <inttypes.h>

#define MAX_CHANNELS 4

size_t picture_row_bytes(const picture *pixels) {
    return (size_t)(pixels->width * pixels->channels * dlp_dtype_size(pixels->dtype));
}

static bool check_pixel_count(const char *path, int64_t height, int64_t width) {
    return (double)height * (double)width <= (double)MAX_PICTURE_PIXELS ||
           FAIL("%s: a picture of %" PRId64 "x%" PRId64 " is past the limit of %" PRId64 " pixels", path,
                height, width, MAX_PICTURE_PIXELS);
}

bool check_picture_claim(const input_file *file, int64_t height, int64_t width, double least_file_bytes) {
    if (!check_pixel_count(file->path, height, width))
        return false;
    return least_file_bytes <= (double)file->size ||
           FAIL("%s: truncated: %" PRId64 " bytes cannot hold a picture of %" PRId64 "x%" PRId64, file->path,
                file->size, height, width);
}

dlp_tensor upright_view(const picture *pixels, int32_t orientation) {
    /* Which stored axes run backwards, and whether the two then change places. */
    static const struct {
        bool flip_rows, flip_columns, transpose;
    } steps[] = {
        [1] = {false, false, false}, [2] = {false, true, false}, [3] = {true, true, false},
        [4] = {true, false, false},  [5] = {false, false, true}, [6] = {true, false, true},
        [7] = {true, true, true},    [8] = {false, true, true},
    };
    const int64_t sizes[] = {pixels->height, pixels->width};
    const int64_t strides[] = {pixels->width * pixels->channels, pixels->channels};
    const bool flips[] = {steps[orientation].flip_rows, steps[orientation].flip_columns};

    dlp_tensor view = {.dtype = pixels->dtype,
                       .shape = DLP_SHAPE(1, 0, 0, pixels->channels),
                       .strides = {sizes[0] * strides[0], 0, 0, 1}};
    for (int32_t stored = 0; stored < 2; stored++) {
        int32_t axis = steps[orientation].transpose ? 2 - stored : 1 + stored;
        view.shape.dims[axis] = sizes[stored];
        view.strides[axis] = flips[stored] ? -strides[stored] : strides[stored];
        if (flips[stored])
            view.offset += (sizes[stored] - 1) * strides[stored] * dlp_dtype_size(pixels->dtype);
    }
    return view;
}

bool output_as_picture(const output_file *file, picture *pixels) {
    if (file->dtype != DLP_UINT8 && file->dtype != DLP_UINT16)
        return FAIL("%s: a picture holds uint8 or uint16, not %s; write a .npy file", file->path,
                    dlp_dtype_name(file->dtype));
    const int64_t *dims = file->shape.dims;
    int32_t rank = file->shape.rank;
    if (dims[0] == 1 && (rank == 4 || (rank == 3 && dims[2] > MAX_CHANNELS))) {
        dims++;
        rank--;
    }
    *pixels = (picture){file->dtype, dims[0], dims[1], rank == 3 ? dims[2] : 1};
    if (file->shape.rank == 4 && file->shape.dims[0] == 0)
        return FAIL("%s: shape %s has nothing left of its batch axis; a picture is (1,H,W,C), so its rows "
                    "are axis 1, as in --index=':, 10:20'",
                    file->path, dlp_shape_print(file->shape).text);
    if (rank < 2 || rank > 3 || pixels->channels > MAX_CHANNELS || file->bytes == 0)
        return FAIL("%s: shape %s is not that of a picture, a non-empty (1,H,W,C) with C from 1 to 4; "
                    "write a .npy file",
                    file->path, dlp_shape_print(file->shape).text);
    return check_pixel_count(file->path, pixels->height, pixels->width);
}
