/* Imported frames, on the host and through each extension. A memfd stands in for the producer's memory. */
#include "backend/opencl/driver/hardware_buffer.h"
#include "backend/opencl/heap.h"
#include "backend/opencl/posing.h"
#include "runtime/sharing.h"

#include <CL/cl_ext.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HEIGHT = 6,
    WIDTH = 8,
    PITCH = 24,
    LUMA_AT = 100,
    CHROMA_AT = 1001,
    BYTES = 8192,
    PADDING = 64,
    RESULT_BYTES = 3 * HEIGHT * WIDTH,
    FORMAT_YUV = 0x23,
    CPU_READ_OFTEN = 3,
};

#define KHRONOS "cl_khr_external_memory_dma_buf"
#define ARM "cl_arm_import_memory cl_arm_import_memory_dma_buf cl_arm_import_memory_android_hardware_buffer"
#define ION "cl_qcom_ext_host_ptr cl_qcom_ion_host_ptr"
#define QUALCOMM ION " cl_qcom_dmabuf_host_ptr cl_qcom_android_ahardwarebuffer_host_ptr"

static const struct way {
    const char *device, *extensions, *taken;
    bool is_hardware_buffer;
    int64_t padding;
} ways[] = {
    {"cpu", NULL, NULL, false, 0},
    {"cpu", NULL, NULL, true, 0},
    {"reference", NULL, NULL, false, 0},
    {"opencl", ARM " " KHRONOS, KHRONOS, false, 0},
    {"opencl", ARM, "cl_arm_import_memory_dma_buf", false, 0},
    {"opencl", ARM " " KHRONOS, "cl_arm_import_memory_android_hardware_buffer", true, 0},
    {"opencl", QUALCOMM, "cl_qcom_dmabuf_host_ptr", false, PADDING},
    {"opencl", ION, "cl_qcom_ion_host_ptr", false, PADDING},
    {"opencl", QUALCOMM, "cl_qcom_android_ahardwarebuffer_host_ptr", true, 0},
};
enum {
    HOST_DMA_BUF = 0,
    HOST_HARDWARE = 1,
    FIRST_POSED = 3,
    QUALCOMM_DMA_BUF = 6
};

static const dlp_frame_layout layout = {
    .pixels = DLP_PIXELS_NV12,
    .height = HEIGHT,
    .width = WIDTH,
    .planes = {{.offset = LUMA_AT, .pitch = PITCH}, {.offset = CHROMA_AT}}};
static const dlp_preprocess_params to_rgb = {
    .height = HEIGHT, .width = WIDTH, .pixels = DLP_PIXELS_NV12, .dtype = DLP_UINT8};
static const driver_record *const record = &test_driver.record;

static const struct way *way;
static dlp_context *context;
static struct AHardwareBuffer producer;
static int32_t holds_before;
static struct {
    uint64_t flags[4];
    int32_t count;
    int error; /* for the next one */
} syncs;

// NOLINTBEGIN(readability-identifier-naming): the names are the linker's
int __real_ioctl(int descriptor, unsigned long request, void *argument);
int __wrap_ioctl(int descriptor, unsigned long request, void *argument);

int __wrap_ioctl(int descriptor, unsigned long request, void *argument) {
    if (request != DMA_BUF_IOCTL_SYNC)
        return __real_ioctl(descriptor, request, argument);
    syncs.flags[syncs.count++ % COUNT_OF(syncs.flags)] = ((struct dma_buf_sync *)argument)->flags;
    errno = syncs.error;
    syncs.error = 0;
    return errno ? -1 : __real_ioctl(descriptor, request, argument);
}
// NOLINTEND(readability-identifier-naming)

/* The descriptors and mappings of the producer's memory that this process has. */
static int32_t count_holds(void) {
    int32_t count = producer.holds;
    char text[512];
    DIR *folder = opendir("/proc/self/fd");
    FILE *maps = fopen("/proc/self/maps", "r");
    EXPECT(folder && maps, "/proc cannot be read");
    for (const struct dirent *entry; (entry = readdir(folder));) {
        memset(text, 0, sizeof text);
        count += readlinkat(dirfd(folder), entry->d_name, text, sizeof text - 1) > 0 &&
                 strstr(text, "memfd:frame");
    }
    while (fgets(text, sizeof text, maps))
        count += strstr(text, "memfd:frame") != NULL;
    closedir(folder);
    fclose(maps);
    return count;
}

