/* A pixel concat of SOURCES in the cpu schedule: a work-item moves one share of the pixels. */
#include "kernels/common/task.cl"

#include "kernels/common/cpu_vectors.cl"
#include "schedule/remap/pixel_concat_format.h"

#define PART(i)                                                                                              \
    shuffle_bytes(load_16(from##i + data[concat.sources[i].offsets + lane]),                                 \
                  load_16((__global const uchar *)(data + concat.sources[i].controls) + 16 * lane))
#define START(i) *from##i = ADDRESS_OF(src##i, src##i##_offset) + first * concat.sources[i].bytes

TASK_KERNEL(pixel_concat_lines) {
    const long end = share_start(concat.pixels, task + 1, concat.tasks);
    for (long next = share_start(concat.pixels, task, concat.tasks); next < end;
         next += concat.block_pixels) {
        const long first = LEAST(next, end - concat.block_pixels);
        __global const uchar START(0), START(1), START(2), START(3);
        __global uchar *to = dst + dst_offset + first * concat.pixel_bytes;
        for (long lane = 0; lane < concat.block_pixels * concat.pixel_bytes / 16; lane++) {
            uchar16 result = PART(0) | PART(1);
            if (SOURCES > 2)
                result |= PART(2);
            if (SOURCES > 3)
                result |= PART(3);
            store_16(to + 16 * lane, result);
        }
    }
}
