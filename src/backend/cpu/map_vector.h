/* The map loops of one level, as MAP_LOOPS. Include the level's float wrappers first. */
#include "backend/cpu/indexing_vector.h"
#include "backend/cpu/map_blocks.h"
#include "backend/cpu/map_masks.h"
#include "backend/cpu/map_powers.h"
#include "base/os/sine.h"
#include "simd/c/bytes.h"
#include "simd/common/math.h"

/* All of a step's vectors load before any is stored, so that a compiler may interleave their arithmetic. A
 * core that runs in order would otherwise wait for each result. */
#define VECTOR_STEP(vectors, statement)                                                                      \
    do {                                                                                                     \
        floats loaded[vectors][3];                                                                           \
        _Pragma("GCC unroll 2") for (ptrdiff_t v = 0; v < (vectors); v++) {                                  \
            loaded[v][0] = floats_load((const float *)as + i + v * FLOAT_LANES);                             \
            loaded[v][1] = floats_load((const float *)bs + i + v * FLOAT_LANES);                             \
            loaded[v][2] = floats_load((const float *)cs + i + v * FLOAT_LANES);                             \
        }                                                                                                    \
        _Pragma("GCC unroll 2") for (ptrdiff_t v = 0; v < (vectors); v++, i += FLOAT_LANES) {                \
            const floats a = loaded[v][0];                                                                   \
            const floats b = loaded[v][1];                                                                   \
            const floats c = loaded[v][2];                                                                   \
            (void)b, (void)c;                                                                                \
            statement;                                                                                       \
        }                                                                                                    \
    } while (0)

/* `statement` has the vectors a, b and c, and the place i. Vectors that it does not name are not read. */
#define VECTOR_LOOP(name, statement)                                                                         \
    static void name(void *to, const void *as, const void *bs, const void *cs, ptrdiff_t count) {            \
        ptrdiff_t i = 0;                                                                                     \
        while (i < count - FLOAT_LANES)                                                                      \
            VECTOR_STEP(2, statement);                                                                       \
        if (2 * FLOAT_LANES > MAP_GRANULE && i < count)                                                      \
            VECTOR_STEP(1, statement);                                                                       \
    }
#define FLOAT_LOOP(name, result) VECTOR_LOOP(name, floats_store((float *)to + i, result))

FLOAT_LOOP(add_f32, floats_add(a, b))
FLOAT_LOOP(sub_f32, floats_sub(a, b))
FLOAT_LOOP(mul_f32, floats_mul(a, b))
FLOAT_LOOP(div_f32, floats_div(a, b))
FLOAT_LOOP(minimum_f32, floats_select(floats_equal(a, a), floats_min(a, b), a))
FLOAT_LOOP(maximum_f32, floats_select(floats_equal(a, a), floats_max(a, b), a))
FLOAT_LOOP(neg_f32, floats_negate(a))
FLOAT_LOOP(abs_f32, floats_abs(a))
FLOAT_LOOP(sqrt_f32, floats_sqrt(a))
FLOAT_LOOP(exp_f32, floats_exp(a))
FLOAT_LOOP(log_f32, floats_log(a))
FLOAT_LOOP(erf_f32, floats_erf(a))
FLOAT_LOOP(floor_f32, floats_floor(a))
FLOAT_LOOP(ceil_f32, floats_ceil(a))
FLOAT_LOOP(round_f32, floats_nearest(a))
VECTOR_LOOP(f32_to_f16, floats_store_f16((uint16_t *)to + i, a))

static bool overflows_fp16(const float *values, ptrdiff_t count) {
    floats peaks = floats_splat(0.0F);
    ptrdiff_t i = 0;
    for (; i + FLOAT_LANES <= count; i += FLOAT_LANES)
        peaks = floats_raise_peaks(peaks, floats_load(values + i));
    for (; i < count; i++)
        peaks = floats_raise_peaks(peaks, floats_splat(values[i]));
    return floats_overflow_fp16(peaks);
}

/* These two are fused into one pass, but still round twice. */
FLOAT_LOOP(multiply_add_f32, floats_add(floats_mul(a, b), c))

