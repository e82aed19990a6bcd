/* Operators that cut one tensor into several, in one launch. */
#ifndef DLPRIM_OPS_PIECES_H
#define DLPRIM_OPS_PIECES_H

#include "ops/movement.h"

/* Piece i is [ranges[2 * i], ranges[2 * i + 1]) along `axis`. */
typedef struct piece_list {
    int32_t axis, count;
    int64_t *ranges; /* owned */
    bool to_nchw;
} piece_list;

/* Validates the parameters against a checked shape, and fills a zeroed list that the caller frees. */
typedef dlp_status piece_rule(const dlp_shape *input, const void *params, piece_list *pieces);

/* For a rule's use: checks the count, and allocates the ranges. */
dlp_status dlpi_pieces_start(int32_t count, piece_list *pieces);

dlp_status dlpi_pieces_shape(piece_rule *rule, const dlp_shape *input, const void *params,
                             dlp_shape *outputs);
dlp_status dlpi_pieces_view(piece_rule *rule, const dlp_tensor *input, const void *params, dlp_tensor *views);
dlp_status dlpi_pieces(piece_rule *rule, dlp_context *context, const dlp_tensor *input, const void *params,
                       dlp_tensor *outputs);

#endif
