/* 100,000 calls with changing shapes and no wait between them, in flat memory. CTest does not run it. */
#include "support/random.h"
#include "support/suite.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    WARM_UP_CALLS = 20000,
    CALLS = 100000,
    MOST_SIDE = 100,
    /* Less than the smallest block left behind by each call. */
    ALLOWED_HEAP_GROWTH_KIB = 1024,
    /* The released buffers that a queue may still hold. */
    ALLOWED_BACKLOG_KIB = 256 << 10,
};

static int64_t resident_kib(void) {
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    EXPECT(file && fgets(line, sizeof line, file), "/proc/self/statm cannot be read");
    fclose(file);
    return strtoll(line + strcspn(line, " "), NULL, 10) * (sysconf(_SC_PAGESIZE) / 1024);
}

static void call_one(dlp_context *context, random_source *random) {
    const int64_t height = random_between(random, 30, MOST_SIDE);
    const int64_t width = random_between(random, 30, MOST_SIDE);
    const int64_t margin = random_between(random, 1, 9);
    const dlp_slice_params mirror = {
        .begin = DLP_INTS(0, margin, -1), .end = DLP_INTS(1, height, 0), .stride = DLP_INTS(1, 1, -1)};
    const dlp_crop_params crop = {.offsets = DLP_INTS(0, margin, margin, 0)};
    const dlp_split_params split = {.axis = 2, .count = 2, .ratio = (int64_t[]){9, 5 + margin}};
    const dlp_resize_params resize = {.height = height + margin, .width = width + 10 + margin};
    const test_job jobs[] = {{&slice_operator, &mirror, 1, 1},
                             {&crop_operator, &crop, 1, 1},
                             {&split_operator, &split, 1, 2},
                             {&resize_operator, &resize, 1, 1}};
    const test_job job = RANDOM_PICK(random, jobs);
    dlp_tensor input = {0};
    dlp_tensor outputs[2] = {{0}};
    EXPECT_OK(dlp_tensor_create(context, DLP_UINT8, DLP_SHAPE(1, height, width, 3), NULL, &input));
    EXPECT_OK(job.op->run(context, &input, job.params, outputs));
    dlp_tensor_release(&input);
    for (int32_t i = 0; i < job.output_count; i++)
        dlp_tensor_release(&outputs[i]);
}

typedef struct memory_use {
    int64_t peak_resident_kib, idle_heap_kib;
} memory_use;

/* How far the device lags is a matter of chance, so leaks are looked for once it has caught up. */
static memory_use use_over(int32_t calls, dlp_context *context, random_source *random) {
    int64_t peak = 0;
    for (int32_t i = 0; i < calls; i++) {
        call_one(context, random);
        const int64_t now = i % 64 ? 0 : resident_kib();
        peak = now > peak ? now : peak;
    }
    EXPECT_OK(dlp_finish(context));
    const struct mallinfo2 heap = mallinfo2();
    return (memory_use){peak, (int64_t)((heap.uordblks + heap.hblkhd) / 1024)};
}

START_TEST(memory_stays_flat) {
    dlp_context *context = new_context(_i);
    random_source random = {1};
    const memory_use early = use_over(WARM_UP_CALLS, context, &random);
    const memory_use late = use_over(CALLS, context, &random);
    const dlp_stats stats = dlp_context_stats(context);
    dlp_context_release(context);
    printf("%s: heap %" PRId64 " to %" PRId64 " KiB, resident peak %" PRId64 " to %" PRId64 " KiB\n",
           target_at(_i)->name, early.idle_heap_kib, late.idle_heap_kib, early.peak_resident_kib,
           late.peak_resident_kib);
    ck_assert_int_le(late.idle_heap_kib, early.idle_heap_kib + ALLOWED_HEAP_GROWTH_KIB);
    ck_assert_int_le(late.peak_resident_kib, early.peak_resident_kib + ALLOWED_BACKLOG_KIB);
    ck_assert_int_eq(stats.device_bytes, 0);
}
END_TEST

void add_tests(TCase *tests) {
    add_backend_test(tests, memory_stays_flat, DLP_BACKEND_CPU);
    add_backend_test(tests, memory_stays_flat, DLP_BACKEND_OPENCL);
}