static void begin(const struct way *chosen) {
    way = chosen;
    driver_pose_as("mali-g610");
    test_driver.platforms[0].extensions = way->extensions;
    test_driver.platforms[0].import_padding = PADDING;
    EXPECT_OK(dlp_context_create(&ON_TEST_DRIVER(.device = way->device), &context));
    producer = (struct AHardwareBuffer){.description = {.format = FORMAT_YUV, .usage = CPU_READ_OFTEN},
                                        .descriptor = memfd_create("frame", MFD_CLOEXEC),
                                        .bytes = BYTES};
    EXPECT(ftruncate(producer.descriptor, BYTES) == 0, "no memfd: %s", strerror(errno));
    holds_before = count_holds();
    memset(&syncs, 0, sizeof syncs);
}

static void end(void) {
    release_posed(context);
    /* A driver destroys a buffer in its own time. */
    for (int32_t i = 0; i < 5000 && record->live_imports > 0; i++)
        usleep(1000);
    EXPECT(count_holds() == holds_before, "%" PRId32 " holds leaked", count_holds() - holds_before);
    EXPECT(!producer.locked, "the hardware buffer is still locked");
    close(producer.descriptor);
}

static dlp_status import_with(const dlp_import_params *params, dlp_buffer **buffer) {
    return way->is_hardware_buffer ? dlp_buffer_import_hardware_buffer(context, &producer, params, buffer)
                                   : dlp_buffer_import_dma_buf(context, producer.descriptor, params, buffer);
}

static dlp_status import(dlp_buffer **buffer) {
    return import_with(way == &ways[HOST_HARDWARE] ? &(dlp_import_params){.bytes = BYTES} : NULL, buffer);
}

/* Writes a frame into the producer's memory, and gives what the reference makes of a dense copy. */
static void produce(int32_t seed, uint8_t wanted[RESULT_BYTES]) {
    uint8_t dense[HEIGHT * 3 / 2][WIDTH];
    for (int32_t y = 0; y < COUNT_OF(dense); y++) {
        for (int32_t x = 0; x < WIDTH; x++)
            dense[y][x] = (uint8_t)(seed * 83 + y * 37 + x * x * 11);
        const int32_t at = y < HEIGHT ? LUMA_AT + y * PITCH : CHROMA_AT + (y - HEIGHT) * PITCH;
        ck_assert_int_eq(pwrite(producer.descriptor, dense[y], WIDTH, at), WIDTH);
    }
    dlp_tensor frame;
    dlp_tensor result = {0};
    EXPECT_OK(
        dlp_tensor_wrap(reference_context(), DLP_UINT8, DLP_SHAPE(COUNT_OF(dense), WIDTH), dense, &frame));
    EXPECT_OK(dlp_preprocess(reference_context(), &frame, &to_rgb, &result));
    EXPECT_OK(dlp_tensor_download(&result, wanted, RESULT_BYTES));
    dlp_tensor_release(&result);
    dlp_tensor_release(&frame);
}

static dlp_status preprocess(dlp_buffer *buffer, dlp_tensor *result) {
    dlp_tensor planes[DLP_MAX_PLANES];
    dlp_preprocess_params params = to_rgb;
    EXPECT_OK(dlp_frame_view(buffer, &layout, planes, &params));
    return dlp_preprocess(context, planes, &params, result);
}

/* Devices may round a tie either way. */
static void expect_result(const dlp_tensor *result, const uint8_t wanted[RESULT_BYTES]) {
    uint8_t got[RESULT_BYTES];
    EXPECT_OK(dlp_tensor_download(result, got, sizeof got));
    for (int32_t i = 0; i < RESULT_BYTES; i++)
        EXPECT(abs(got[i] - wanted[i]) <= 1, "byte %" PRId32 " is %d, not %d", i, got[i], wanted[i]);
}

