/* A weave of SOURCES in the cpu schedule: a work-item moves one share of the pixels. */

#define PART(i)                                                                                              \
    shuffle_bytes(load_16(from##i + data[weave.sources[i].offsets + lane]),                                  \
                  load_16((__global const uchar *)(data + weave.sources[i].controls) + 16 * lane))
#define START(i) *from##i = src##i + src##i##_offset + first * weave.sources[i].bytes

__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void
weave_lines(INPUT(src0), INPUT(src1), INPUT(src2), INPUT(src3), OUTPUT(dst), __global const long *data,
            const remap_weave weave) {
    const long end = share_start(weave.pixels, get_global_id(0) + 1, weave.tasks);
    for (long next = share_start(weave.pixels, get_global_id(0), weave.tasks); next < end;
         next += weave.block_pixels) {
        const long first = LEAST(next, end - weave.block_pixels);
        __global const uchar START(0), START(1), START(2), START(3);
        __global uchar *to = dst + dst_offset + first * weave.pixel_bytes;
        for (long lane = 0; lane < weave.block_pixels * weave.pixel_bytes / 16; lane++) {
            uchar16 result = PART(0) | PART(1);
            if (SOURCES > 2)
                result |= PART(2);
            if (SOURCES > 3)
                result |= PART(3);
            store_16(to + 16 * lane, result);
        }
    }
}