#define HALF_LOOP(name, result)                                                                              \
    static void name(void *to, const void *as, const void *bs, const void *cs, ptrdiff_t count) {            \
        (void)cs;                                                                                            \
        _Pragma("GCC unroll 2") for (ptrdiff_t i = 0; i < count; i += FLOAT_LANES) {                         \
            const floats a = floats_load_f16((const uint16_t *)as + i);                                      \
            const floats b = floats_load_f16((const uint16_t *)bs + i);                                      \
            floats_store_f16((uint16_t *)to + i, result);                                                    \
        }                                                                                                    \
    }

HALF_LOOP(add_f16, floats_add(a, b))
HALF_LOOP(sub_f16, floats_sub(a, b))
HALF_LOOP(mul_f16, floats_mul(a, b))
HALF_LOOP(div_f16, floats_div(a, b))
SAME_LOOP(neg_f16, uint16_t, a ^ 0x8000)
SAME_LOOP(abs_f16, uint16_t, a & 0x7fff)

/* The rare large arguments are stored as they are, and then go to the C library. */
SLOW_PATH void sines(float *to, const float *from, ptrdiff_t count, float phase, float (*exact)(float)) {
    ints any_far = {0};
#pragma GCC unroll 2
    for (ptrdiff_t i = 0; i < count; i += FLOAT_LANES) {
        const floats x = floats_load(from + i);
        const ints is_far = ((ints)floats_splat(SINE_REACH) - 1 - (ints)floats_abs(x)) >> 31;
        any_far |= is_far;
        floats_store(to + i, floats_select(is_far, x, m_sine(x, phase)));
    }
    if (floats_sum(floats_from_ints(any_far)) == 0)
        return;
    for (ptrdiff_t i = 0; i < count; i++)
        if (fabsf(to[i]) >= SINE_REACH)
            to[i] = exact(to[i]);
}

static void sin_f32(void *to, const void *from, const void *b, const void *c, ptrdiff_t count) {
    (void)b, (void)c;
    sines(to, from, count, 0, dlpi_os_sinf);
}

static void cos_f32(void *to, const void *from, const void *b, const void *c, ptrdiff_t count) {
    (void)b, (void)c;
    sines(to, from, count, 0.5F, dlpi_os_cosf);
}

/* Every picture takes these casts, and the compiler's own vectors for them are narrow. */
#define BYTE_CASTS(name, flip)                                                                               \
    static void name##_to_f32(void *to, const void *from, const void *b, const void *c, ptrdiff_t count) {   \
        (void)b, (void)c;                                                                                    \
        _Pragma("GCC unroll 2") for (ptrdiff_t i = 0; i < count; i += FLOAT_LANES) floats_store(             \
            (float *)to + i, floats_from_ints(levels_load((const uint8_t *)from + i, flip) - (flip)));       \
    }                                                                                                        \
    BYTE_LOOP(f32_to_##name, floats, truncate_short(a) + (flip), flip)

/* Towards 0, and exact as far as a byte reaches. A NaN gives 0. */
static inline ints truncate_short(floats x) {
    return __builtin_convertvector(floats_clamp((floats)((ints)x & floats_equal(x, x)), -256, 256), ints);
}

BYTE_CASTS(u8, 0)
BYTE_CASTS(i8, SIGN_FLIP)

static void f16_to_f32(void *to, const void *from, const void *b, const void *c, ptrdiff_t count) {
    (void)b, (void)c;
#pragma GCC unroll 2
    for (ptrdiff_t i = 0; i < count; i += FLOAT_LANES)
        floats_store((float *)to + i, floats_load_f16((const uint16_t *)from + i));
}

#define QUANTIZING_LOOPS(name, flip)                                                                         \
    static void quantize_##name(void *to, const void *as, const void *bs, const void *cs, ptrdiff_t count) { \
        for (ptrdiff_t at = 0; at < count; at += BYTE_RUN) {                                                 \
            ints levels[RUN_VECTORS];                                                                        \
            UNROLL_RUN for (ptrdiff_t v = 0, i = at; v < RUN_VECTORS; v++, i += FLOAT_LANES) levels[v] =     \
                floats_round(in_steps(floats_load((const float *)as + i),                                    \
                                      floats_load((const float *)bs + i), UINT8_MAX)) +                      \
                levels_load((const uint8_t *)cs + i, flip);                                                  \
            ints_store_u8((uint8_t *)to + at, levels, flip);                                                 \
        }                                                                                                    \
    }                                                                                                        \
    static void dequantize_##name(void *to, const void *as, const void *bs, const void *cs,                  \
                                  ptrdiff_t count) {                                                         \
        _Pragma("GCC unroll 2") for (ptrdiff_t i = 0; i < count; i += FLOAT_LANES) {                         \
            const ints steps =                                                                               \
                levels_load((const uint8_t *)as + i, flip) - levels_load((const uint8_t *)cs + i, flip);     \
            floats_store((float *)to + i,                                                                    \
                         floats_mul(floats_from_ints(steps), floats_load((const float *)bs + i)));           \
        }                                                                                                    \
    }