START_TEST(a_plan_reads_each_new_frame_in_place) {
    begin(&ways[_i]);
    dlp_buffer *buffer = NULL;
    dlp_tensor result = {0};
    dlp_plan *plan = NULL;
    EXPECT_OK(import(&buffer));
    ck_assert_pstr_eq(record->import_extension, way->taken);
    ck_assert_int_eq(dlp_buffer_size(buffer), BYTES - way->padding);
    ck_assert_int_eq(dlp_context_stats(context).device_bytes, 0);
    EXPECT_OK(dlp_plan_begin(context));
    EXPECT_OK(preprocess(buffer, &result));
    EXPECT_INVALID(dlp_buffer_acquire(buffer), "recorded");
    EXPECT_OK(dlp_plan_end(context, &plan));
    uint8_t wanted[RESULT_BYTES];
    uint8_t next[RESULT_BYTES];
    produce(0, wanted);
    for (int32_t frame = 0; frame < 3; frame++) {
        dlp_fence *fence = NULL;
        EXPECT_INVALID(dlp_plan_run(plan), "without dlp_buffer_acquire");
        EXPECT_OK(dlp_buffer_acquire(buffer));
        EXPECT_OK(dlp_plan_run(plan));
        const int64_t waits = record->host_waits;
        EXPECT_OK(dlp_buffer_hand_back(buffer, frame % 2 ? &fence : NULL));
        if (frame % 2) {
            ck_assert_int_eq(record->host_waits, waits);
            EXPECT_OK(dlp_fence_wait(fence));
        }
        ck_assert_int_eq(record->awaited.launches, record->queued.launches);
        dlp_fence_release(fence);
        produce(frame + 1, next);
        expect_result(&result, wanted);
        memcpy(wanted, next, sizeof wanted);
    }
    ck_assert_int_eq(record->acquires, _i == FIRST_POSED ? 3 : 0);
    dlp_buffer_release(buffer);
    dlp_plan_release(plan);
    dlp_tensor_release(&result);
    ck_assert_int_eq(record->releases, record->acquires);
    end();
}
END_TEST

START_TEST(queued_work_outlives_the_callers_holds) {
    begin(&ways[_i]);
    dlp_buffer *buffer = NULL;
    dlp_tensor result = {0};
    uint8_t wanted[RESULT_BYTES];
    produce(5, wanted);
    const int kept = dup(producer.descriptor);
    EXPECT_OK(import(&buffer));
    close(producer.descriptor);
    producer.descriptor = kept;
    ck_assert_int_eq(producer.holds, way->is_hardware_buffer);
    EXPECT_OK(dlp_buffer_acquire(buffer));
    EXPECT_OK(preprocess(buffer, &result));
    dlp_buffer_release(buffer);
    ck_assert_int_eq(record->releases, record->acquires);
    expect_result(&result, wanted);
    dlp_tensor_release(&result);
    end();
}
END_TEST

START_TEST(misuse_is_refused) {
    begin(&ways[_i]);
    dlp_buffer *buffer = NULL;
    dlp_tensor result = {0};
    dlp_tensor planes[DLP_MAX_PLANES];
    void *data = NULL;
    uint8_t byte = 0;
    EXPECT_INVALID(import_with(&(dlp_import_params){.bytes = -1}, &buffer), "negative");
    EXPECT_FAILURE(DLP_UNSUPPORTED, import_with(&(dlp_import_params){.reserved[1] = 1}, &buffer), "reserved");
    if (_i != HOST_HARDWARE)
        EXPECT_INVALID(import_with(&(dlp_import_params){.bytes = BYTES - way->padding + 1}, &buffer),
                       "can use only");
    EXPECT_OK(import_with(&(dlp_import_params){.bytes = BYTES / 2}, &buffer));
    ck_assert_int_eq(dlp_buffer_size(buffer), BYTES / 2);
    EXPECT_INVALID(preprocess(buffer, &result), "without dlp_buffer_acquire");
    EXPECT_INVALID(dlp_buffer_hand_back(buffer, NULL), "not acquired");
    if (!way->taken)
        EXPECT_INVALID(dlp_buffer_download(buffer, 0, &byte, 1), "without dlp_buffer_acquire");
    EXPECT_OK(dlp_buffer_acquire(buffer));
    EXPECT_INVALID(dlp_buffer_acquire(buffer), "already acquired");
    EXPECT_OK(dlp_frame_view(buffer, &layout, planes, NULL));
    EXPECT_OK(dlp_copy(context, planes, &result));
    EXPECT_INVALID(dlp_copy(context, &result, planes), "read-only");
    EXPECT_INVALID(dlp_buffer_acquire(result.buffer), "not imported");
    if (way->taken) {
        EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_buffer_map(buffer, DLP_MAP_READ, &data), "dlp_copy");
        EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_buffer_download(buffer, 0, &byte, 1), "dlp_copy");
    } else {
        EXPECT_INVALID(dlp_buffer_upload(buffer, 0, &byte, 1), "read-only");
        EXPECT_OK(dlp_buffer_map(buffer, DLP_MAP_READ, &data));
        EXPECT_INVALID(dlp_buffer_hand_back(buffer, NULL), "mapped");
    }
    dlp_buffer_release(buffer);
    dlp_tensor_release(&result);
    end();
}
END_TEST

