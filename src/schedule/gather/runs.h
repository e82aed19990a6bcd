/* Finds the gathers that can copy whole rows. */
#ifndef DLPRIM_SCHEDULE_GATHER_RUNS_H
#define DLPRIM_SCHEDULE_GATHER_RUNS_H

#include "primitive/gather.h"
#include "schedule/common/strided.h"

/* Whether each line of a gather is a dense row, in both views, that one set of indices chooses. */
static inline bool dlpi_gathers_runs(const strided_loops *loops, int64_t width) {
    const int64_t *strides = loops->axes[0].strides;
    return strides[VIEW_INDICES] == 0 && strides[VIEW_LISTED] == width && strides[VIEW_INDEXED] == width;
}

#endif
