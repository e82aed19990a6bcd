/* The passes over a tile that simd/reduce/steps.h asks for, on a GPU. A tile is one row, or with
 * MODE_ACROSS four, and a team of work-items takes turns along it. Barriers are reached by the whole group
 * alike. */
#include "kernels/reduce/work.cl"

#include "kernels/common/lanes.cl"
#include "simd/reduce/terms.h"

#define ACROSS MODE /* a GPU has no other mode */
#define STEP_ELEMENTS (ACROSS ? 1 : FLOAT_LANES)
#define BLOCK_STEPS 8

/* Along a row all lanes agree, so one is enough to show the team. */
#if ACROSS
typedef m_floats shown;
#define SHOW(value) (value)
#else
typedef float shown;
#define SHOW(value) (value).x
#endif

/* A team meets in two rounds, each on its own board, so that a round needs only one barrier. */
typedef struct team_board {
    shown firsts[REDUCE_MAX_TEAM], seconds[FAMILY == FAMILY_NORMALIZE ? REDUCE_MAX_TEAM : 1];
} team_board;

typedef struct reduce_team {
    int member, size;
    bool writes; /* false in the teams that round a group up */
    int spacing; /* between its members' local ids */
    __local team_board *boards;
} reduce_team;

/* Joins the folds of `count` members that are 2^`shift` apart, in the same order for each of them. Those
 * before this member's are also added to `earlier`. */
INLINE fold_pair team_round(reduce_term term, const reduce_team *team, __local team_board *board, int shift,
                            int count, fold_pair fold, m_floats *earlier) {
    const int own = get_local_id(0);
    const int place = team->member >> shift & (count - 1);
    board->firsts[own] = SHOW(fold.first);
    if (term == TERM_MOMENTS)
        board->seconds[own] = SHOW(fold.second);
    barrier(CLK_LOCAL_MEM_FENCE);
    fold = empty_fold(term);
    ROLLED
    for (int i = 0; i < count; i++) {
        const int other = own + (i - place) * (team->spacing << shift);
        const fold_pair seen = {(m_floats)(board->firsts[other]),
                                (m_floats)(term == TERM_MOMENTS ? board->seconds[other] : (shown)(0.0F))};
        *earlier += i < place ? seen.first : 0.0F;
        fold = folds_joined(term, fold, seen);
    }
    return fold;
}

INLINE fold_pair team_scanned(reduce_term term, const reduce_team *team, fold_pair fold, m_floats *earlier) {
    const int shift = (31 - clz(team->size)) / 2;
    fold = team_round(term, team, &team->boards[0], 0, 1 << shift, fold, earlier);
    return team_round(term, team, &team->boards[1], shift, team->size >> shift, fold, earlier);
}

/* Every member gets the fold of them all. */
INLINE fold_pair team_joined(reduce_term term, const reduce_team *team, fold_pair fold) {
#ifdef SUB_GROUPS
    fold.first = term == TERM_PEAK ? sub_group_reduce_max(fold.first.x) : sub_group_reduce_add(fold.first.x);
    fold.second = term == TERM_MOMENTS ? sub_group_reduce_add(fold.second.x) : 0.0F;
    return fold;
#else
    m_floats earlier = 0.0F;
    return team_scanned(term, team, fold, &earlier);
#endif
}

/* Every lane gets the fold of all four. */
INLINE fold_pair lanes_joined(reduce_term term, fold_pair fold) {
    const fold_pair halves = {fold.first.zwxy, fold.second.zwxy};
    fold = folds_joined(term, fold, halves);
    const fold_pair neighbours = {fold.first.yxwz, fold.second.yxwz};
    return folds_joined(term, fold, neighbours);
}

INLINE vector_run run_at(const reduce_work *work, const reduce_stretch *stretch, index_t at) {
    return run_from(work, MODE, place_moved(stretch->start, &work->grid.line, at));
}

INLINE int lanes_at(const reduce_tile *tile, const reduce_stretch *stretch, index_t at) {
    return WHOLE_QUADS ? FLOAT_LANES : ACROSS ? (int)tile->rows : LANES_OF(stretch->count - at);
}

INLINE void fold_tile(reduce_term term, int mode, const reduce_work *work, const reduce_team *team,
                      const reduce_tile *tile, tile_state *state) {
    const int turn = team->size * STEP_ELEMENTS;
    fold_pair total = empty_fold(term);
    fold_pair error = empty_fold(TERM_SUM);
    for (index_t start = tile->begin; start < tile->end;) {
        const reduce_stretch stretch = stretch_at(work, tile, start);
        for (index_t at = team->member * STEP_ELEMENTS; at < stretch.count;) {
            fold_pair block = empty_fold(term);
            ROLLED
            for (const index_t end = at + LEAST(BLOCK_STEPS * turn, stretch.count - at); at < end;
                 at += turn) {
                const vector_run run = run_at(work, &stretch, at);
                block = fold_vector(term, mode, &run, 0, lanes_at(tile, &stretch, at), state->pivots[0],
                                    start + at - tile->begin, block);
            }
            total = block_joined(term, total, &error, block);
        }
        start += stretch.count;
    }
    state->totals[0] = ACROSS ? total : lanes_joined(term, total);
}

INLINE void write_tile(write_kind kind, int mode, const reduce_work *work, const reduce_team *team,
                       const reduce_tile *tile, const row_terms *terms) {
    for (index_t start = tile->begin; start < tile->end;) {
        const reduce_stretch stretch = stretch_at(work, tile, start);
        for (index_t at = team->member * STEP_ELEMENTS; at < stretch.count;
             at += team->size * STEP_ELEMENTS) {
            const vector_run run = run_at(work, &stretch, at);
            write_vector(kind, mode, &run, 0, lanes_at(tile, &stretch, at), terms[0]);
        }
        start += stretch.count;
    }
}

INLINE void scan_tile(int mode, const reduce_work *work, const reduce_team *team, const reduce_tile *tile,
                      tile_state *state) {
    const reduce_stretch stretch = stretch_at(work, tile, tile->begin);
    m_floats before = state->totals[0].first;
    m_floats error = 0.0F;
    index_t turn = 0;
    do {
        const index_t at = turn + team->member * STEP_ELEMENTS;
        const vector_run run = run_at(work, &stretch, at);
        const int count = lanes_at(tile, &stretch, at);
        m_floats own = at < stretch.count ? run_load(&run, mode, OPERAND_SRC, 0, count) : 0.0F;
        if (!ACROSS)
            own = lanes_running_sums(own);
        fold_pair all = {ACROSS ? own : own.wwww, own};
        m_floats earlier = 0.0F;
        all = team_scanned(TERM_SUM, team, all, &earlier);
        if (work->grid.exclusive)
            own = ACROSS ? 0.0F : lanes_shift(own, 1);
        if (at < stretch.count)
            run_store(&run, mode, 0, count, before + (earlier + own));
        before = add_carefully(before, &error, all.first);
        turn += team->size * STEP_ELEMENTS;
    } while (turn < work->grid.piece_length);
}
