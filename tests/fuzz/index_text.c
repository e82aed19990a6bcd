/* Any text is refused with a message, or gives a slice that takes no more than there is. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = calloc(size + 1, 1);
    REQUIRE(text);
    memcpy(text, data, size);
    const dlp_shape input = DLP_SHAPE(5, 1, 7, INT64_C(1) << 40);
    dlp_slice_params params;
    dlp_shape output;
    if (dlp_slice_parse(text, &params) || dlp_slice_shape(input, &params, &output))
        REQUIRE(strstr(dlp_last_error(), "slice"));
    else
        REQUIRE(dlp_shape_total_size(output) >= 0 &&
                dlp_shape_total_size(output) <= dlp_shape_total_size(input));
    free(text);
    return 0;
}
