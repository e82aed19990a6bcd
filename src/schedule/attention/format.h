/* An attention as the loops and kernels read it. This file is both C and OpenCL C. */
#ifndef DLPRIM_SCHEDULE_ATTENTION_FORMAT_H
#define DLPRIM_SCHEDULE_ATTENTION_FORMAT_H

#include "primitive/attention_types.h"

enum {
    /* A processor's unit of work is this many queries of one batch, which meet this many keys at a time. */
    UNIT_QUERIES = 64,
    BLOCK_KEYS = 96,
    MOST_TEAMS = 8 /* in a work-group of a GPU */
};

typedef struct attention_grid {
    attention_numbers numbers;
    attention_shape shape;
    index_t units, tasks; /* on a processor */
    index_t splits;       /* on a GPU: the teams that share out a query's keys */
    index_t zero; /* which a compiler cannot know, so it keeps nothing in registers for what is worked out
                     from it */
} attention_grid;

#endif
