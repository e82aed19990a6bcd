#include "files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jpeglib.h>

static FILE *open_or_exit(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    return file;
}

dlp_status read_jpeg(dlp_context *context, const char *path, dlp_tensor *picture) {
    FILE *file = open_or_exit(path);
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct jpeg = {.err = jpeg_std_error(&errors)};
    jpeg_create_decompress(&jpeg);
    jpeg_stdio_src(&jpeg, file);
    jpeg_read_header(&jpeg, TRUE);
    jpeg.out_color_space = JCS_RGB;
    jpeg_start_decompress(&jpeg);

    void *pixels = NULL;
    const dlp_shape shape = DLP_SHAPE(jpeg.output_height, jpeg.output_width, 3);
    dlp_status status = dlp_tensor_create(context, DLP_UINT8, shape, NULL, picture);
    if (status == DLP_OK)
        status = dlp_buffer_map(picture->buffer, DLP_MAP_OVERWRITE, &pixels);
    while (status == DLP_OK && jpeg.output_scanline < jpeg.output_height) {
        JSAMPROW row = (uint8_t *)pixels + jpeg.output_scanline * picture->strides[0];
        jpeg_read_scanlines(&jpeg, &row, 1);
    }
    jpeg_destroy_decompress(&jpeg);
    fclose(file);
    return status == DLP_OK ? dlp_buffer_unmap(picture->buffer) : status;
}

void print_label(const char *path, int64_t index) {
    FILE *file = open_or_exit(path);
    char start[3];
    if (fread(start, 1, sizeof start, file) != sizeof start ||
        memcmp(start, "\xEF\xBB\xBF", sizeof start) != 0)
        fseek(file, 0, SEEK_SET); /* there is no byte-order mark to skip */
    int64_t line = 0;
    for (int32_t letter; line <= index && (letter = fgetc(file)) != EOF;) {
        if (letter == '\n')
            line++;
        else if (line == index && letter != '\r')
            putchar(letter);
    }
    putchar('\n');
    fclose(file);
}
