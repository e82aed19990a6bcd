/* The loops of schedule/gemm/thin.h, over the float wrappers that the including file has chosen. */
#ifndef DLPRIM_BACKEND_CPU_THIN_VECTOR_H
#define DLPRIM_BACKEND_CPU_THIN_VECTOR_H

#include "backend/cpu/gemm_lines.h"
#include "backend/cpu/gemm_loops.h"

#include <math.h>

enum {
    TINY_CHANNELS = 4,
    /* Their sums are independent, so a core that runs in order has something to do while it waits. */
    TINY_VECTORS = 4,
    SMALL_PREFETCH_BYTES = 2048,
    DEEP_ROWS = 4,
    DOT_STREAMS = 4,
    ROW_CHANNELS = 8,
    ROW_VECTORS = FLOAT_LANES == 4 ? 4 : 1,
};

/* A last vector may run over into the spare floats. */
typedef struct thin_scratch {
    float input[DOTS_MAX_FLOATS], sums[THIN_BLOCK_FLOATS + 2 * PANEL_COLUMNS];
    float bias[THIN_BLOCK_FLOATS + PANEL_COLUMNS], slopes[THIN_BLOCK_FLOATS + PANEL_COLUMNS];
    float pairs[LONGEST_SMALL_SIDE * FLOAT_LANES];
} thin_scratch;

typedef struct thin_block {
    const thin_plan *plan;
    thin_scratch *scratch;
    uint8_t *at[GEMM_OPERANDS];
} thin_block;

NEVER_INLINE void move_along(thin_block *block, const gemm_batch *axis, int64_t steps) {
    for (int32_t k = 0; k < GEMM_OPERANDS; k++)
        block->at[k] += steps * axis->strides[k];
}

NEVER_INLINE thin_block open_thin(const gemm_work *work, int64_t index, void *scratch) {
    const thin_plan *plan = &work->thin;
    thin_block block = {plan, scratch, {0}};
    memcpy(block.at, work->operands, sizeof block.at);
    index /= plan->parts;
    for (int32_t i = 0; i < plan->batch_rank; index /= plan->batches[i++].size)
        move_along(&block, &plan->batches[i], index % plan->batches[i].size);
    return block;
}

/* Finishes `count` sums that lie side by side, in rows of `columns`. Returns whether a float16 output has
 * overflowed. */
NEVER_INLINE bool finish_thin(const thin_block *block, ptrdiff_t count, ptrdiff_t columns) {
    const thin_plan *plan = block->plan;
    const gemm_epilogue *epilogue = &plan->epilogue;
    thin_scratch *scratch = block->scratch;
    const ptrdiff_t joined = plan->joins_rows ? FLOAT_LANES : 1;
    const bool has_columns = epilogue->has_bias || epilogue->has_slopes;
    const ptrdiff_t length = has_columns || joined == 1 ? joined * columns : count;
    for (int32_t i = 0; i < 2; i++) {
        const int32_t k = i ? GEMM_SLOPES : GEMM_BIAS;
        float *to = i ? scratch->slopes : scratch->bias;
        for (ptrdiff_t x = 0; x < (has_columns ? length : 1); x += FLOAT_LANES)
            scratch_store(to + x, floats_splat(i ? epilogue->alpha : 0));
        if (i ? epilogue->has_slopes : epilogue->has_bias)
            stage_lines(block->at[k],
                        &(line_set){joined, columns, (ptrdiff_t)plan->columns.strides[k], 0, columns},
                        epilogue->is_float16, to);
    }
    const ptrdiff_t width = (ptrdiff_t)dlpi_gemm_width(epilogue, GEMM_OUTPUT);
    const int64_t *along = plan->columns.strides;
    const int64_t *down = plan->rows.strides;
    finished_lines job = {epilogue,
                          {count / length, length, joined > 1 ? width : (ptrdiff_t)along[GEMM_OUTPUT],
                           joined > 1 ? length * width : (ptrdiff_t)down[GEMM_OUTPUT], length},
                          scratch->sums,
                          scratch->bias,
                          scratch->slopes,
                          block->at[GEMM_RESIDUAL],
                          joined > 1 ? width : (ptrdiff_t)along[GEMM_RESIDUAL],
                          joined > 1 ? length * width : (ptrdiff_t)down[GEMM_RESIDUAL],
                          block->at[GEMM_OUTPUT],
                          .has_columns = has_columns};
    floats peaks = finish_lines(&job, floats_splat(0.0F));
    job.lines.count = 1;
    job.lines.length = count % length;
    if (job.lines.length > 0) {
        const ptrdiff_t done = count - job.lines.length;
        job.sums += done;
        job.residual += done * width;
        job.output += done * width;
        peaks = finish_lines(&job, peaks);
    }
    return floats_overflow_fp16(peaks);
}