QUANTIZING_LOOPS(u8, 0)
QUANTIZING_LOOPS(i8, SIGN_FLIP)

#define EACH_ACTIVATION(f)                                                                                   \
    f(relu, DLP_RELU) f(clip, DLP_CLIP) f(leaky_relu, DLP_LEAKY_RELU) f(elu, DLP_ELU) f(selu, DLP_SELU)      \
        f(sigmoid, DLP_SIGMOID) f(hard_sigmoid, DLP_HARD_SIGMOID) f(silu, DLP_SILU)                          \
            f(hard_swish, DLP_HARD_SWISH) f(tanh, DLP_TANH) f(softplus, DLP_SOFTPLUS) f(mish, DLP_MISH)      \
                f(gelu, DLP_GELU) f(gelu_tanh, DLP_GELU_TANH)

#define ACTIVATION_LOOPS(name, kind)                                                                         \
    FLOAT_LOOP(name##_f32, floats_activate(kind, a, b, c))                                                   \
    SAME_LOOP(name##_f64, double, double_activate(kind, a, b, c))

EACH_ACTIVATION(ACTIVATION_LOOPS)

#define FLOATS(op) [DLP_FLOAT32] = op##_f32, [DLP_FLOAT64] = op##_f64
#define UNSIGNED(op)                                                                                         \
    [DLP_UINT8] = op##_8, [DLP_UINT16] = op##_16, [DLP_UINT32] = op##_32, [DLP_UINT64] = op##_64
#define WIDTHS(op)                                                                                           \
    [DLP_INT8] = op##_8, [DLP_INT16] = op##_16, [DLP_INT32] = op##_32, [DLP_INT64] = op##_64, UNSIGNED(op)
#define INTEGERS(op)                                                                                         \
    [DLP_INT8] = op##_i8, [DLP_INT16] = op##_i16, [DLP_INT32] = op##_i32, [DLP_INT64] = op##_i64,            \
    [DLP_UINT8] = op##_u8, [DLP_UINT16] = op##_u16, [DLP_UINT32] = op##_u32, [DLP_UINT64] = op##_u64
#define ACTIVATION_ROW(name, kind) [kind] = {name##_f32, name##_f64},

const map_loops MAP_LOOPS = {
    .name = LEVEL_NAME " map",
    .operations =
        {
            [DLP_OP_NEG] = {[DLP_FLOAT16] = neg_f16, FLOATS(neg)},
            [DLP_OP_ABS] = {[DLP_FLOAT16] = abs_f16, FLOATS(abs)},
            [DLP_OP_SQRT] = {FLOATS(sqrt)},
            [DLP_OP_EXP] = {FLOATS(exp)},
            [DLP_OP_LOG] = {FLOATS(log)},
            [DLP_OP_SIN] = {FLOATS(sin)},
            [DLP_OP_COS] = {FLOATS(cos)},
            [DLP_OP_ERF] = {FLOATS(erf)},
            [DLP_OP_FLOOR] = {FLOATS(floor)},
            [DLP_OP_CEIL] = {FLOATS(ceil)},
            [DLP_OP_ROUND] = {FLOATS(round)},
            [DLP_OP_ADD] = {[DLP_FLOAT16] = add_f16, FLOATS(add), WIDTHS(add)},
            [DLP_OP_SUB] = {[DLP_FLOAT16] = sub_f16, FLOATS(sub), WIDTHS(sub)},
            [DLP_OP_MUL] = {[DLP_FLOAT16] = mul_f16, FLOATS(mul), WIDTHS(mul)},
            [DLP_OP_DIV] = {[DLP_FLOAT16] = div_f16, FLOATS(div), INTEGERS(div)},
            [DLP_OP_FMOD] = {FLOATS(fmod), INTEGERS(fmod)},
            [DLP_OP_POW] = {FLOATS(pow), [DLP_UINT64] = pow_u64},
            [DLP_OP_MIN] = {FLOATS(minimum), INTEGERS(minimum)},
            [DLP_OP_MAX] = {FLOATS(maximum), INTEGERS(maximum)},
            [DLP_OP_EQUAL] = {FLOATS(equal), WIDTHS(equal)},
            [DLP_OP_NOT_EQUAL] = {FLOATS(not_equal), WIDTHS(not_equal)},
            [DLP_OP_LESS] = {FLOATS(less), INTEGERS(less)},
            [DLP_OP_LESS_EQUAL] = {FLOATS(less_equal), INTEGERS(less_equal)},
            [DLP_OP_AND] = {WIDTHS(and)},
            [DLP_OP_OR] = {WIDTHS(or)},
            [DLP_OP_XOR] = {WIDTHS(xor)},
            [DLP_OP_SELECT] = {[DLP_FLOAT32] = select_32, [DLP_FLOAT64] = select_64, WIDTHS(select)},
            [DLP_OP_QUANTIZE] = {[DLP_INT8] = quantize_i8, [DLP_UINT8] = quantize_u8},
            [DLP_OP_DEQUANTIZE] = {[DLP_INT8] = dequantize_i8, [DLP_UINT8] = dequantize_u8},
        },
    .activations = {EACH_ACTIVATION(ACTIVATION_ROW)},
    .casts =
        {
            [DLP_FLOAT32] = {[DLP_FLOAT16] = f32_to_f16,
                             [DLP_BFLOAT16] = f32_to_bf16,
                             [DLP_FLOAT64] = f32_to_f64,
                             INTEGERS(f32_to)},
            [DLP_FLOAT16] = {[DLP_FLOAT32] = f16_to_f32},
            [DLP_BFLOAT16] = {[DLP_FLOAT32] = bf16_to_f32},
            [DLP_FLOAT64] = {[DLP_FLOAT32] = f64_to_f32, INTEGERS(f64_to)},
            [DLP_INT8] = {FLOATS(i8_to), WIDTHS(i8_to)},
            [DLP_INT16] = {FLOATS(i16_to), WIDTHS(i16_to)},
            [DLP_INT32] = {FLOATS(i32_to), WIDTHS(i32_to)},
            [DLP_INT64] = {FLOATS(i64_to), WIDTHS(i64_to)},
            [DLP_UINT8] = {FLOATS(u8_to), WIDTHS(u8_to)},
            [DLP_UINT16] = {FLOATS(u16_to), WIDTHS(u16_to)},
            [DLP_UINT32] = {FLOATS(u32_to), WIDTHS(u32_to)},
            [DLP_UINT64] = {FLOATS(u64_to), WIDTHS(u64_to)},
        },
    .multiply_add = multiply_add_f32,
    .shifts = {{UNSIGNED(shift_left)}, {UNSIGNED(shift_right)}},
    .by_one_divisor = {{div_i32_by_one, div_i64_by_one}, {fmod_i32_by_one, fmod_i64_by_one}},
    .overflows_fp16 = overflows_fp16,
    .load = load_block,
    .store = store_block,
    .count = count_block,
    .indexing = {locate_int32, locate_int64, gather_units, scatter_units, copy_rows, add_halves},
};
