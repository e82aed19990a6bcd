/* The gather and scatter primitives: moves between a listed view and places that indices choose. */
#ifndef DLPRIM_PRIMITIVE_GATHER_H
#define DLPRIM_PRIMITIVE_GATHER_H

#include "primitive/strided.h"

typedef enum indexing_operator {
    INDEXING_GATHER,
    INDEXING_GATHER_ELEMENTS,
    INDEXING_GATHER_ND,
    INDEXING_SCATTER_ND,
    INDEXING_OPERATORS,
} indexing_operator;

enum {
    VIEW_LISTED,  /* a gather's output, or a scatter's updates */
    VIEW_INDEXED, /* a gather's input, or a scatter's output */
    VIEW_INDICES,
    INDEXING_VIEWS,
};

/* For each place in `shape`, which is never empty, the indices' view points to the first of `depth` indices.
 * Index k chooses along axis first_axis + k of the indexed tensor, and adds its steps to that view. */
typedef struct indexing_job {
    indexing_operator caller;
    dlp_shape shape;
    strided_view views[INDEXING_VIEWS];
    int32_t first_axis, depth;
    int64_t index_stride;
    int64_t limits[DLP_MAX_RANK], steps[DLP_MAX_RANK];
    /* For a scatter: the leading axes, which go from one set of indices to the next, and how an update joins
     * what is there. That is DLP_OP_INPUT to replace it, or ADD, MUL, MIN or MAX. */
    int32_t list_rank;
    dlp_op reduction;
    int32_t node; /* numbers a model's node for a fault that is reported late, or is 0 */
} indexing_job;

/* An index out of range. The kernels write this too. */
typedef struct index_fault {
    int32_t found;
    int32_t caller; /* the job's, to which a kernel adds its node times INDEXING_OPERATORS */
    int64_t axis, limit, index;
} index_fault;

const char *dlpi_indexing_name(indexing_operator caller);

/* The error for a fault, or DLP_OK if none was found. */
dlp_status dlpi_report_fault(const index_fault *fault);

#endif
