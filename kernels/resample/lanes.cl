/* The lane-by-lane steps that simd/resample/strips.h asks of its includer. */
#include "kernels/resample/cpu_floats.cl"
#include "schedule/resample/format.h"

static void store_lanes(__global uchar *to, long step, long count, floats value, int target) {
    const ushort8 halves = floats_to_halves(value);
    const uchar8 bytes = floats_to_bytes(value);
    for (long i = 0; i < count; i++, to += step) {
        if (target == SAMPLE_FLOAT32)
            *(__global float *)to = ((const float *)&value)[i];
        else if (target == SAMPLE_FLOAT16)
            *(__global ushort *)to = ((const ushort *)&halves)[i];
        else
            *to = ((const uchar *)&bytes)[i];
    }
}

/* ints_pick that reads only the bytes that it keeps. */
static ints pick_wanted(__global const uchar *base, __global const long *offsets,
                        __global const uchar *control) {
    ints words;
    for (int i = 0; i < 4 * FLOAT_LANES; i++)
        ((uchar *)&words)[i] = control[i] & 0x80 ? 0 : base[offsets[i / 16] + control[i]];
    return words;
}
