/* Decides where a job is cut. All pieces have one shape, so that they share a plan. */
#ifndef DLPRIM_MODEL_EXEC_TILING_CUTS_H
#define DLPRIM_MODEL_EXEC_TILING_CUTS_H

#include "model/exec/execute.h"
#include "model/passes/plan/halo.h"

#include <dlprim/tiling.h>

/* A device holds the tensors of two pieces: it computes one while the other is transferred. */
#define PIECES_IN_FLIGHT 2

/* Along one axis of the first input. */
typedef struct axis_cut {
    bool *inputs; /* which are cut */
    graph_halo halo;
    bool ruled_out; /* the model depends on this size, so a shorter piece would differ */
    int64_t length;
    int64_t before, after; /* the overlap that a piece needs */
    int64_t count, piece_length;
    dlp_split_range *ranges;
} axis_cut;

typedef struct job_cuts {
    segment_graph whole; /* built but never compiled; it owns the memory of all that follows */
    int32_t rank;
    axis_cut axes[DLP_MAX_RANK];
    dlp_tensor *piece_inputs; /* their shapes and strides, with no buffer */
    int64_t pieces;
} job_cuts;

/* Fills zeroed cuts. Free cuts->whole.g even after a failure. */
dlp_status dlpi_choose_cuts(dlp_model *const *models, int32_t count, const dlp_tensor *inputs,
                            int64_t max_bytes, job_cuts *cuts);

/* The fewest overlapping pieces of at most `longest` that cover an axis. Sets its count and piece_length, and
 * returns false if a piece that short would have nothing of its own. */
bool dlpi_cut_axis(axis_cut *cut, int64_t longest);

/* The shortest that dlpi_cut_axis takes. */
int64_t dlpi_shortest_piece(const axis_cut *cut);

/* Fills the axis' ranges, which the split operator then cuts by. */
void dlpi_place_pieces(graph *g, axis_cut *cut);

/* Builds a graph for pieces of the current lengths, and checks that it does what the whole one does. Gives
 * the bytes that a device then needs, besides its weights, and those of the largest buffer. */
dlp_status dlpi_measure_piece(const dlp_model *model, const dlp_tensor *inputs, job_cuts *cuts,
                              int64_t *bytes, int64_t *largest);

#endif
