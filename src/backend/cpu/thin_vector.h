/* The loops of schedule/gemm/thin.h, over the float wrappers that the including file has chosen. */
#ifndef DLPRIM_BACKEND_CPU_THIN_VECTOR_H
#define DLPRIM_BACKEND_CPU_THIN_VECTOR_H

#include "backend/cpu/gemm_lines.h"
#include "backend/cpu/gemm_loops.h"

#include <math.h>

#define UNROLL_SHORT _Pragma("GCC unroll 4")

enum {
    SMALL_ROWS = 8,
    DEEP_ROWS = 4,
    DOT_STREAMS = 4,
    ROW_CHANNELS = 8,
};

/* A last vector may run over into the spare floats. */
typedef struct thin_scratch {
    float input[DOTS_MAX_FLOATS], sums[THIN_BLOCK_FLOATS + 2 * PANEL_COLUMNS];
    float bias[THIN_BLOCK_FLOATS + PANEL_COLUMNS], slopes[THIN_BLOCK_FLOATS + PANEL_COLUMNS];
    float weights[SMALL_MAX_VECTORS * FLOAT_LANES];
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
                      columns->strides[GEMM_BIAS], (int32_t)LEAST(columns->size, FLOAT_LANES), 4);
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
    const int32_t format = (int32_t)dlpi_gemm_width(&plan->epilogue, GEMM_WEIGHTS);
    const int64_t column_stride = columns > 1 ? plan->columns.strides[GEMM_WEIGHTS] : format;
    const ints row_of_lane = lane_quotients(columns);
    const ints column_of_lane = lane_numbers() - row_of_lane * (int32_t)columns;
    const ints first_input = row_of_lane * (int32_t)channels & (row_of_lane < (int32_t)step);
    const floats bias = floats_permute(small_bias(block, &target, 0), column_of_lane);
    const uint8_t *weights = block->at[GEMM_WEIGHTS];
    float *to = target.first;
    floats filter[FLOAT_LANES] = {0};
    for (ptrdiff_t m = 0; m < matrices; m++, input += rows * channels, to += rows * columns) {
        UNROLL_SHORT
        for (ptrdiff_t k = 0; k < channels; k++) {
            const uint8_t *from = weights + m * matrix_stride + k * channel_stride;
            filter[k] = floats_permute(column_stride == 4 && format == 4
                                           ? plain_load(from, (int32_t)columns)
                                           : lanes_gather(from, column_stride, (int32_t)columns, format),
                                       column_of_lane);
        }
        for (ptrdiff_t r = 0; r < rows; r += step) {
            const floats values = floats_load(input + r * channels);
            floats sum = bias;
            UNROLL_SHORT
            for (ptrdiff_t k = 0; k < channels; k++)
                sum = floats_fma(floats_permute(values, first_input + (int32_t)k), filter[k], sum);
            store_small(&target, to + r * columns, sum);
        }
    }
}