/* The lanes' numbers, divided. */
static inline ints lane_quotients(ptrdiff_t by) {
    return lane_numbers() * (int32_t)((UINT8_MAX + by) / by) >> 8;
}

/* Where the results of a small block go, in one run: to the output if the bias and a clip are all that they
 * need, and otherwise to the sums. */
typedef struct small_target {
    float *first;
    const float *end;
    floats low, high;
    bool has_bias;
} small_target;

/* What a vector has beyond its rows, the next one covers. */
ALWAYS_INLINE void store_small(const small_target *target, float *to, floats value) {
    value = floats_activate(DLP_CLIP, value, target->low, target->high);
    if (__builtin_expect(target->end - to >= FLOAT_LANES, 1))
        floats_store(to, value);
    else
        first_lanes_store(to, (int32_t)(target->end - to), value);
}

static inline floats small_bias(const thin_block *block, const small_target *target, ptrdiff_t column) {
    const gemm_batch *columns = &block->plan->columns;
    if (!target->has_bias)
        return floats_splat(0.0F);
    return lanes_load(block->at[GEMM_BIAS] + column * columns->strides[GEMM_BIAS],
                      columns->strides[GEMM_BIAS], (int32_t)LEAST(columns->size - column, FLOAT_LANES), 4);
}

/* One channel's weights for up to a vector of columns. */
typedef struct small_weights {
    int64_t stride;
    int32_t columns, format;
} small_weights;

ALWAYS_INLINE small_weights small_weights_of(const thin_plan *plan, int32_t columns) {
    const int32_t format = (int32_t)dlpi_gemm_width(&plan->epilogue, GEMM_WEIGHTS);
    return (small_weights){columns > 1 ? plan->columns.strides[GEMM_WEIGHTS] : format, columns, format};
}

ALWAYS_INLINE floats load_small_weights(const uint8_t *from, small_weights kind) {
    return kind.stride == 4 && kind.format == 4 ? plain_load(from, kind.columns)
                                                : lanes_gather(from, kind.stride, kind.columns, kind.format);
}

/* `count` vectors, `spacing` floats apart in the input. */
ALWAYS_INLINE void sum_tiny(const float *input, ptrdiff_t spacing, ints first_input, const floats *filter,
                            floats bias, ptrdiff_t channels, ptrdiff_t count, floats *sums) {
    floats values[TINY_VECTORS];
    UNROLLED
    for (ptrdiff_t v = 0; v < count; v++) {
        values[v] = floats_load(input + v * spacing);
        sums[v] = bias;
    }
    UNROLLED
    for (ptrdiff_t k = 0; k < channels; k++) {
        UNROLLED
        for (ptrdiff_t v = 0; v < count; v++)
            sums[v] = floats_fma(2 * channels > FLOAT_LANES
                                     ? lanes_pick(values[v], values[v], ints_splat((int32_t)k))
                                     : floats_permute(values[v], first_input + (int32_t)k),
                                 filter[k], sums[v]);
    }
}

