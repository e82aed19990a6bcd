/* Pieces along one axis. Each starts at a multiple of the period, and is shorter than the axis by one too, so
 * every stride in the graph falls on the same elements as in a whole run. */
#include "model/exec/tiling/cuts.h"

#include "base/integer.h"

/* What a piece needs beyond its own part: the overlap, and the axis' odd end, which every piece repeats. */
static int64_t overhead(const axis_cut *cut) {
    const int64_t period = cut->halo.period;
    const int64_t odd = cut->length % period;
    return cut->before + odd + round_up(max_i64(cut->after - odd, 0), period);
}

int64_t dlpi_shortest_piece(const axis_cut *cut) {
    const int64_t own = round_up(ceil_div(cut->length, DLP_MAX_PIECES), cut->halo.period);
    return cut->halo.obstacle || cut->ruled_out ? cut->length : min_i64(overhead(cut) + own, cut->length);
}

bool dlpi_cut_axis(axis_cut *cut, int64_t longest) {
    if (longest < dlpi_shortest_piece(cut))
        return false;
    cut->count = 1;
    cut->piece_length = cut->length;
    if (longest >= cut->length)
        return true;
    const int64_t period = cut->halo.period;
    const int64_t shared = cut->length - overhead(cut);
    cut->count = ceil_div(shared, (longest - overhead(cut)) / period * period);
    cut->piece_length = overhead(cut) + round_up(ceil_div(shared, cut->count), period);
    return true;
}

void dlpi_place_pieces(graph *g, axis_cut *cut) {
    const size_t count = (size_t)cut->count;
    int64_t *lists = dlpi_graph_keep(g, NULL, 3 * count * sizeof *lists);
    cut->ranges = dlpi_graph_keep(g, NULL, count * sizeof *cut->ranges);
    if (!lists || !cut->ranges || cut->length == 0)
        return;
    /* The last piece moves back to end in place. */
    int64_t *own = lists;
    int64_t *top = lists + count;
    int64_t *bottom = lists + 2 * count;
    const int64_t step = cut->piece_length - overhead(cut);
    for (int64_t i = 0, border = 0; i < cut->count; border += own[i++]) {
        const int64_t begin = i == 0 ? 0 : min_i64(i * step, cut->length - cut->piece_length);
        own[i] = (i + 1 == cut->count ? cut->length : (i + 1) * step + cut->before) - border;
        top[i] = border - begin;
        bottom[i] = begin + cut->piece_length - (border + own[i]);
    }
    const dlp_split_params split = {
        .count = (int32_t)count, .ratio = own, .extend_top = top, .extend_bottom = bottom};
    dlpi_graph_check(g, dlp_split_ranges(DLP_SHAPE(cut->length), &split, cut->ranges));
}