/* A model's plan binds its inputs to placeholders, which hide the buffer from the launch. */
START_TEST(models_and_exports_need_an_acquired_buffer) {
    begin(&ways[HOST_HARDWARE]);
    dlp_buffer *buffer = NULL;
    dlp_tensor planes[DLP_MAX_PLANES];
    dlp_tensor placeholder;
    dlp_tensor shared;
    struct DLManagedTensorVersioned *exported = NULL;
    EXPECT_OK(import(&buffer));
    EXPECT_OK(dlp_frame_view(buffer, &layout, planes, NULL));
    EXPECT_OK(
        dlp_private_placeholder_create(context, planes, dlp_private_binding_class(planes), &placeholder));
    EXPECT_INVALID(dlp_private_placeholder_bind(&placeholder, planes, false), "without dlp_buffer_acquire");
    EXPECT_INVALID(dlp_private_tensor_share(context, planes, &shared), "without dlp_buffer_acquire");
    EXPECT_INVALID(dlp_tensor_to_dlpack_versioned(planes, &exported), "without dlp_buffer_acquire");
    EXPECT_OK(dlp_buffer_acquire(buffer));
    EXPECT_OK(dlp_private_placeholder_bind(&placeholder, planes, false));
    dlp_tensor_release(&placeholder);
    dlp_buffer_release(buffer);
    end();
}
END_TEST

static void fail_each_call(const struct way *chosen, _Atomic int64_t *calls_to_failure,
                           const char **failed_call, const char *cause) {
    for (int64_t call = 1;; call++) {
        const int64_t blocks = test_heap.live_blocks;
        begin(chosen);
        dlp_buffer *buffer = NULL;
        dlp_fence *fence = NULL;
        *failed_call = NULL;
        *calls_to_failure = call;
        const bool is_done = import(&buffer) == DLP_OK && dlp_buffer_acquire(buffer) == DLP_OK &&
                             dlp_buffer_hand_back(buffer, &fence) == DLP_OK &&
                             dlp_fence_wait(fence) == DLP_OK;
        const char *failed = *failed_call;
        *calls_to_failure = 0;
        EXPECT(is_done == (!failed || strcmp(failed, "ReleaseMemObject") == 0),
               "call %" PRId64 " gave the wrong status", call);
        if (!is_done)
            EXPECT_MENTION(dlp_last_error(), cause);
        dlp_fence_release(fence);
        dlp_buffer_release(buffer);
        end();
        EXPECT(test_heap.live_blocks == blocks, "%" PRId64 " host blocks leaked",
               test_heap.live_blocks - blocks);
        if (!failed)
            break;
    }
}

START_TEST(each_driver_call_and_allocation_may_fail) {
    fail_each_call(&ways[_i], &test_driver.calls_to_failure, &test_driver.failed_call, " gave CL_OUT_OF_");
    fail_each_call(&ways[_i], &test_heap.calls_to_failure, &test_heap.failed_call, "no host memory");
}
END_TEST

START_TEST(a_device_without_the_extension_says_so) {
    static const struct way lacking[] = {
        {"opencl", "cl_arm_import_memory cl_qcom_ext_host_ptr", NULL, false, 0},
        {"opencl", KHRONOS " " ION, NULL, true, 0},
        {"opencl", KHRONOS " " ARM, NULL, false, 0}};
    begin(&lacking[_i]);
    dlp_context_release(context);
    test_driver.hides_extension_functions = _i == 2;
    context = posed_context();
    dlp_buffer *buffer = NULL;
    EXPECT_FAILURE(DLP_UNSUPPORTED, import(&buffer), "Mali-G610", "no extension",
                   way->is_hardware_buffer ? "android_hardware_buffer" : KHRONOS);
    ck_assert(!buffer);
    end();
}
END_TEST