/* A vector holds the outputs of several rows, and each of its lanes picks its own input and weight. */
ALWAYS_INLINE void multiply_tiny(const thin_block *block, const float *input, ptrdiff_t matrices,
                                 ptrdiff_t rows, ptrdiff_t channels, const small_target *given) {
    const thin_plan *plan = block->plan;
    const small_target target = *given;
    const ptrdiff_t columns = (ptrdiff_t)plan->columns.size;
    const ptrdiff_t step = FLOAT_LANES / (columns > channels ? columns : channels);
    const ptrdiff_t matrix_stride = (ptrdiff_t)plan->matrices.strides[GEMM_WEIGHTS];
    const ptrdiff_t channel_stride = (ptrdiff_t)plan->channels.strides[GEMM_WEIGHTS];
    const small_weights kind = small_weights_of(plan, (int32_t)columns);
    const ints row_of_lane = lane_quotients(columns);
    const ints column_of_lane = lane_numbers() - row_of_lane * (int32_t)columns;
    const ints first_input = row_of_lane * (int32_t)channels & (row_of_lane < (int32_t)step);
    const floats bias = floats_permute(small_bias(block, &target, 0), column_of_lane);
    const uint8_t *weights = block->at[GEMM_WEIGHTS];
    const ptrdiff_t overrun = (FLOAT_LANES - 1) / columns + 1 - step; /* of a vector, in rows */
    float *to = target.first;
    for (ptrdiff_t m = 0; m < matrices; m++, input += rows * channels, to += rows * columns) {
        floats filter[TINY_CHANNELS];
        UNROLLED
        for (ptrdiff_t k = 0; k < channels; k++)
            filter[k] = floats_permute(
                load_small_weights(weights + m * matrix_stride + k * channel_stride, kind), column_of_lane);
        floats sums[TINY_VECTORS];
        ptrdiff_t r = 0;
        const ptrdiff_t last = LEAST(rows, (matrices - m) * rows - overrun) - TINY_VECTORS * step;
        float *line = to;
        for (; r <= last && FLOAT_LANES == 4; r += TINY_VECTORS * step) {
            sum_tiny(input + r * channels, step * channels, first_input, filter, bias, channels, TINY_VECTORS,
                     sums);
            UNROLLED
            for (ptrdiff_t v = 0; v < TINY_VECTORS; v++, line += step * columns) {
                keep_stepping(line);
                scratch_store(line, floats_activate(DLP_CLIP, sums[v], target.low, target.high));
            }
        }
        for (; r < rows; r += step, line += step * columns) {
            sum_tiny(input + r * channels, 0, first_input, filter, bias, channels, 1, sums);
            store_small(&target, line, sums[0]);
        }
    }
}

ALWAYS_INLINE floats add_pairs(floats a, floats b) {
    return floats_add(even_lanes(a, b), odd_lanes(a, b));
}

/* Channels go in pairs, which halves the loads of the input. AArch64 multiplies by either lane of a pair,
 * into a vector of sums for each. Elsewhere the pair fills a vector, and each column has two lanes. */
#ifdef ORDERS_LOOPS
#define ZIPS_PAIRS false
#define SMALL_SUMS 16

typedef float32x2_t input_pair;

ALWAYS_INLINE input_pair load_pair(const float *from, bool is_single) {
    input_pair pair = is_single ? (input_pair){*from, 0} : vld1_f32(from);
    __asm__("" : "+w"(pair)); /* or each lane would be loaded alone */
    return pair;
}

#define pair_factors(pair, which) floats_splat((pair)[which])
#else
#define ZIPS_PAIRS true
#define SMALL_SUMS 8

typedef floats input_pair;

ALWAYS_INLINE input_pair load_pair(const float *from, bool is_single) {
    typedef uint64_t pairs __attribute__((vector_size(sizeof(floats))));
    if (is_single)
        return (floats)((ints)floats_splat(*from) & ((lane_numbers() & 1) - 1));
    uint64_t pair = 0;
    memcpy(&pair, from, sizeof pair);
    return (floats)((pairs){0} + pair);
}

#define pair_factors(pair, which) (pair)
#endif

/* Lanes of the two in turn, from lane `first` on. */
ALWAYS_INLINE floats zip_lanes(floats even, floats odd, int32_t first) {
    return lanes_pick(even, odd, (lane_numbers() >> 1) + (lane_numbers() & 1) * FLOAT_LANES + first);
}

/* Stages the weights of two channels as `width` vectors. An odd last channel is paired with zeros. */
ALWAYS_INLINE void pair_channels(const thin_plan *plan, const uint8_t *from, int32_t columns, ptrdiff_t width,
                                 float *to) {
    const ptrdiff_t channels = (ptrdiff_t)plan->channels.size;
    const ptrdiff_t stride = (ptrdiff_t)plan->channels.strides[GEMM_WEIGHTS];
    const small_weights kind = small_weights_of(plan, columns);
    for (ptrdiff_t k = 0; k < channels; k += 2, to += (ptrdiff_t)2 * FLOAT_LANES) {
        const floats even = load_small_weights(from + k * stride, kind);
        const floats odd =
            k + 1 < channels ? load_small_weights(from + (k + 1) * stride, kind) : floats_splat(0.0F);
        scratch_store(to, ZIPS_PAIRS ? zip_lanes(even, odd, 0) : even);
        if (width == 2)
            scratch_store(to + FLOAT_LANES, ZIPS_PAIRS ? zip_lanes(even, odd, FLOAT_LANES / 2) : odd);
    }
}

