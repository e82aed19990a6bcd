/* From a built graph to one that can be recorded. */
#ifndef DLPRIM_MODEL_PASSES_PLAN_PASSES_H
#define DLPRIM_MODEL_PASSES_PLAN_PASSES_H

#include "model/graph/traits.h"

/* Runs the passes below in order, on a pruned graph. A debug build verifies the graph after each. */
dlp_status dlpi_graph_compile(graph *g);

/* Moves conversions to and from bytes past the nodes that can work on those. */
void dlpi_graph_keep_bytes(graph *g);

/* Applies the table of rewrites.c. */
void dlpi_graph_rewrite(graph *g);

/* Joins elementwise nodes, and moves what it can of them into the epilogue of the layer before. */
void dlpi_graph_fuse(graph *g);

/* Keeps Winograd's method from the convolutions whose results must be exact. */
void dlpi_graph_keep_exact(graph *g);

/* Gives every value its range and its gain. */
void dlpi_graph_find_ranges(graph *g);

/* Chooses between float16 and float32 for each value by those, and adds the casts and the overflow checks. */
void dlpi_graph_use_fp16(graph *g);

/* Lays each output that is state over its input, where it can. */
void dlpi_graph_place_state(graph *g);

/* Gives every value its strides and its root. Afterwards only the nodes that run are left. */
void dlpi_graph_lay_out(graph *g);

/* Marks the chains, and lengthens the lives of their inputs. The next pass calls it once it knows those. */
void dlpi_graph_find_chains(graph *g);

/* Gives every root its offset in the arena. */
void dlpi_graph_allocate(graph *g);

typedef enum graph_stage {
    STAGE_BUILT,
    STAGE_LAID_OUT,
    STAGE_ALLOCATED,
} graph_stage;

/* Checks what every pass must keep true. A failure is a fault in dlprim, and names the node. */
dlp_status dlpi_graph_verify(const graph *g, graph_stage stage);

#endif
