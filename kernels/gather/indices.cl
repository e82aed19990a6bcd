/* Reading DEPTH indices of INDEX_TYPE, and reporting the first bad one. See src/primitive/gather.h. */
#include "kernels/common/strided.cl"

enum {
    VIEW_LISTED,
    VIEW_INDEXED,
    VIEW_INDICES,
};

typedef struct {
    int found, caller;
    long axis, limit, index;
} index_fault;

/* A limit comes in halves, because a broadcast axis can be longer than an index_t. */
typedef struct {
    index_t caller, first_axis, stride;
    struct {
        index_t limit_low, limit_high, step;
    } axes[DEPTH];
} index_rules;

/* The bytes that the indices at `at` add to the indexed view, or FILL. */
INLINE index_t chosen_offset(tensor_t indices, index_t at, const index_rules rules, __global uchar *faults) {
    index_t offset = 0;
#pragma unroll
    for (int k = 0; k < DEPTH; k++) {
        const long limit = (long)rules.axes[k].limit_high << 32 | (uint)rules.axes[k].limit_low;
        const long index = READ(INDEX_TYPE, indices, at + k * rules.stride);
        const ulong place = index + (index < 0 ? limit : 0);
        if (place >= (ulong)limit) {
            __global index_fault *fault = (__global index_fault *)faults;
            if (atomic_xchg(&fault->found, 1) == 0) {
                fault->caller = rules.caller;
                fault->axis = rules.first_axis + k;
                fault->limit = limit;
                fault->index = index;
            }
            return FILL;
        }
        offset += (index_t)place * rules.axes[k].step;
    }
    return offset;
}

typedef struct {
    index_rules rules;
    strided_grid grid;
} indexing_params;
