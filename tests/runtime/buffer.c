#include "support/suite.h"

#include <string.h>

static dlp_buffer *buffer_of_letters(dlp_context *context) {
    dlp_buffer *buffer = NULL;
    EXPECT_OK(dlp_buffer_create(context, 8, &buffer));
    EXPECT_OK(dlp_buffer_upload(buffer, 0, "abcdefgh", 8));
    return buffer;
}

static void expect_letters(dlp_buffer *buffer, int64_t offset, const char *wanted) {
    char letters[9] = "";
    EXPECT_OK(dlp_buffer_download(buffer, offset, letters, (int64_t)strlen(wanted)));
    ck_assert_str_eq(letters, wanted);
}

START_TEST(uploads_and_downloads_any_range) {
    dlp_buffer *buffer = buffer_of_letters(target_context(_i));
    ck_assert_int_eq(dlp_buffer_size(buffer), 8);
    EXPECT_OK(dlp_buffer_upload(buffer, 3, "XY", 2));
    expect_letters(buffer, 0, "abcXYfgh");
    expect_letters(buffer, 5, "fgh");
    expect_letters(buffer, 8, "");
    dlp_buffer_release(buffer);
}
END_TEST

START_TEST(a_large_transfer_keeps_every_byte) {
    enum {
        BYTES = 1000003,
        OFFSET = 5
    };
    static uint8_t given[BYTES];
    static uint8_t got[BYTES + 1];
    for (int32_t i = 0; i < BYTES; i++)
        given[i] = (uint8_t)(i % 251 + 1);
    dlp_buffer *buffer = NULL;
    EXPECT_OK(dlp_buffer_create(target_context(_i), OFFSET + BYTES, &buffer));
    EXPECT_OK(dlp_buffer_upload(buffer, OFFSET, given, BYTES));
    memset(got, 0, sizeof got);
    EXPECT_OK(dlp_buffer_download(buffer, OFFSET, got, BYTES));
    ck_assert(memcmp(got, given, BYTES) == 0 && got[BYTES] == 0);
    dlp_buffer_release(buffer);
}
END_TEST

START_TEST(refuses_ranges_outside_the_buffer) {
    dlp_buffer *buffer = buffer_of_letters(target_context(_i));
    char data[16] = "";
    EXPECT_INVALID(dlp_buffer_upload(buffer, 6, data, 3), "upload", "6", "3", "8");
    EXPECT_INVALID(dlp_buffer_upload(buffer, -1, data, 1), "-1");
    EXPECT_INVALID(dlp_buffer_upload(buffer, 0, NULL, 1), "data");
    EXPECT_INVALID(dlp_buffer_download(buffer, 0, data, -4), "download", "-4");
    EXPECT_INVALID(dlp_buffer_download(buffer, INT64_MAX, data, 1), "9223372036854775807");
    EXPECT_INVALID(dlp_buffer_download(NULL, 0, data, 1), "buffer");
    expect_letters(buffer, 0, "abcdefgh");
    dlp_buffer_release(buffer);
}
END_TEST

START_TEST(may_be_empty) {
    dlp_buffer *buffer = NULL;
    void *data = NULL;
    EXPECT_OK(dlp_buffer_create(target_context(_i), 0, &buffer));
    ck_assert_int_eq(dlp_buffer_size(buffer), 0);
    EXPECT_OK(dlp_buffer_upload(buffer, 0, "", 0));
    EXPECT_OK(dlp_buffer_map(buffer, DLP_MAP_READ, &data));
    EXPECT_OK(dlp_buffer_unmap(buffer));
    dlp_buffer_release(buffer);
}
END_TEST

START_TEST(refuses_impossible_sizes_at_once) {
    dlp_context *context = target_context(_i);
    dlp_buffer *valid = buffer_of_letters(context);
    dlp_buffer *buffer = valid;
    EXPECT_INVALID(dlp_buffer_create(context, -5, &buffer), "-5");
    ck_assert_ptr_null(buffer);
    EXPECT_FAILURE(DLP_OUT_OF_MEMORY, dlp_buffer_create(context, INT64_MAX, &buffer), "9223372036854775807");
    ck_assert_int_ne(dlp_buffer_create(context, dlp_context_device(context)->max_buffer_bytes + 1, &buffer),
                     DLP_OK);
    dlp_buffer_release(valid);
}
END_TEST

START_TEST(maps_for_each_kind_of_access) {
    dlp_buffer *buffer = buffer_of_letters(target_context(_i));
    void *data = NULL;
    EXPECT_OK(dlp_buffer_map(buffer, DLP_MAP_READ_WRITE, &data));
    ((char *)data)[1] = ((char *)data)[7];
    EXPECT_OK(dlp_buffer_unmap(buffer));

    EXPECT_OK(dlp_buffer_map(buffer, DLP_MAP_READ, &data));
    ck_assert_mem_eq(data, "ahcdefgh", 8);
    EXPECT_OK(dlp_buffer_unmap(buffer));

    EXPECT_OK(dlp_buffer_map(buffer, DLP_MAP_OVERWRITE, &data));
    memset(data, 'z', 8);
    EXPECT_OK(dlp_buffer_unmap(buffer));
    expect_letters(buffer, 0, "zzzzzzzz");
    EXPECT_INVALID(dlp_buffer_map(buffer, (dlp_map_access)7, &data), "access", "7");
    dlp_buffer_release(buffer);
}
END_TEST