ALWAYS_INLINE void add_pair_products(const float *input, const ptrdiff_t *starts, const float *weights,
                                     ptrdiff_t width, bool is_single, floats *sums) {
    const ptrdiff_t height = SMALL_SUMS / width;
    const floats filter[2] = {scratch_load(weights), scratch_load(weights + (width - 1) * FLOAT_LANES)};
    input_pair pairs[SMALL_SUMS];
    UNROLLED
    for (ptrdiff_t r = 0; r < height; r++)
        pairs[r] = load_pair(input + starts[r], is_single);
    UNROLLED
    for (ptrdiff_t i = 0; i < SMALL_SUMS; i++)
        sums[i] = floats_fma(pair_factors(pairs[i / width], i % width), filter[i % width], sums[i]);
}

/* Row r of the tile starts at input + starts[r], and has `width` vectors of sums. */
ALWAYS_INLINE void sum_small_tile(const float *input, const ptrdiff_t *starts, const float *weights,
                                  ptrdiff_t channels, ptrdiff_t width, floats *sums) {
    /* The hardware's prefetcher loses track of a tile, which reads across its rows. */
    size_t ahead = (size_t)input + SMALL_PREFETCH_BYTES;
    for (const float *end = input + (channels & ~1); input != end;
         input += 2, weights += (ptrdiff_t)2 * FLOAT_LANES) {
        prefetch_line(ahead);
        ahead += (size_t)(SMALL_SUMS / width) * 2 * sizeof(float);
        add_pair_products(input, starts, weights, width, false, sums);
    }
    if (channels & 1)
        add_pair_products(input, starts, weights, width, true, sums);
}

/* A tile's sums become `count` vectors of outputs, `spacing` floats apart. */
ALWAYS_INLINE void store_small_tile(const small_target *target, const floats *outputs, ptrdiff_t count,
                                    ptrdiff_t spacing, float *to) {
    if (__builtin_expect(
            count == SMALL_SUMS / 2 && target->end - to >= (SMALL_SUMS / 2 - 1) * spacing + FLOAT_LANES, 1)) {
        UNROLLED
        for (ptrdiff_t i = 0; i < SMALL_SUMS / 2; i++)
            scratch_store(to + i * spacing, floats_activate(DLP_CLIP, outputs[i], target->low, target->high));
        return;
    }
    UNROLLED
    for (ptrdiff_t i = 0; i < SMALL_SUMS / 2; i++)
        if (i < count)
            store_small(target, to + i * spacing, outputs[i]);
}

/* One vector of columns from `x` on. With a `width` of 1, a vector of outputs has two rows. A matrix's last
 * tile steps back, or else its last row repeats. */
ALWAYS_INLINE void multiply_small(const thin_block *block, const float *input, ptrdiff_t matrices,
                                  ptrdiff_t rows, ptrdiff_t x, ptrdiff_t width, const small_target *given) {
    const thin_plan *plan = block->plan;
    const small_target target = *given;
    const ptrdiff_t channels = (ptrdiff_t)plan->channels.size;
    const ptrdiff_t columns = (ptrdiff_t)plan->columns.size;
    const uint8_t *weights =
        block->at[GEMM_WEIGHTS] +
        (x / PANEL_COLUMNS * plan->panel_stride + x % PANEL_COLUMNS * plan->columns.strides[GEMM_WEIGHTS]);
    float *pairs = block->scratch->pairs;
    const ptrdiff_t height = SMALL_SUMS / width;
    const ptrdiff_t last_row = rows > height ? rows - height : 0;
    const ptrdiff_t count = (LEAST(rows, height) * width + 1) / 2;
    const ints in_second_row = (lane_numbers() >= (int32_t)columns) & -(width == 1);
    const ints column_of_lane = lane_numbers() - (in_second_row & (int32_t)columns);
    const ints joined = (column_of_lane + (in_second_row & FLOAT_LANES / 2)) & (FLOAT_LANES - 1);
    const floats bias = floats_permute(small_bias(block, &target, x), column_of_lane);
    ptrdiff_t starts[SMALL_SUMS];
    UNROLLED
    for (ptrdiff_t r = 0; r < height; r++)
        starts[r] = LEAST(r, rows - 1) * channels;
    float *to = target.first + x;
    for (ptrdiff_t m = 0; m < matrices; m++, input += rows * channels, to += rows * columns) {
        pair_channels(plan, weights + m * plan->matrices.strides[GEMM_WEIGHTS],
                      (int32_t)LEAST(columns - x, FLOAT_LANES), width, pairs);
        for (ptrdiff_t next = 0; next < rows; next += height) {
            const ptrdiff_t row = LEAST(next, last_row);
            floats sums[SMALL_SUMS] = {0};
            sum_small_tile(input + row * channels, starts, pairs, channels, width, sums);
            UNROLLED
            for (ptrdiff_t i = 0; i < SMALL_SUMS / 2; i++) {
                const floats totals = ZIPS_PAIRS ? add_pairs(sums[2 * i], sums[2 * i + 1])
                                                 : floats_add(sums[2 * i], sums[2 * i + 1]);
                sums[i] = floats_add(width == 1 ? floats_permute(totals, joined) : totals, bias);
            }
            store_small_tile(&target, sums, count, 2 / width * columns, to + row * columns);
        }
    }
}