START_TEST(qualcomm_gets_its_cache_policy_and_padding) {
    begin(&ways[QUALCOMM_DMA_BUF]);
    dlp_buffer *buffer = NULL;
    for (int32_t uncached = 0; uncached < 2; uncached++) {
        EXPECT_OK(import_with(&(dlp_import_params){.is_uncached = uncached}, &buffer));
        ck_assert_uint_eq(record->import_cache_policy,
                          uncached ? CL_MEM_HOST_UNCACHED_QCOM : CL_MEM_HOST_WRITEBACK_QCOM);
        dlp_buffer_release(buffer);
    }
    ck_assert_int_eq(ftruncate(producer.descriptor, PADDING), 0);
    EXPECT_FAILURE(DLP_UNSUPPORTED, import(&buffer), "64 spare bytes");
    end();
}
END_TEST

START_TEST(bad_descriptors_are_named) {
    begin(&ways[HOST_DMA_BUF]);
    dlp_buffer *buffer = NULL;
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    EXPECT_INVALID(dlp_buffer_import_dma_buf(context, ends[0], NULL, &buffer), "not a dma-buf");
    close(ends[0]);
    close(ends[1]);
    EXPECT_INVALID(dlp_buffer_import_dma_buf(context, -1, NULL, &buffer), "descriptor -1", strerror(EBADF));
    EXPECT_INVALID(dlp_buffer_import_hardware_buffer(context, NULL, NULL, &buffer),
                   "hardware_buffer is NULL");
    const int folder = open(SCRATCH_DIR, O_RDONLY | O_CLOEXEC);
    ck_assert(folder >= 0 && dlp_buffer_import_dma_buf(context, folder, NULL, &buffer) != DLP_OK);
    close(folder);
    ck_assert_int_eq(ftruncate(producer.descriptor, 0), 0);
    EXPECT_INVALID(import(&buffer), "no size");
    end();
}
END_TEST

START_TEST(the_host_brackets_its_reading) {
    begin(&ways[HOST_DMA_BUF]);
    dlp_buffer *buffer = NULL;
    EXPECT_OK(import(&buffer));
    syncs.error = EIO;
    EXPECT_FAILURE(DLP_DEVICE_ERROR, dlp_buffer_acquire(buffer), "DMA_BUF_IOCTL_SYNC");
    syncs.error = EINTR;
    EXPECT_OK(dlp_buffer_acquire(buffer));
    EXPECT_OK(dlp_buffer_hand_back(buffer, NULL));
    ck_assert_int_eq(syncs.count, 4);
    ck_assert_uint_eq(syncs.flags[2], DMA_BUF_SYNC_START | DMA_BUF_SYNC_READ);
    ck_assert_uint_eq(syncs.flags[3], DMA_BUF_SYNC_END | DMA_BUF_SYNC_READ);
    dlp_buffer_release(buffer);
    end();
}
END_TEST

START_TEST(the_host_follows_a_hardware_buffers_description) {
    begin(&ways[HOST_HARDWARE]);
    dlp_buffer *buffer = NULL;
    EXPECT_INVALID(import_with(NULL, &buffer), "must be given");
    static const uint32_t formats_and_bytes[][2] = {{1, 320}, {2, 320}, {3, 240}, {0x21, 10}};
    for (int32_t i = 0; i < COUNT_OF(formats_and_bytes); i++) {
        producer.description = (hardware_description){.width = 10,
                                                      .height = 5,
                                                      .stride = 16,
                                                      .format = formats_and_bytes[i][0],
                                                      .usage = i % 2 ? 2 : 0};
        producer.lock_result = -EBUSY;
        EXPECT_OK(import_with(NULL, &buffer));
        ck_assert_int_eq(dlp_buffer_size(buffer), formats_and_bytes[i][1]);
        EXPECT_FAILURE(i % 2 ? DLP_DEVICE_ERROR : DLP_UNSUPPORTED, dlp_buffer_acquire(buffer),
                       i % 2 ? "AHardwareBuffer_lock" : "CPU_READ");
        dlp_buffer_release(buffer);
    }
    end();
}
END_TEST

#define EXPECT_PLANE(plane, at, pitch, ...)                                                                  \
    (EXPECT_SHAPE((plane).shape, DLP_SHAPE(__VA_ARGS__)),                                                    \
     EXPECT((plane).offset == (at) && (plane).strides[0] == (pitch), "offset %" PRId64 ", pitch %" PRId64,   \
            (plane).offset, (plane).strides[0]))

