/* The parts that every pass leans on: the verifier, the pattern matcher and the arena's map. */
#include "model/passes/plan/passes.h"
#include "model/graph/maps.h"
#include "model/graph/views.h"
#include "model/passes/plan/occupancy.h"
#include "model/passes/plan/pattern.h"
#include "support/suite.h"

typedef struct sample {
    graph g;
    graph_value *x, *y;
} sample;

static void start(sample *s) {
    const dlp_tensor like = {.dtype = DLP_FLOAT32, .shape = DLP_SHAPE(64), .strides = {1}};
    dlpi_graph_start(&(model_devices){reference_context(), reference_context()}, &s->g);
    s->x = dlpi_graph_input(&s->g, &like, 0);
    s->y = dlpi_graph_input(&s->g, &like, 1);
}

#define EXPECT_FAULT(stage, words) EXPECT_FAILURE(DLP_DEVICE_ERROR, dlpi_graph_verify(&s.g, stage), words)

START_TEST(the_verifier_finds_each_planted_fault) {
    sample s;
    start(&s);
    graph_value *a = dlpi_graph_unary(&s.g, DLP_OP_NEG, s.x);
    graph_value *b = dlpi_graph_unary(&s.g, DLP_OP_EXP, a);
    dlpi_graph_output(&s.g, dlpi_graph_binary(&s.g, DLP_OP_ADD, a, b), &(dlp_tensor){0}, 0);
    EXPECT_OK(dlpi_graph_verify(&s.g, STAGE_BUILT));

    a->uses++;
    EXPECT_FAULT(STAGE_BUILT, "counts 3 uses, but has 2");
    a->uses--;
    dlpi_node_set_input(a->producer, 0, b);
    EXPECT_FAULT(STAGE_BUILT, "before it is made");
    dlpi_node_set_input(a->producer, 0, s.x);
    b->tensor.dtype = DLP_FLOAT16;
    EXPECT_FAULT(STAGE_BUILT, "another type or shape");
    b->tensor.dtype = DLP_FLOAT32;

    EXPECT_OK(dlpi_graph_compile(&s.g));
    EXPECT_OK(dlpi_graph_verify(&s.g, STAGE_ALLOCATED));
    b->tensor.offset += 4;
    EXPECT_FAULT(STAGE_LAID_OUT, "outside its root");
    b->tensor.offset -= 4;
    b->arena_offset = a->arena_offset;
    EXPECT_FAULT(STAGE_ALLOCATED, "another overwrites");
    b->arena_offset = s.g.arena_bytes;
    EXPECT_FAULT(STAGE_ALLOCATED, "outside the arena");
    dlpi_graph_free(&s.g);
}

static int32_t matches;

static graph_value *count_match(graph *g, const match *found) {
    matches++;
    return dlpi_graph_unary(g, DLP_OP_ABS, found->values[X]);
}

static int32_t matches_of(sample *s, graph_value *result, const pattern *formula) {
    matches = 0;
    dlpi_graph_output(&s->g, result, &(dlp_tensor){0}, 0);
    dlpi_apply_rewrites(&s->g, &(rewrite){formula, count_match, 0}, 1);
    EXPECT_OK(dlpi_graph_verify(&s->g, STAGE_BUILT));
    dlpi_graph_free(&s->g);
    start(s);
    return matches;
}

#define BUILD(op, a, b) dlpi_graph_binary(&s.g, DLP_OP_##op, a, b)
#define SCALAR(number) dlpi_graph_scalar(&s.g, DLP_FLOAT32, number)

START_TEST(a_pattern_matches_its_formula_and_no_other) {
    sample s;
    start(&s);
    ck_assert_int_eq(matches_of(&s, BUILD(ADD, s.x, s.x), OP(ADD, ANY(X), ANY(X))), 1);
    ck_assert_int_eq(matches_of(&s, BUILD(ADD, s.x, s.y), OP(ADD, ANY(X), ANY(X))), 0);
    ck_assert_int_eq(matches_of(&s, BUILD(ADD, SCALAR(3), s.x), OP(ADD, ANY(X), EQUAL(3))), 1);
    ck_assert_int_eq(matches_of(&s, BUILD(SUB, SCALAR(3), s.x), OP(SUB, ANY(X), EQUAL(3))), 0);
    ck_assert_int_eq(matches_of(&s, BUILD(ADD, s.x, SCALAR(3.001)), OP(ADD, ANY(X), EQUAL(3))), 0);
    ck_assert_int_eq(
        matches_of(&s, BUILD(MUL, s.y, BUILD(DIV, s.x, SCALAR(4))), PRODUCT(0.25, ANY(X), ANY(Y))), 1);
    ck_assert_int_eq(
        matches_of(&s, BUILD(MUL, s.y, BUILD(DIV, SCALAR(4), s.x)), PRODUCT(0.25, ANY(X), ANY(Y))), 0);
    dlpi_graph_free(&s.g);
}

typedef struct block {
    int32_t begin, end;
    int64_t offset, bytes;
} block;

static bool collide(const block *a, const block *b) {
    return a->begin < b->end && b->begin < a->end && a->offset < b->offset + b->bytes &&
           b->offset < a->offset + a->bytes;
}

/* Up to a hundred blocks are alive at once, so the map also has to give up gaps. */
START_TEST(blocks_that_live_at_once_never_share_a_byte) {
    enum {
        STEPS = 300
    };
    static block blocks[1000];
    region memory = {0};
    uint32_t state = (uint32_t)_i;
    occupancy *taken = dlpi_occupancy_create(&memory, STEPS);
    for (int32_t i = 0; i < COUNT_OF(blocks); i++) {
        state = state * 1664525 + 1013904223;
        block *made = &blocks[i];
        made->begin = (int32_t)((state >> 8) % (STEPS - 60));
        made->end = made->begin + 1 + (int32_t)((state >> 20) % 60);
        made->bytes = 1 + (state >> 4) % 1000;
        made->offset = dlpi_occupy(taken, made->begin, made->end, made->bytes);
        for (int32_t k = 0; k < i; k++)
            EXPECT(!collide(made, &blocks[k]), "blocks %" PRId32 " and %" PRId32 " collide", k, i);
    }
    ck_assert_int_eq(dlpi_occupy(taken, STEPS - 1, STEPS, 1 << 20), 0);
    EXPECT_OK(dlpi_region_status(&memory));
    dlpi_region_free(&memory);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_verifier_finds_each_planted_fault);
    tcase_add_test(tests, a_pattern_matches_its_formula_and_no_other);
    tcase_add_loop_test(tests, blocks_that_live_at_once_never_share_a_byte, 0, 4);
}