NEVER_INLINE AS_WRITTEN void multiply_narrow(const thin_block *block, const float *input, ptrdiff_t matrices,
                                             ptrdiff_t rows, const small_target *target) {
    multiply_small(block, input, matrices, rows, 0, 1, target);
}

/* The last columns go first, because their vector runs over into the next row. */
NEVER_INLINE AS_WRITTEN void multiply_wide(const thin_block *block, const float *input, ptrdiff_t matrices,
                                           ptrdiff_t rows, const small_target *target) {
    for (ptrdiff_t x = ((ptrdiff_t)block->plan->columns.size - 1) & -FLOAT_LANES; x >= 0; x -= FLOAT_LANES)
        multiply_small(block, input, matrices, rows, x, 2, target);
}

static bool run_small(const gemm_work *work, int64_t index, void *scratch) {
    const thin_plan *plan = &work->thin;
    thin_block block = open_thin(work, index, scratch);
    int64_t row = 0;
    int64_t matrix = 0;
    const ptrdiff_t rows = take_part(&index, plan->rows.size, plan->block_length, &row);
    const ptrdiff_t matrices = take_part(&index, plan->matrices.size, plan->block_matrices, &matrix);
    move_along(&block, &plan->rows, row);
    move_along(&block, &plan->matrices, matrix);
    const ptrdiff_t channels = (ptrdiff_t)plan->channels.size;
    const ptrdiff_t columns = (ptrdiff_t)plan->columns.size;
    const int64_t rows_after =
        (plan->matrices.size - matrix) * plan->rows.size - row - (int64_t)matrices * rows;
    const float *input = (const float *)block.at[GEMM_INPUT];
    const bool is_tiny = channels <= TINY_CHANNELS && columns <= FLOAT_LANES;
    if (plan->epilogue.is_float16 || (is_tiny && rows_after * channels < FLOAT_LANES)) {
        const line_set all = {.count = 1,
                              .length = matrices * rows * channels,
                              .stride = (ptrdiff_t)dlpi_gemm_width(&plan->epilogue, GEMM_INPUT)};
        input = block.scratch->input;
        stage_lines(block.at[GEMM_INPUT], &all, plan->epilogue.is_float16, block.scratch->input);
    }
    const gemm_epilogue *epilogue = &plan->epilogue;
    const bool finishes = epilogue->activation == DLP_CLIP && epilogue->sum_scale == 1 &&
                          !epilogue->is_float16 && !epilogue->residual_first && !epilogue->residual_last;
    float *first = finishes ? (float *)block.at[GEMM_OUTPUT] : block.scratch->sums;
    const small_target target = {
        first, first + matrices * rows * columns, floats_splat(finishes ? epilogue->alpha : -INFINITY),
        floats_splat(finishes ? epilogue->beta : INFINITY), finishes && epilogue->has_bias};
    if (!is_tiny)
        (ZIPS_PAIRS && 2 * columns <= FLOAT_LANES ? multiply_narrow : multiply_wide)(&block, input, matrices,
                                                                                     rows, &target);
    else if (channels == 1)
        multiply_tiny(&block, input, matrices, rows, 1, &target);
    else if (channels == 2)
        multiply_tiny(&block, input, matrices, rows, 2, &target);
    else if (channels == 3)
        multiply_tiny(&block, input, matrices, rows, 3, &target);
    else
        multiply_tiny(&block, input, matrices, rows, TINY_CHANNELS, &target);
    return !finishes && finish_thin(&block, matrices * rows * columns, columns);
}

