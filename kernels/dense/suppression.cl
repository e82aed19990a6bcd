/* A work-group takes one class of one batch, and fills its places from `first` up to `end`. For each place,
 * its items drop the boxes that the last kept one overlaps, and find the best of the rest. `left` has the
 * scores, with NaN for a box that is gone. */
#pragma OPENCL FP_CONTRACT OFF
#include "primitive/dense_types.h"
#include "simd/dense/boxes.h"

#define IS_BETTER(score, index, best, at)                                                                    \
    ((index) >= 0 && ((at) < 0 || (score) > (best) || ((score) == (best) && (index) < (at))))

__kernel void suppression(ARGUMENTS) {
    __local float best_scores[GROUP_SIZE];
    __local int best_indices[GROUP_SIZE];
    const index_t list = GROUP_NUMBER;
    const int item = get_local_id(0);
    const int items = LEAST((int)get_local_size(0), GROUP_SIZE);
    __global const float *corners =
        (__global const float *)ADDRESS_OF(boxes, boxes_offset) + list / shape.classes * shape.boxes * 4;
    __global float *own = (__global float *)(left + left_offset) + list * shape.boxes;
    __global int *kept = (__global int *)(output + output_offset) + list * shape.most_kept;
    for (index_t i = item; first == 0 && item < items && i < shape.boxes; i += items) {
        const float score = READ(float, scores, scores_offset + 4 * (list * shape.boxes + i));
        own[i] = !shape.has_score_threshold || score > thresholds.y ? score : NAN;
    }
    int last = first > 0 ? kept[first - 1] : -1;
    index_t place = first;
    for (; place < end && (place == 0 || last >= 0); place++) {
        const box_edges winner = edges_of(corners + 4 * (index_t)max(last, 0));
        float best = 0;
        int at = -1;
        for (index_t i = item; item < items && i < shape.boxes; i += items) {
            const float score = own[i];
            if (score != score)
                continue;
            if (last >= 0 && (i == last || boxes_overlap(winner, edges_of(corners + 4 * i), thresholds.x))) {
                own[i] = NAN;
            } else if (at < 0 || score > best) {
                best = score;
                at = (int)i;
            }
        }
        for (int count = items; count > 1; count = (count + 1) / 2) {
            const int middle = (count + 1) / 2;
            if (item >= middle && item < count) {
                best_scores[item] = best;
                best_indices[item] = at;
            }
            barrier(CLK_LOCAL_MEM_FENCE);
            if (item + middle < count &&
                IS_BETTER(best_scores[item + middle], best_indices[item + middle], best, at)) {
                best = best_scores[item + middle];
                at = best_indices[item + middle];
            }
        }
        if (item == 0)
            kept[place] = best_indices[0] = at;
        barrier(CLK_LOCAL_MEM_FENCE);
        last = best_indices[0];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (place += item; place < end; place += get_local_size(0))
        kept[place] = -1;
}
