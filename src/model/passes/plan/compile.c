#include "model/passes/plan/passes.h"

#include "model/graph/layers.h"

#ifdef NDEBUG
#define VERIFIES false
#else
#define VERIFIES true
#endif

static void verify(graph *g, const char *after, graph_stage stage) {
    if (VERIFIES && dlpi_graph_is_sound(g))
        dlpi_graph_check(g, dlpi_within(after, dlpi_graph_verify(g, stage)));
}

static void run_pass(graph *g, void (*pass)(graph *g), const char *after, graph_stage stage) {
    if (dlpi_graph_is_sound(g))
        pass(g);
    g->cursor = NULL;
    g->source = NULL;
    verify(g, after, stage);
}

static bool involves_fp16(const graph *g) {
    const graph_value *value = g->values;
    while (value && value->tensor.dtype != DLP_FLOAT16)
        value = value->next;
    return g->uses_fp16 || value;
}

dlp_status dlpi_graph_compile(graph *g) {
    verify(g, "after lowering", STAGE_BUILT);
    if (g->optimise) {
        run_pass(g, dlpi_graph_keep_bytes, "after moving the conversions", STAGE_BUILT);
        run_pass(g, dlpi_graph_rewrite, "after the rewrites", STAGE_BUILT);
        run_pass(g, dlpi_graph_fuse, "after fusion", STAGE_BUILT);
        run_pass(g, dlpi_graph_keep_exact, "after the exactness pass", STAGE_BUILT);
    }
    if (involves_fp16(g)) {
        run_pass(g, dlpi_graph_find_ranges, "after the range analysis", STAGE_BUILT);
        run_pass(g, dlpi_graph_use_fp16, "after the float16 pass", STAGE_BUILT);
    }
    if (g->optimise)
        run_pass(g, dlpi_graph_place_state, "after placing the state", STAGE_BUILT);
    run_pass(g, dlpi_graph_lay_out, "after layout", STAGE_LAID_OUT);
    run_pass(g, dlpi_graph_allocate, "after the arena", STAGE_ALLOCATED);
    dlpi_graph_allow_scratch(g);
    return dlpi_graph_status(g);
}