/* A vector holds the weights of `step` channels, and each of its lanes picks its own input. */
ALWAYS_INLINE void sum_deep(const uint8_t *const *inputs, const uint8_t *weights, ptrdiff_t stride,
                            ptrdiff_t length, ptrdiff_t step, ints channel_of_lane, bool is_float16,
                            bool has_fp16_weights, floats *sums) {
    for (ptrdiff_t k = 0; k < length; k += step) {
        const floats weight = load_run(weights + k * stride, has_fp16_weights);
        floats values[DEEP_ROWS];
        UNROLLED
        for (ptrdiff_t r = 0; r < DEEP_ROWS; r++)
            values[r] = load_run(inputs[r] + k * (is_float16 ? 2 : 4), is_float16);
        UNROLLED
        for (ptrdiff_t r = 0; r < DEEP_ROWS; r++)
            sums[r] = floats_fma(floats_permute(values[r], channel_of_lane), weight, sums[r]);
    }
}

static bool run_deep(const gemm_work *work, int64_t part, void *scratch) {
    const thin_plan *plan = &work->thin;
    thin_block block = open_thin(work, part, scratch);
    const int64_t first = part * plan->block_length;
    move_along(&block, &plan->channels, first);
    const bool is_float16 = plan->epilogue.is_float16;
    const bool has_fp16_weights = plan->epilogue.has_fp16_weights;
    const ptrdiff_t width = is_float16 ? 2 : 4;
    const ptrdiff_t weight_width = has_fp16_weights ? 2 : 4;
    const ptrdiff_t rows = (ptrdiff_t)plan->rows.size;
    const ptrdiff_t columns = (ptrdiff_t)plan->columns.size;
    const ptrdiff_t stride = (ptrdiff_t)plan->channels.strides[GEMM_WEIGHTS];
    const ptrdiff_t pitch = LEAST(stride / weight_width, FLOAT_LANES);
    const ptrdiff_t step = FLOAT_LANES / pitch;
    const ptrdiff_t length = (ptrdiff_t)min_i64(plan->block_length, plan->channels.size - first);
    const ptrdiff_t whole = length < FLOAT_LANES ? 0 : (length - FLOAT_LANES) / step * step + step;
    const ints channel_of_lane = lane_quotients(pitch);
    const uint8_t *weights = block.at[GEMM_WEIGHTS];
    for (ptrdiff_t row = 0; row < rows; row += DEEP_ROWS) {
        const uint8_t *inputs[DEEP_ROWS];
        floats sums[DEEP_ROWS];
        UNROLLED
        for (ptrdiff_t r = 0; r < DEEP_ROWS; r++) {
            inputs[r] = block.at[GEMM_INPUT] + LEAST(row + r, rows - 1) * plan->rows.strides[GEMM_INPUT];
            sums[r] = floats_splat(0.0F);
        }
        if (is_float16 || has_fp16_weights)
            sum_deep(inputs, weights, stride, whole, step, channel_of_lane, is_float16, has_fp16_weights,
                     sums);
        else
            sum_deep(inputs, weights, stride, whole, step, channel_of_lane, false, false, sums);
        float *lanes = block.scratch->sums;
        UNROLLED
        for (ptrdiff_t r = 0; r < DEEP_ROWS; r++)
            scratch_store(lanes + r * FLOAT_LANES, sums[r]);
        for (ptrdiff_t r = row; r < LEAST(rows, row + DEEP_ROWS); r++, lanes += FLOAT_LANES)
            for (ptrdiff_t n = 0; n < columns; n++) {
                const uint8_t *input = block.at[GEMM_INPUT] + r * plan->rows.strides[GEMM_INPUT];
                float total = 0;
                for (ptrdiff_t i = 0; i < step; i++)
                    total += lanes[i * pitch + n];
                for (ptrdiff_t i = whole; i < length; i++)
                    total += load_element(input + i * width, is_float16) *
                             load_element(weights + i * stride + n * weight_width, has_fp16_weights);
                work->partial_sums[(part * rows + r) * columns + n] = total;
            }
    }
    return false;
}