/* One matrix, in tiles of one vector. The last rows repeat, and the last vector steps back if it can. */
NEVER_INLINE void multiply_small(const thin_block *block, const float *input, ptrdiff_t matrix,
                                 ptrdiff_t rows, const small_target *given) {
    const thin_plan *plan = block->plan;
    const small_target target = *given;
    const ptrdiff_t channels = (ptrdiff_t)plan->channels.size;
    const ptrdiff_t columns = (ptrdiff_t)plan->columns.size;
    const ptrdiff_t pitch = (columns + FLOAT_LANES - 1) / FLOAT_LANES * FLOAT_LANES;
    float *weights = block->scratch->weights;
    /* The idle lanes might otherwise hold denormals, which are slow. */
    if (matrix == 0 && columns < FLOAT_LANES)
        memset(weights, 0, (size_t)channels * sizeof(floats));
    for (ptrdiff_t x = 0; x < columns; x += PANEL_COLUMNS)
        stage_lines(block->at[GEMM_WEIGHTS] + (matrix * plan->matrices.strides[GEMM_WEIGHTS] +
                                               x / PANEL_COLUMNS * plan->panel_stride),
                    &(line_set){channels, LEAST(columns - x, PANEL_COLUMNS),
                                (ptrdiff_t)plan->columns.strides[GEMM_WEIGHTS],
                                (ptrdiff_t)plan->channels.strides[GEMM_WEIGHTS], pitch},
                    plan->epilogue.has_fp16_weights, weights + x);
    input += matrix * rows * channels;
    for (ptrdiff_t next = 0; next < columns; next += FLOAT_LANES) {
        const ptrdiff_t x = next > 0 ? LEAST(next, columns - FLOAT_LANES) : 0;
        const floats bias = small_bias(block, &target, x);
        float *to = target.first + matrix * rows * columns + x;
        for (ptrdiff_t row = 0; row < rows; row += SMALL_ROWS) {
            const float *inputs[SMALL_ROWS];
            floats sums[SMALL_ROWS];
            UNROLLED
            for (ptrdiff_t r = 0; r < SMALL_ROWS; r++) {
                inputs[r] = input + LEAST(row + r, rows - 1) * channels;
                sums[r] = bias;
            }
            for (ptrdiff_t k = 0; k < channels; k++) {
                const floats weight = scratch_load(weights + k * pitch + x);
                UNROLLED
                for (ptrdiff_t r = 0; r < SMALL_ROWS; r++)
                    sums[r] = floats_fma(floats_splat(inputs[r][k]), weight, sums[r]);
            }
            float *line = to + row * columns;
            if (row + SMALL_ROWS <= rows && target.end - line >= (SMALL_ROWS - 1) * columns + FLOAT_LANES) {
                UNROLLED
                for (ptrdiff_t r = 0; r < SMALL_ROWS; r++)
                    floats_store(line + r * columns,
                                 floats_activate(DLP_CLIP, sums[r], target.low, target.high));
                continue;
            }
            float last[SMALL_ROWS][FLOAT_LANES];
            UNROLLED
            for (ptrdiff_t r = 0; r < SMALL_ROWS; r++)
                scratch_store(last[r], sums[r]);
            for (ptrdiff_t r = 0; r < LEAST(rows - row, SMALL_ROWS); r++)
                store_small(&target, line + r * columns, scratch_load(last[r]));
        }
    }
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
    if (plan->epilogue.is_float16 || rows_after * channels < FLOAT_LANES) {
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
    const ptrdiff_t side = columns > channels ? columns : channels;
    if (side > 4 && 2 * side > FLOAT_LANES)
        for (ptrdiff_t m = 0; m < matrices; m++)
            multiply_small(&block, input, m, rows, &target);
    else if (channels == 3)
        multiply_tiny(&block, input, matrices, rows, 3, &target);
    else if (channels == 4)
        multiply_tiny(&block, input, matrices, rows, 4, &target);
    else
        multiply_tiny(&block, input, matrices, rows, channels, &target);
    return !finishes && finish_thin(&block, matrices * rows * columns, columns);
}

/* A vector holds the weights of several channels, and each of its lanes picks its own input. */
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
        ptrdiff_t k = 0;
        for (; k + FLOAT_LANES <= length; k += step) {
            const floats weight = load_run(weights + k * stride, has_fp16_weights);
            UNROLLED
            for (ptrdiff_t r = 0; r < DEEP_ROWS; r++)
                sums[r] =
                    floats_fma(floats_permute(load_run(inputs[r] + k * width, is_float16), channel_of_lane),
                               weight, sums[r]);
        }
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
                for (ptrdiff_t i = k; i < length; i++)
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

ALWAYS_INLINE floats add_pairs(floats a, floats b) {
    return floats_add(even_lanes(a, b), odd_lanes(a, b));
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
    for (ptrdiff_t x = 0; x < columns; x += FLOAT_LANES) {
        const uint8_t *from = weights + LEAST(x, columns - FLOAT_LANES) * (has_fp16_weights ? 2 : 4);
        floats sum = floats_mul(inputs[0], load_run(from, has_fp16_weights));
        UNROLLED
        for (ptrdiff_t k = 1; k < count; k++)
            sum = floats_fma(inputs[k], load_run(from + k * stride, has_fp16_weights), sum);
        scratch_store(sums + x, floats_add(sum, scratch_load(sums + x)));
    }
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
