/* A header that is accepted is consistent, and survives being written and read again. */
#include "files/npy_header.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    npy_header header;
    npy_error error = {""};
    if (!npy_parse_header(data, size, &header, &error)) {
        REQUIRE(error.text[0]);
        return 0;
    }
    REQUIRE(header.data_offset <= size);
    REQUIRE(header.data_bytes ==
            dlp_tensor_bytes(&(dlp_tensor){.dtype = header.dtype, .shape = header.shape}));

    uint8_t written[NPY_MAX_HEADER_BYTES];
    npy_header again;
    REQUIRE(
        npy_parse_header(written, npy_format_header(header.dtype, header.shape, written), &again, &error));
    REQUIRE(again.dtype == header.dtype && dlp_shape_equal(again.shape, header.shape));
    return 0;
}