static bool add_deep_parts(const gemm_work *work, void *scratch) {
    const thin_plan *plan = &work->thin;
    const thin_block block = open_thin(work, 0, scratch);
    const ptrdiff_t count = (ptrdiff_t)(plan->rows.size * plan->columns.size);
    for (ptrdiff_t i = 0; i < count; i++) {
        float total = 0;
        for (ptrdiff_t part = 0; part < plan->parts; part++)
            total += work->partial_sums[part * count + i];
        block.scratch->sums[i] = total;
    }
    return finish_thin(&block, count, (ptrdiff_t)plan->columns.size);
}

/* Lane i is stream i's dot product with `factors`. The last vector steps back, and counts only its new lanes.
 */
ALWAYS_INLINE floats dot_streams(const uint8_t *const *streams, const float *factors, ptrdiff_t length,
                                 bool is_float16) {
    const ptrdiff_t width = is_float16 ? 2 : 4;
    const ptrdiff_t last = length - FLOAT_LANES;
    const floats zero = floats_splat(0.0F);
    floats sums[DOT_STREAMS] = {0};
    ptrdiff_t k = 0;
    for (; k < last; k += FLOAT_LANES) {
        const floats value = scratch_load(factors + k);
        UNROLLED
        for (ptrdiff_t i = 0; i < DOT_STREAMS; i++)
            sums[i] = floats_fma(value, load_run(streams[i] + k * width, is_float16), sums[i]);
    }
    const ints is_new = lane_numbers() >= (int32_t)(k - last);
    UNROLLED
    for (ptrdiff_t i = 0; i < DOT_STREAMS; i++) {
        const floats products =
            floats_mul(scratch_load(factors + last), load_run(streams[i] + last * width, is_float16));
        sums[i] = floats_add(sums[i], floats_select(is_new, products, zero));
    }
    floats totals = add_pairs(add_pairs(sums[0], sums[1]), add_pairs(sums[2], sums[3]));
    UNROLLED
    for (int32_t lanes = FLOAT_LANES; lanes > DOT_STREAMS; lanes /= 2)
        totals = add_pairs(totals, totals);
    return totals;
}

/* Each stream goes through its own part of the matrix, and so is long. */
static bool run_dots(const gemm_work *work, int64_t index, void *scratch) {
    const thin_plan *plan = &work->thin;
    thin_block block = open_thin(work, index, scratch);
    const gemm_batch *few = plan->has_few_rows ? &plan->rows : &plan->columns;
    const gemm_batch *many = plan->has_few_rows ? &plan->columns : &plan->rows;
    const int32_t staged = plan->has_few_rows ? GEMM_INPUT : GEMM_WEIGHTS;
    const int32_t matrix = plan->has_few_rows ? GEMM_WEIGHTS : GEMM_INPUT;
    int64_t first = 0;
    const ptrdiff_t count = take_part(&index, many->size, plan->block_length, &first);
    move_along(&block, many, first);
    const ptrdiff_t length = (ptrdiff_t)plan->channels.size;
    const line_set vectors = {(ptrdiff_t)few->size, length, (ptrdiff_t)plan->channels.strides[staged],
                              (ptrdiff_t)few->strides[staged], (ptrdiff_t)round_up(length, FLOAT_LANES)};
    stage_lines(block.at[staged], &vectors, dlpi_gemm_width(&plan->epilogue, staged) == 2,
                block.scratch->input);
    const ptrdiff_t share = (count + DOT_STREAMS - 1) / DOT_STREAMS;
    for (ptrdiff_t turn = 0; turn < share; turn++) {
        const uint8_t *streams[DOT_STREAMS];
        UNROLLED
        for (ptrdiff_t i = 0; i < DOT_STREAMS; i++)
            streams[i] = block.at[matrix] + LEAST(i * share + turn, count - 1) * many->strides[matrix];
        for (ptrdiff_t v = 0; v < vectors.count; v++) {
            const float *factors = block.scratch->input + v * vectors.pitch;
            const floats totals = dlpi_gemm_width(&plan->epilogue, matrix) == 2
                                      ? dot_streams(streams, factors, length, true)
                                      : dot_streams(streams, factors, length, false);
            UNROLLED
            for (ptrdiff_t i = 0; i < DOT_STREAMS; i++) {
                const ptrdiff_t at = LEAST(i * share + turn, count - 1);
                block.scratch->sums[plan->has_few_rows ? v * count + at : at * vectors.count + v] = totals[i];
            }
        }
    }
    return finish_thin(&block, count * vectors.count, plan->has_few_rows ? count : vectors.count);
}

