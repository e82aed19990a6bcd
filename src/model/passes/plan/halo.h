/* Follows a cut across one axis of the inputs through a graph, to find its halo: the elements beside it that
 * come out wrong. */
#ifndef DLPRIM_MODEL_PASSES_PLAN_HALO_H
#define DLPRIM_MODEL_PASSES_PLAN_HALO_H

#include "model/graph/windows.h"

/* What a cut does to a value. A piece that starts at input index a starts here at a * up / down. */
typedef struct value_halo {
    bool is_cut;
    int32_t axis;
    int64_t up, down;
    int64_t before, after; /* how many elements next to a cut differ from those of a whole run */
} value_halo;

typedef struct graph_halo {
    value_halo *values; /* by their numbers; it lasts as long as the graph */
    int64_t period;     /* cuts lie at multiples of this, so that every value is cut between two elements */
    const graph_node *obstacle; /* the node that prevents the cut, or NULL */
} graph_halo;

/* The graph is built and pruned, but not compiled. The inputs at the ports marked in `cut` are cut along
 * `axis`. */
graph_halo dlpi_graph_halo(graph *g, const bool *cut, int32_t axis);

/* A cut, and how much shorter it leaves the inputs of a piece. */
typedef struct graph_cut {
    const graph_halo *halo;
    int64_t shortening;
} graph_cut;

/* The first node that does something else in `piece`, a graph for inputs with these cuts; or NULL. Shape
 * arithmetic can make a model depend on its input's size. */
const graph_node *dlpi_graph_departure(graph *whole, graph *piece, const graph_cut *cuts, int32_t count);

#endif
