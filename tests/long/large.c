/* Tensors of over 2^32 elements and 4 GiB. This needs 9 GiB of memory, so CTest does not run it. */
#include "selftest/cases.h"
#include "support/suite.h"

/* A picture of SIDE x SIDE pixels of four bytes. Read as one number, a pixel is its own index. */
#define SIDE INT64_C(33001)

static dlp_tensor picture, outputs[2];

static void release_outputs(void) {
    dlp_tensor_release(&outputs[0]);
    dlp_tensor_release(&outputs[1]);
}

static void release_all(void) {
    release_outputs();
    dlp_tensor_release(&picture);
}

static void make_picture(dlp_context *context) {
    void *pixels = NULL;
    EXPECT_OK(dlp_tensor_create(context, DLP_UINT8, DLP_SHAPE(1, SIDE, SIDE, 4), NULL, &picture));
    EXPECT_OK(dlp_buffer_map(picture.buffer, DLP_MAP_OVERWRITE, &pixels));
    for (int64_t i = 0; i < SIDE * SIDE; i++)
        ((uint32_t *)pixels)[i] = (uint32_t)i;
    EXPECT_OK(dlp_buffer_unmap(picture.buffer));
}

/* The source index of each row or column of an output. */
typedef struct index_map {
    int64_t count;
    int32_t source[SIDE + 100];
} index_map;

static index_map rows, columns;

static void map_linearly(index_map *map, int64_t count, int64_t first, int64_t step) {
    map->count = count;
    for (int64_t i = 0; i < count; i++)
        map->source[i] = (int32_t)(first + i * step);
}

static void map_as_the_reference_resizes(index_map *map, int64_t count) {
    const dlp_resize_params line = {.height = 1, .width = count};
    map->count = count;
    EXPECT_OK(
        dlp_tensor_download(applied(reference_context(), &resize_operator, DLP_SHAPE(1, 1, SIDE, 1), &line),
                            map->source, 4 * count));
}

static void expect_mapped(const char *name, const dlp_tensor *output) {
    void *pixels = NULL;
    EXPECT_SHAPE(output->shape, DLP_SHAPE(1, rows.count, columns.count, 4));
    EXPECT_OK(dlp_buffer_map(output->buffer, DLP_MAP_READ, &pixels));
    for (int64_t y = 0; y < rows.count; y++) {
        const uint32_t *row = (const uint32_t *)pixels + y * columns.count;
        const uint32_t first = (uint32_t)(rows.source[y] * SIDE);
        uint32_t wrong_bits = 0;
        for (int64_t x = 0; x < columns.count; x++)
            wrong_bits |= row[x] ^ (first + (uint32_t)columns.source[x]);
        EXPECT(!wrong_bits, "%s: row %" PRId64 " is wrong", name, y);
    }
    EXPECT_OK(dlp_buffer_unmap(output->buffer));
}

START_TEST(all_four_operators) {
    dlp_context *context = target_context(_i);
    make_picture(context);

    dlp_slice_params half_turn;
    EXPECT_OK(dlp_slice_parse(":, ::-1, ::-1", &half_turn));
    EXPECT_OK(dlp_slice(context, &picture, &half_turn, outputs));
    map_linearly(&rows, SIDE, SIDE - 1, -1);
    columns = rows;
    expect_mapped("slice", outputs);
    release_outputs();

    EXPECT_OK(dlp_crop(context, &picture, &(dlp_crop_params){.offsets = DLP_INTS(0, 2, 1, 0)}, outputs));
    map_linearly(&rows, SIDE - 2, 2, 1);
    map_linearly(&columns, SIDE - 1, 1, 1);
    expect_mapped("crop", outputs);
    release_outputs();

    const dlp_split_params halves = {.axis = 2, .count = 2, .extend_top = (int64_t[]){0, 5}};
    EXPECT_OK(dlp_split(context, &picture, &halves, outputs));
    map_linearly(&rows, SIDE, 0, 1);
    map_linearly(&columns, SIDE / 2 + 1, 0, 1);
    expect_mapped("split", &outputs[0]);
    map_linearly(&columns, SIDE / 2 + 5, SIDE / 2 - 4, 1);
    expect_mapped("split", &outputs[1]);
    release_outputs();

    map_as_the_reference_resizes(&rows, SIDE + 100);
    map_as_the_reference_resizes(&columns, SIDE - 77);
    EXPECT_OK(dlp_resize(context, &picture,
                         &(dlp_resize_params){.height = rows.count, .width = columns.count}, outputs));
    expect_mapped("resize", outputs);
}
END_TEST

static dlp_status run_past_4_gib(dlp_context *context, const dlp_tensor *input, const void *test,
                                 dlp_tensor *output) {
    const selftest_case *inner = test;
    if (context == reference_context())
        return inner->run(context, input, inner->params, output);
    dlp_tensor far;
    EXPECT_OK(dlp_tensor_view(picture.buffer, INT64_C(1) << 32, input->dtype, input->shape, NULL, &far));
    EXPECT_OK(dlp_copy(context, input, &far));
    return inner->run(context, &far, inner->params, output);
}

/* A buffer's size decides the width of the indices, so this reaches the 64-bit form of every kernel. */
START_TEST(every_selftest_case_at_a_large_offset) {
    dlp_context *context = target_context(_i);
    EXPECT_OK(dlp_tensor_create(context, DLP_UINT8, DLP_SHAPE(4 * SIDE * SIDE), NULL, &picture));
    for (int32_t i = 0; dlpi_selftest_case(i); i++) {
        selftest_case moved = *dlpi_selftest_case(i);
        moved.run = run_past_4_gib;
        moved.params = dlpi_selftest_case(i);
        forget_case();
        describe_case("%s", moved.name);
        EXPECT_OK(dlpi_selftest_check(context, reference_context(), &moved));
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, release_all);
    add_backend_test(tests, all_four_operators, DLP_BACKEND_CPU);
    add_backend_test(tests, all_four_operators, DLP_BACKEND_OPENCL);
    add_backend_test(tests, every_selftest_case_at_a_large_offset, DLP_BACKEND_OPENCL);
}
