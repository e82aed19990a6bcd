/* The passes over a tile that reduce_steps_shared.h asks for, on a GPU. A tile is one row, or with
 * MODE_ACROSS four, and a team of work-items takes turns along it. Barriers are reached by the whole group
 * alike. */

#define STEP_ELEMENTS (MODE & MODE_ACROSS ? 1 : FLOAT_LANES)
#define BLOCK_STEPS 4

typedef struct reduce_team {
    int member, size;
    bool writes; /* false in the teams that round a group up */
    int spacing; /* between its members' local ids */
    __local m_floats *firsts, *seconds;
} reduce_team;

/* Shows `fold` to the team, and returns what the member `distance` further on showed. */
INLINE fold_pair team_exchange(const reduce_team *team, fold_pair fold, int distance) {
    const int own = get_local_id(0);
    team->firsts[own] = fold.first;
    if (FAMILY == FAMILY_NORMALIZE)
        team->seconds[own] = fold.second;
    barrier(CLK_LOCAL_MEM_FENCE);
    fold.first = team->firsts[own + distance * team->spacing];
    if (FAMILY == FAMILY_NORMALIZE)
        fold.second = team->seconds[own + distance * team->spacing];
    barrier(CLK_LOCAL_MEM_FENCE);
    return fold;
}

/* Every member gets the fold of them all. */
INLINE fold_pair team_joined(reduce_term term, const reduce_team *team, fold_pair fold) {
    for (int bit = 1; bit < team->size; bit *= 2)
        fold = folds_joined(term, fold, team_exchange(team, fold, (team->member ^ bit) - team->member));
    return fold;
}

INLINE vector_run run_at(const reduce_work *work, const reduce_stretch *stretch, index_t at) {
    return run_moved(run_from(&work->grid, MODE, stretch->start), &work->grid.line, at);
}

INLINE int lanes_at(const reduce_tile *tile, const reduce_stretch *stretch, index_t at) {
    return MODE & MODE_ACROSS ? (int)tile->rows : LANES_OF(stretch->count - at);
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
            for (int i = 0; i < BLOCK_STEPS && at < stretch.count; i++, at += turn) {
                const vector_run run = run_at(work, &stretch, at);
                block = fold_vector(term, mode, &run, 0, lanes_at(tile, &stretch, at), state->pivots[0],
                                    start + at - tile->begin, block);
            }
            total = block_joined(term, total, &error, block);
        }
        start += stretch.count;
    }
    state->totals[0] = mode & MODE_ACROSS ? total : lanes_joined(term, total);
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
    for (index_t turn = 0; turn < work->grid.piece_length; turn += team->size * STEP_ELEMENTS) {
        const index_t at = turn + team->member * STEP_ELEMENTS;
        const vector_run run = run_at(work, &stretch, at);
        const int count = lanes_at(tile, &stretch, at);
        m_floats own = at < stretch.count ? run_load(&run, mode, OPERAND_SRC, 0, count) : 0.0F;
        if (!(mode & MODE_ACROSS))
            own = lanes_running_sums(own);
        /* At each level, a member learns the sum of a block twice as wide, and of its part before itself. */
        fold_pair block = {mode & MODE_ACROSS ? own : own.wwww, own};
        m_floats earlier = 0.0F;
        for (int bit = 1; bit < team->size; bit *= 2) {
            const m_floats other = team_exchange(team, block, (team->member ^ bit) - team->member).first;
            earlier += team->member & bit ? other : 0.0F;
            block.first += other;
        }
        if (work->grid.exclusive)
            own = mode & MODE_ACROSS ? 0.0F : lanes_shift(own, 1);
        if (at < stretch.count)
            run_store(&run, mode, 0, count, before + (earlier + own));
        before = add_carefully(before, &error, block.first);
    }
}