ALWAYS_INLINE void add_row_vectors(const floats *inputs, ptrdiff_t count, const uint8_t *from,
                                   ptrdiff_t stride, ptrdiff_t vectors, bool has_fp16_weights, float *kept) {
    const ptrdiff_t bytes = (ptrdiff_t)FLOAT_LANES * (has_fp16_weights ? 2 : 4);
    floats sums[ROW_VECTORS];
    UNROLLED
    for (ptrdiff_t v = 0; v < vectors; v++)
        sums[v] = floats_mul(inputs[0], load_run(from + v * bytes, has_fp16_weights));
    UNROLLED
    for (ptrdiff_t k = 1; k < count; k++) {
        from += stride;
        keep_stepping(from);
        UNROLLED
        for (ptrdiff_t v = 0; v < vectors; v++)
            sums[v] = floats_fma(inputs[k], load_run(from + v * bytes, has_fp16_weights), sums[v]);
    }
    UNROLLED
    for (ptrdiff_t v = 0; v < vectors; v++)
        scratch_store(kept + v * FLOAT_LANES, floats_add(sums[v], scratch_load(kept + v * FLOAT_LANES)));
}

/* Adds `count` channels from `first` on. The last vector steps back in the weights, but not in the sums. */
ALWAYS_INLINE void add_channels(const thin_block *block, ptrdiff_t first, ptrdiff_t count, ptrdiff_t columns,
                                bool has_fp16_weights) {
    const int64_t *strides = block->plan->channels.strides;
    const ptrdiff_t stride = (ptrdiff_t)strides[GEMM_WEIGHTS];
    const uint8_t *weights = block->at[GEMM_WEIGHTS] + first * stride;
    float *sums = block->scratch->sums;
    floats inputs[ROW_CHANNELS];
    UNROLLED
    for (ptrdiff_t k = 0; k < count; k++)
        inputs[k] = floats_splat(load_element(block->at[GEMM_INPUT] + (first + k) * strides[GEMM_INPUT],
                                              block->plan->epilogue.is_float16));
    const ptrdiff_t width = has_fp16_weights ? 2 : 4;
    const ptrdiff_t span = (ptrdiff_t)ROW_VECTORS * FLOAT_LANES;
    ptrdiff_t x = 0;
    for (; ROW_VECTORS > 1 && count > 1 && x + span <= columns; x += span)
        add_row_vectors(inputs, count, weights + x * width, stride, ROW_VECTORS, has_fp16_weights, sums + x);
    for (; x < columns; x += FLOAT_LANES)
        add_row_vectors(inputs, count, weights + LEAST(x, columns - FLOAT_LANES) * width, stride, 1,
                        has_fp16_weights, sums + x);
}

/* One row, by weights that are read once and in the order in which they lie. */
static bool run_row(const gemm_work *work, int64_t index, void *scratch) {
    const thin_plan *plan = &work->thin;
    thin_block block = open_thin(work, index, scratch);
    const int64_t first = share_start(plan->columns.size, index % plan->parts, plan->parts);
    const ptrdiff_t columns =
        (ptrdiff_t)(share_start(plan->columns.size, index % plan->parts + 1, plan->parts) - first);
    move_along(&block, &plan->columns, first);
    float *sums = block.scratch->sums;
    const ptrdiff_t last = (columns - 1) / FLOAT_LANES * FLOAT_LANES;
    memset(sums, 0, (size_t)(last + FLOAT_LANES) * sizeof *sums);
    ptrdiff_t k = 0;
    for (; k + ROW_CHANNELS <= plan->channels.size; k += ROW_CHANNELS)
        if (plan->epilogue.has_fp16_weights)
            add_channels(&block, k, ROW_CHANNELS, columns, true);
        else
            add_channels(&block, k, ROW_CHANNELS, columns, false);
    for (; k < plan->channels.size; k++)
        add_channels(&block, k, 1, columns, plan->epilogue.has_fp16_weights);
    scratch_store(sums + columns - FLOAT_LANES, scratch_load(sums + last));
    return finish_thin(&block, columns, columns);
}

#endif