START_TEST(a_map_waits_for_earlier_work) {
    const int32_t count = 1 << 20;
    const dlp_tensor *output = applied(target_context(_i), &copy_operator, DLP_SHAPE(count), NULL);
    void *data = NULL;
    EXPECT_OK(dlp_buffer_map(output->buffer, DLP_MAP_READ, &data));
    for (int32_t i = count - 1; i >= 0; i--)
        EXPECT(((const int32_t *)data)[i] == i, "element %" PRId32 " is not there yet", i);
    EXPECT_OK(dlp_buffer_unmap(output->buffer));
}
END_TEST

START_TEST(a_mapped_buffer_has_no_other_use) {
    dlp_context *context = target_context(_i);
    dlp_tensor mapped = counting_tensor(context, DLP_SHAPE(2));
    dlp_tensor other = counting_tensor(context, DLP_SHAPE(2));
    int32_t value = 0;
    void *data = NULL;
    EXPECT_INVALID(dlp_buffer_unmap(mapped.buffer), "mapped");
    EXPECT_OK(dlp_buffer_map(mapped.buffer, DLP_MAP_READ, &data));
    EXPECT_INVALID(dlp_buffer_map(mapped.buffer, DLP_MAP_READ, &data), "mapped");
    EXPECT_INVALID(dlp_buffer_upload(mapped.buffer, 0, &value, 4), "mapped");
    EXPECT_INVALID(dlp_buffer_download(mapped.buffer, 0, &value, 4), "mapped");
    EXPECT_INVALID(dlp_copy(context, &mapped, &other), "mapped");
    EXPECT_INVALID(dlp_copy(context, &other, &mapped), "mapped");
    dlp_tensor_release(&mapped);
    dlp_tensor_release(&other);
}
END_TEST

START_TEST(wraps_the_callers_memory_in_place) {
    char memory[] = "abcdefgh";
    dlp_buffer *buffer = NULL;
    void *data = NULL;
    EXPECT_OK(dlp_buffer_wrap(target_context(_i), memory, 8, &buffer));
    memory[0] = 'X';
    EXPECT_OK(dlp_buffer_upload(buffer, 7, "Y", 1));
    expect_letters(buffer, 0, "XbcdefgY");
    EXPECT_OK(dlp_buffer_map(buffer, DLP_MAP_READ, &data));
    ck_assert_ptr_eq(data, memory);
    EXPECT_OK(dlp_buffer_unmap(buffer));
    dlp_buffer_release(buffer);
    ck_assert_str_eq(memory, "XbcdefgY");
    EXPECT_INVALID(dlp_buffer_wrap(target_context(_i), NULL, 8, &buffer), "memory");
}
END_TEST

START_TEST(opencl_does_not_wrap) {
    char memory[8] = "";
    dlp_buffer *buffer = NULL;
    EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_buffer_wrap(target_context(_i), memory, 8, &buffer), "wrap");
}
END_TEST

static uint8_t *map_new_buffer(dlp_context *context, int64_t bytes, dlp_buffer **buffer) {
    void *data = NULL;
    EXPECT_OK(dlp_buffer_create(context, bytes, buffer));
    EXPECT_OK(dlp_buffer_map(*buffer, DLP_MAP_OVERWRITE, &data));
    return data;
}

START_TEST(reused_memory_is_counted_once_and_may_outlive_its_context) {
    enum {
        COUNT = 40,
        BYTES = 100 << 10
    };
    dlp_context *context = NULL;
    dlp_buffer *buffers[COUNT];
    uint8_t *data[COUNT];
    EXPECT_OK(dlp_context_create(&(dlp_context_options){.device = "cpu"}, &context));
    for (int32_t round = 0; round < 3; round++) {
        for (int32_t i = 0; i < COUNT; i++) {
            data[i] = map_new_buffer(context, BYTES + (i + round) % 2, &buffers[i]);
            memset(data[i], i, BYTES);
        }
        for (int32_t i = 0; i < COUNT; i++) {
            ck_assert(data[i][0] == i && data[i][BYTES - 1] == i);
            dlp_buffer_release(buffers[i]);
        }
        ck_assert_int_eq(dlp_context_stats(context).device_bytes, 0);
        ck_assert_int_eq(dlp_context_stats(context).peak_device_bytes, COUNT * BYTES + COUNT / 2);
    }
    data[0] = map_new_buffer(context, BYTES, &buffers[0]);
    dlp_context_release(context);
    memset(data[0], 0, BYTES);
    dlp_buffer_release(buffers[0]);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, uploads_and_downloads_any_range);
    add_target_test(tests, a_large_transfer_keeps_every_byte);
    add_target_test(tests, refuses_ranges_outside_the_buffer);
    add_target_test(tests, may_be_empty);
    add_target_test(tests, refuses_impossible_sizes_at_once);
    add_target_test(tests, maps_for_each_kind_of_access);
    add_target_test(tests, a_map_waits_for_earlier_work);
    add_target_test(tests, a_mapped_buffer_has_no_other_use);
    tcase_add_test(tests, reused_memory_is_counted_once_and_may_outlive_its_context);
    add_backend_test(tests, wraps_the_callers_memory_in_place, DLP_BACKEND_REFERENCE);
    add_backend_test(tests, wraps_the_callers_memory_in_place, DLP_BACKEND_CPU);
    add_backend_test(tests, opencl_does_not_wrap, DLP_BACKEND_OPENCL);
}