#define VIEW(format, ...)                                                                                    \
    dlp_frame_view(                                                                                          \
        buffer, &(dlp_frame_layout){.pixels = (format), .height = 5, .width = 7, .planes = {__VA_ARGS__}},   \
        planes, &params)

START_TEST(planes_follow_the_layout) {
    dlp_buffer *buffer = NULL;
    dlp_buffer *other = NULL;
    dlp_tensor planes[DLP_MAX_PLANES];
    dlp_preprocess_params params = {0};
    EXPECT_OK(dlp_buffer_create(reference_context(), 140, &buffer));
    EXPECT_OK(dlp_buffer_create(reference_context(), 24, &other));
    EXPECT_OK(VIEW(DLP_PIXELS_I420, {.offset = 2, .pitch = 16}));
    EXPECT_PLANE(planes[0], 2, 16, 5, 7, 1);
    EXPECT_PLANE(planes[1], 82, 8, 3, 4, 1);
    EXPECT_PLANE(planes[2], 106, 8, 3, 4, 1);
    ck_assert(params.pixels == DLP_PIXELS_I420 && params.chroma[0] == &planes[1] &&
              params.chroma[1] == &planes[2]);
    EXPECT_OK(VIEW(DLP_PIXELS_I420, {.pitch = 16}, {.pitch = 4, .buffer = other}));
    EXPECT_PLANE(planes[2], 12, 4, 3, 4, 1);
    ck_assert(planes[2].buffer == other);
    EXPECT_OK(VIEW(DLP_PIXELS_NV21, {0}, {.buffer = other}));
    EXPECT_PLANE(planes[1], 0, 8, 3, 4, 2);
    ck_assert(planes[1].buffer == other && !planes[2].buffer && !params.chroma[1]);
    EXPECT_OK(VIEW(DLP_PIXELS_BGRA, {0}));
    EXPECT_PLANE(planes[0], 0, 28, 5, 7, 4);
    ck_assert(!params.chroma[0]);
    EXPECT_INVALID(VIEW(DLP_PIXELS_BGRA, {.offset = 1}), "plane 0", "does not lie inside");
    EXPECT_INVALID(VIEW(DLP_PIXELS_NV12, {0}, {.offset = 117}), "plane 1", "buffer of 140 bytes");
    EXPECT_INVALID(VIEW(DLP_PIXELS_NV12, {.offset = -1}), "plane 0", "does not lie inside");
    EXPECT_INVALID(VIEW(DLP_PIXELS_YUYV, {.pitch = 13}), "pitch 13", "14 bytes");
    EXPECT_INVALID(VIEW(DLP_PIXELS_GREY, {.pitch = INT64_MAX}), "pitch");
    EXPECT_INVALID(VIEW(DLP_PIXELS_GREY, {0}, {.pitch = 8}), "plane 1", "no such plane");
    EXPECT_INVALID(VIEW((dlp_pixels)9, {0}), "pixels 9");
    EXPECT_INVALID(dlp_frame_view(buffer, &(dlp_frame_layout){.width = 1}, planes, NULL), "height of 0");
    EXPECT_INVALID(dlp_frame_view(NULL, &layout, planes, NULL), "buffer is NULL");
    EXPECT_FAILURE(DLP_UNSUPPORTED,
                   dlp_frame_view(buffer, &(dlp_frame_layout){.reserved[1] = 1}, planes, NULL), "reserved");
    dlp_buffer_release(other);
    dlp_buffer_release(buffer);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_plan_reads_each_new_frame_in_place, 0, COUNT_OF(ways));
    tcase_add_loop_test(tests, queued_work_outlives_the_callers_holds, 0, COUNT_OF(ways));
    tcase_add_loop_test(tests, misuse_is_refused, 0, COUNT_OF(ways));
    tcase_add_test(tests, models_and_exports_need_an_acquired_buffer);
    tcase_add_loop_test(tests, each_driver_call_and_allocation_may_fail, 0, COUNT_OF(ways));
    tcase_add_loop_test(tests, a_device_without_the_extension_says_so, 0, 3);
    tcase_add_test(tests, qualcomm_gets_its_cache_policy_and_padding);
    tcase_add_test(tests, bad_descriptors_are_named);
    tcase_add_test(tests, the_host_brackets_its_reading);
    tcase_add_test(tests, the_host_follows_a_hardware_buffers_description);
    tcase_add_test(tests, planes_follow_the_layout);
}
