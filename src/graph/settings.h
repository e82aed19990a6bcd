/* Compares the parameters that a model can compute from its input's size. */
#ifndef DLPRIM_GRAPH_SETTINGS_H
#define DLPRIM_GRAPH_SETTINGS_H

#include "graph/graph.h"

/* For two nodes of one operation. Parameters that only set the result's shape are not compared. */
bool dlpi_same_settings(const graph_node *a, const graph_node *b);

#endif
