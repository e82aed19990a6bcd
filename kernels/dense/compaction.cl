/* Three passes over runs of `length` flags. The first counts each run's true flags, and the second sums those
 * counts in blocks of BLOCK. In the last, an item adds up what comes before its run, and lists the run there.
 */
#include "primitive/dense_types.h"

__kernel void compaction(ARGUMENTS) {
    const int item = (int)get_global_id(0);
    const int blocks = (int)(runs + BLOCK - 1) / BLOCK;
    if (item >= (pass == 1 ? blocks : runs))
        return;
    __global int *run_counts = (__global int *)(counts + counts_offset);
    __global int *block_counts = run_counts + runs;
    __global int *listed = (__global int *)(output + output_offset);
    const index_t first = item * length;
    const index_t end = first + LEAST(length, shape.flags - first);
    int count = 0;
    if (pass == 0) {
        for (index_t i = first; i < end; i++)
            count += READ(uchar, flags, flags_offset + i) != 0;
        run_counts[item] = count;
    } else if (pass == 1) {
        for (int i = item * BLOCK; i < LEAST((item + 1) * BLOCK, runs); i++)
            count += run_counts[i];
        block_counts[item] = count;
    } else {
        index_t total = 0;
        for (int i = 0; i < blocks; i++) {
            total += block_counts[i];
            count += i < item / BLOCK ? block_counts[i] : 0;
        }
        for (int i = item / BLOCK * BLOCK; i < item; i++)
            count += run_counts[i];
        for (index_t i = first; i < end && count < shape.places; i++)
            if (READ(uchar, flags, flags_offset + i))
                listed[count++] = (int)i;
        for (index_t place = total + item; place < shape.places; place += runs)
            listed[place] = -1;
    }
}
