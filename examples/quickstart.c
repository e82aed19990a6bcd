/* Mirrors a tiny picture and doubles its size, on the best device there is. */
#include <dlprim/dlprim.h>

#include <stdio.h>

int main(void) {
    const uint8_t pixels[2][3] = {{1, 2, 3}, {4, 5, 6}};
    uint8_t result[4][6];
    dlp_context *context = NULL;
    dlp_slice_params mirror;
    dlp_tensor picture = {0};
    dlp_tensor mirrored = {0};
    dlp_tensor doubled = {0}; /* an operator creates an output that is left zero */

    /* Every call returns 0 on success. The mirror is a view, so the resize is the only pass over memory. */
    bool failed = dlp_context_create(NULL, &context) ||
                  dlp_tensor_create(context, DLP_UINT8, DLP_SHAPE(1, 2, 3, 1), pixels, &picture) ||
                  dlp_slice_parse(":, :, ::-1", &mirror) || dlp_slice_view(&picture, &mirror, &mirrored) ||
                  dlp_resize(context, &mirrored, &(dlp_resize_params){.height = 4, .width = 6}, &doubled) ||
                  dlp_tensor_download(&doubled, result, sizeof result);
    if (failed) {
        fprintf(stderr, "%s\n", dlp_last_error());
    } else {
        printf("%s on %s\n", dlp_shape_print(doubled.shape).text, dlp_context_device(context)->name);
        for (size_t y = 0; y < 4; y++)
            for (size_t x = 0; x < 6; x++)
                printf("%d%c", result[y][x], x < 5 ? ' ' : '\n');
    }

    dlp_tensor_release(&doubled);
    dlp_tensor_release(&picture);
    dlp_context_release(context);
    return failed;
}
