/* From a built graph to a plan, in this order. */
#ifndef DLPRIM_GRAPH_PASSES_H
#define DLPRIM_GRAPH_PASSES_H

#include "graph/graph.h"

/* Removes what no output needs, and counts each value's uses. */
void dlpi_graph_prune(graph *g);

/* Finds layer norms that are spelt out, and gives products the padding and the scaling of their inputs. */
void dlpi_graph_shorten_idioms(graph *g);

/* Joins elementwise nodes, and moves what it can of them into the product before. */
void dlpi_graph_fuse(graph *g);

/* Changes float32 values to float16, and casts between the nodes that can take that and those that cannot. */
void dlpi_graph_narrow_floats(graph *g);

/* Gives every value its strides and its root. Afterwards only the nodes that run are left. */
void dlpi_graph_place(graph *g);

/* Gives every root its offset in the arena. */
void dlpi_graph_allocate(graph *g);

/* All but the first, on a pruned graph. */
dlp_status dlpi_graph_compile(graph *g);

/* What a compiled graph runs on. Inputs and outputs have the shapes and strides that it was built for. */
typedef struct graph_binding {
    const graph *g;
    dlp_buffer *arena;
    const dlp_tensor *inputs, *outputs;
} graph_binding;

/* The nodes from `first` up to `end`, which may be NULL. */
typedef struct graph_work {
    const graph_binding *binding;
    const graph_node *first, *end;
} graph_work;

/* Calls those of a graph_work. */
dlp_work_callback dlpi_graph_work;

dlp_status dlpi_graph_record(const graph_binding *binding, const graph_node *first, const graph_node *end,
                             dlp_plan **plan);

#endif
