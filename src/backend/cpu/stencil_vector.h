/* The loops of schedule/gemm/stencil.h, over the float wrappers that the including file has chosen. */
#ifndef DLPRIM_BACKEND_CPU_STENCIL_VECTOR_H
#define DLPRIM_BACKEND_CPU_STENCIL_VECTOR_H

#include "backend/cpu/gemm_lines.h"
#include "backend/cpu/gemm_loops.h"

/* A filter is one phase of one output. With registers enough, a tile has several, which share its loads.
 * Three leave room only for short subfilters. */
#define TILE_FILTERS (FLOAT_REGISTERS >= 32 ? 3 : 1)
#define LONGEST_TRIPLE 2
/* A core that runs in order must load each input while it multiplies the one before. AArch64 multiplies by a
 * lane, so a subfilter's weights share one register, which leaves room for that. */
#ifdef ORDERS_LOOPS
#define LOADS_AHEAD true
#define load_staged vld1q_f32

ALWAYS_INLINE floats subfilter_weight(const float *weights, ptrdiff_t k) {
    floats subfilter = load_staged(weights);
    __asm__("" : "+w"(subfilter)); /* or each lane would be loaded alone */
    return floats_splat(subfilter[k]);
}
#else
#define LOADS_AHEAD false
#define load_staged scratch_load

ALWAYS_INLINE floats subfilter_weight(const float *weights, ptrdiff_t k) {
    return floats_splat(weights[k]);
}
#endif

typedef struct stencil_scratch {
    float input[STENCIL_MAX_FLOATS];
    float sums[STENCIL_MAX_FLOATS];
    float weights[TILE_FILTERS][STENCIL_MAX_WEIGHTS + PANEL_COLUMNS];
    float line[STENCIL_MAX_FLOATS + 2 * FLOAT_LANES]; /* of outputs, from their phases */
} stencil_scratch;

typedef struct stencil_block {
    const stencil_plan *plan;
    uint8_t *const *operands;
    stencil_scratch *scratch;
    int64_t image, group, output, first[WINDOW_AXES];
    ptrdiff_t groups, outputs, positions[WINDOW_AXES];
} stencil_block;

/* The staged places of one strand that lie inside the input, and the offset of the first. */
typedef struct strand_part {
    ptrdiff_t begin, count;
    int64_t offset;
} strand_part;

NEVER_INLINE strand_part find_strand(const stencil_block *block, int32_t which, int64_t strand) {
    const stencil_axis *axis = &block->plan->axes[which];
    const int64_t step = axis->rows.step;
    const int64_t start = axis->low + strand + block->first[which] * step;
    const int64_t begin = ceil_div(max_i64(-start, 0), step);
    const int64_t end =
        min_i64(ceil_div(max_i64(axis->rows.extent - start, 0), step), block->positions[which] + axis->halo);
    if (begin >= end)
        return (strand_part){0};
    return (strand_part){(ptrdiff_t)begin, (ptrdiff_t)(end - begin),
                         (start + begin * step) * axis->rows.input_stride};
}

/* Whether the input fills every place that the block's tiles read. */
static inline bool is_inside(const stencil_block *block) {
    for (int32_t i = 0; i < WINDOW_AXES; i++) {
        const stencil_axis *axis = &block->plan->axes[i];
        const int64_t start = axis->low + block->first[i] * axis->rows.step;
        if (block->positions[i] < axis->block || start < 0 ||
            start + (axis->block + axis->halo - 1) * axis->rows.step + axis->strands > axis->rows.extent)
            return false;
    }
    return true;
}

/* From channels that lie side by side. The last square steps back, along both sides. */
static inline void stage_transposed(const uint8_t *from, const line_set *lines, ptrdiff_t channels,
                                    const stencil_plan *plan, float *to) {
    const bool is_float16 = plan->epilogue.is_float16;
    square_walk walk = {.rows = FLOAT_LANES,
                        .columns = FLOAT_LANES,
                        .from_stride = lines->stride,
                        .from_step = FLOAT_LANES * lines->stride,
                        .to_stride = (ptrdiff_t)plan->staged_floats * 4,
                        .to_step = (ptrdiff_t)sizeof(floats),
                        .from_float16 = is_float16};
    const ptrdiff_t last = lines->length - FLOAT_LANES;
    for (ptrdiff_t y = 0; y < lines->count; y++)
        for (ptrdiff_t next = 0; next < channels; next += FLOAT_LANES) {
            const ptrdiff_t c = LEAST(next, channels - FLOAT_LANES);
            const uint8_t *line = from + y * lines->line_stride + c * (is_float16 ? 2 : 4);
            float *staged = to + y * lines->pitch + c * plan->staged_floats;
            walk.count = lines->length / FLOAT_LANES;
            transpose_squares(line, staged, &walk);
            walk.count = lines->length % FLOAT_LANES != 0;
            transpose_squares(line + last * lines->stride, staged + last, &walk);
        }
}

/* Writes only what lies inside the input. */
NEVER_INLINE void stage_planes(const stencil_block *block, int64_t channel, ptrdiff_t channels) {
    const stencil_plan *plan = block->plan;
    const stencil_axis *axes = plan->axes;
    const int64_t channel_stride = plan->channel_strides[GEMM_INPUT];
    for (int64_t strand = 0; strand < axes[0].strands * axes[1].strands * axes[2].strands; strand++) {
        strand_part parts[WINDOW_AXES];
        int64_t offset = block->image * plan->images.input_stride + channel * channel_stride;
        float *to = block->scratch->input;
        int64_t rest = strand;
        for (int32_t i = 0; i < WINDOW_AXES; rest /= axes[i++].strands) {
            parts[i] = find_strand(block, i, rest % axes[i].strands);
            offset += parts[i].offset;
            to += rest % axes[i].strands * axes[i].strand_stride + parts[i].begin * axes[i].staged_stride;
        }
        const line_set lines = {
            parts[1].count, parts[2].count,
            (ptrdiff_t)(parts[2].count > 1 ? axes[2].rows.step * axes[2].rows.input_stride : 0),
            (ptrdiff_t)(parts[1].count > 1 ? axes[1].rows.step * axes[1].rows.input_stride : 0),
            (ptrdiff_t)axes[1].staged_stride};
        const bool transposes = plan->transposes_input && LEAST(channels, lines.length) >= FLOAT_LANES;
        for (ptrdiff_t z = 0; lines.count > 0 && lines.length > 0 && z < parts[0].count; z++) {
            const uint8_t *from =
                block->operands[GEMM_INPUT] + (offset + z * axes[0].rows.step * axes[0].rows.input_stride);
            float *plane = to + z * axes[0].staged_stride;
            if (transposes)
                stage_transposed(from, &lines, channels, plan, plane);
            for (ptrdiff_t c = 0; !transposes && c < channels; c++)
                stage_lines(from + c * channel_stride, &lines, plan->epilogue.is_float16,
                            plane + c * plan->staged_floats);
        }
    }
}

/* One output's weights for one phase and slice, in the order in which a tile takes them. */
NEVER_INLINE void stage_subfilters(const stencil_block *block, const stencil_subfilters *subfilters,
                                   const uint8_t *from, ptrdiff_t channels, float *to) {
    const stencil_plan *plan = block->plan;
    const bool is_float16 = plan->epilogue.has_fp16_weights;
    const ptrdiff_t stride = (ptrdiff_t)plan->channel_strides[GEMM_WEIGHTS];
    for (ptrdiff_t length = 1; length <= LONGEST_SUBFILTER; length++, subfilters++) {
        const ptrdiff_t *taps = plan->table + subfilters->weights;
        const ptrdiff_t count = subfilters->count * length;
        for (ptrdiff_t i = 0; i < count; i++) {
            const uint8_t *tap = from + taps[i];
            for (ptrdiff_t c = 0; c < channels; c++)
                to[c * count + i] = load_element(tap + c * stride, is_float16);
        }
        to += count * channels;
    }
}

#ifdef __clang__
/* With `filters` for a bound, clang would keep the sums of a single filter in memory. */
#define EACH_FILTER UNROLLED for (ptrdiff_t f = 0; f < TILE_FILTERS; f++) if (f < filters)
#else
#define EACH_FILTER UNROLLED for (ptrdiff_t f = 0; f < filters; f++)
#endif
#define EACH_STENCIL_SUM EACH_FILTER UNROLLED for (ptrdiff_t v = 0; v < STENCIL_VECTORS; v++)

/* Returns the first filter's next weights. */
ALWAYS_INLINE const float *add_subfilters(const float *input, ptrdiff_t pitch, const ptrdiff_t *offsets,
                                          ptrdiff_t count, const float *weights,
                                          floats (*sums)[STENCIL_VECTORS], ptrdiff_t length,
                                          ptrdiff_t filters) {
    const ptrdiff_t loads = STENCIL_VECTORS + length - 1;
    for (const ptrdiff_t *end = offsets + count; offsets != end; offsets++, weights += length) {
        const float *from = input + *offsets;
        floats subfilter[TILE_FILTERS][LONGEST_SUBFILTER];
        EACH_FILTER {
            UNROLLED
            for (ptrdiff_t k = 0; k < length; k++)
                subfilter[f][k] = subfilter_weight(weights + f * (STENCIL_MAX_WEIGHTS + PANEL_COLUMNS), k);
        }
        floats next = load_staged(from);
        UNROLLED
        for (ptrdiff_t i = 0; i < loads; i++) {
            floats value = next;
            if (i + 1 < loads)
                from += pitch;
            __asm__("" : "+r"(from)); /* or each load would take a register for its offset */
            if (LOADS_AHEAD && i + 1 < loads)
                next = load_staged(from);
            keep_in_register(value);
            EACH_FILTER {
                UNROLLED
                for (ptrdiff_t k = 0; k < length; k++)
                    if (i >= k && i - k < STENCIL_VECTORS) {
                        sums[f][i - k] = floats_fma(value, subfilter[f][k], sums[f][i - k]);
                        keep_in_order(sums[f][i - k]);
                    }
            }
            if (!LOADS_AHEAD && i + 1 < loads)
                next = load_staged(from);
        }
    }
    return weights;
}

/* One slice of the filters whose weights have been staged. */
typedef struct stencil_pass {
    const stencil_subfilters *subfilters;
    ptrdiff_t channels;
    const float *input;
    float *sums[TILE_FILTERS];
    bool adds;
} stencil_pass;

/* The tiles of one line of them. */
ALWAYS_INLINE void sum_stencil_tiles(const stencil_block *block, const stencil_pass *pass, const float *input,
                                     ptrdiff_t first_sum, ptrdiff_t filters) {
    const stencil_plan *plan = block->plan;
    const ptrdiff_t pitch = (ptrdiff_t)plan->input_pitch;
    const ptrdiff_t longest = filters == 3 ? LONGEST_TRIPLE : LONGEST_SUBFILTER;
    for (ptrdiff_t x = 0; x < block->positions[2]; x += (ptrdiff_t)plan->axes[2].grain) {
        const float *weights = (const float *)block->scratch->weights;
        floats sums[TILE_FILTERS][STENCIL_VECTORS];
        EACH_STENCIL_SUM {
            sums[f][v] = floats_splat(0.0F);
            keep_apart(sums[f][v]);
        }
        UNROLLED
        for (ptrdiff_t i = 0; i < longest; i++)
            weights =
                add_subfilters(input + x, pitch, plan->table + pass->subfilters[i].offsets,
                               pass->subfilters[i].count * pass->channels, weights, sums, i + 1, filters);
        const ptrdiff_t sum_pitch = (ptrdiff_t)plan->sum_pitch;
        EACH_FILTER {
            float *kept = pass->sums[f] + first_sum + x;
            if (pass->adds) {
                UNROLLED
                for (ptrdiff_t v = 0; v < STENCIL_VECTORS; v++)
                    sums[f][v] = floats_add(sums[f][v], scratch_load(kept + v * sum_pitch));
            }
            UNROLLED
            for (ptrdiff_t v = 0; v < STENCIL_VECTORS; v++)
                scratch_store(kept + v * sum_pitch, sums[f][v]);
        }
    }
}

#define STENCIL_LOOP(name, filters)                                                                          \
    NEVER_INLINE AS_WRITTEN void name(const stencil_block *block, const stencil_pass *pass,                  \
                                      const float *input, ptrdiff_t first_sum) {                             \
        sum_stencil_tiles(block, pass, input, first_sum, LEAST(filters, TILE_FILTERS));                      \
    }

STENCIL_LOOP(sum_one_filter, 1)
STENCIL_LOOP(sum_two_filters, 2)
STENCIL_LOOP(sum_three_filters, 3)

static inline void sum_filters(const stencil_block *block, const stencil_pass *pass, ptrdiff_t filters) {
    const stencil_axis *axes = block->plan->axes;
    for (int64_t z = 0; z < block->positions[0]; z++)
        for (int64_t y = 0; y < block->positions[1]; y += axes[1].grain) {
            const float *input = pass->input + z * axes[0].staged_stride + y * axes[1].staged_stride;
            const ptrdiff_t first_sum = (ptrdiff_t)(z * axes[0].sum_stride + y * axes[1].sum_stride);
            if (TILE_FILTERS == 1 || filters == 1)
                sum_one_filter(block, pass, input, first_sum);
            else if (filters == 2)
                sum_two_filters(block, pass, input, first_sum);
            else
                sum_three_filters(block, pass, input, first_sum);
        }
}

/* How many filters a tile takes, of the `left` that read the same places. */
static inline ptrdiff_t count_filters(const stencil_subfilters *subfilters, ptrdiff_t left) {
    const bool are_short = subfilters[LONGEST_TRIPLE].count + subfilters[LONGEST_SUBFILTER - 1].count == 0;
    return LEAST(LEAST(left, TILE_FILTERS), are_short && left != 4 ? 3 : 2);
}

/* `group` counts from the block's first. */
NEVER_INLINE void sum_stencil_slice(const stencil_block *block, ptrdiff_t group, int64_t channel,
                                    ptrdiff_t channels) {
    const stencil_plan *plan = block->plan;
    const uint8_t *weights = block->operands[GEMM_WEIGHTS] + ((block->group + group) * plan->group_stride +
                                                              channel * plan->channel_strides[GEMM_WEIGHTS]);
    stencil_pass pass = {.channels = channels,
                         .input = block->scratch->input + (int64_t)group * channels * plan->staged_floats,
                         .adds = channel > 0};
    for (ptrdiff_t phase = 0, output = 0; phase < plan->phases;) {
        pass.subfilters = plan->subfilters[phase];
        const ptrdiff_t filters =
            count_filters(pass.subfilters, plan->like_phases[phase] * block->outputs - output);
        for (ptrdiff_t f = 0; f < filters; f++) {
            const int64_t own = block->output + output;
            const int64_t column = (block->group + group) * plan->group_columns + own * plan->output_columns;
            stage_subfilters(block, plan->subfilters[phase],
                             weights +
                                 (own * plan->output_stride + (column >> PANEL_BITS) * plan->panel_stride +
                                  (column & (PANEL_COLUMNS - 1)) * plan->column_stride),
                             channels, block->scratch->weights[f]);
            pass.sums[f] = block->scratch->sums +
                           ((group * block->outputs + output) * plan->phases + phase) * plan->sum_floats;
            if (++output == block->outputs) {
                output = 0;
                phase++;
            }
        }
        sum_filters(block, &pass, filters);
    }
}

/* One line of outputs from those of its phases. */
static inline const float *interleave_phases(const stencil_block *block, const float *sums) {
    const ptrdiff_t phases = (ptrdiff_t)block->plan->axes[2].phases;
    const ptrdiff_t plane = (ptrdiff_t)block->plan->sum_floats;
    float *line = block->scratch->line;
    if (phases == 2) {
        const ints zipped = (lane_numbers() >> 1) + (lane_numbers() & 1) * FLOAT_LANES;
        for (ptrdiff_t x = 0; x < block->positions[2]; x += FLOAT_LANES) {
            const floats a = scratch_load(sums + x);
            const floats b = scratch_load(sums + plane + x);
            scratch_store(line + 2 * x, lanes_pick(a, b, zipped));
            scratch_store(line + 2 * x + FLOAT_LANES, lanes_pick(a, b, zipped + FLOAT_LANES / 2));
        }
        return line;
    }
    /* Fewer phases than lanes leave lanes of no use, which the next store covers. More end with a step back.
     */
    const square_walk walk = {(block->positions[2] + FLOAT_LANES - 1) / FLOAT_LANES,
                              LEAST(phases, FLOAT_LANES),
                              FLOAT_LANES,
                              4 * plane,
                              (ptrdiff_t)sizeof(floats),
                              4 * phases,
                              phases * (ptrdiff_t)sizeof(floats),
                              false,
                              false};
    for (ptrdiff_t next = 0; next < phases; next += FLOAT_LANES) {
        const ptrdiff_t phase = LEAST(next, phases - walk.rows);
        transpose_squares(sums + phase * plane, line + phase, &walk);
    }
    return line;
}

static inline float channel_value(const stencil_block *block, int32_t operand, int64_t channel) {
    return load_element(block->operands[operand] + channel * block->plan->channel_strides[operand],
                        block->plan->epilogue.is_float16);
}

/* With `in_place`, the outputs replace the sums. */
NEVER_INLINE floats finish_channel(const stencil_block *block, int64_t channel, float *sums, bool in_place,
                                   floats peaks) {
    const stencil_plan *plan = block->plan;
    const stencil_axis *axes = plan->axes;
    const gemm_epilogue *epilogue = &plan->epilogue;
    float bias[FLOAT_LANES];
    float slopes[FLOAT_LANES];
    scratch_store(bias, floats_splat(epilogue->has_bias ? channel_value(block, GEMM_BIAS, channel) : 0));
    scratch_store(slopes, floats_splat(epilogue->has_slopes ? channel_value(block, GEMM_SLOPES, channel)
                                                            : epilogue->alpha));
    int64_t output = block->image * plan->images.output_stride + channel * plan->channel_strides[GEMM_OUTPUT];
    int64_t residual =
        block->image * plan->images.residual_stride + channel * plan->channel_strides[GEMM_RESIDUAL];
    ptrdiff_t sizes[WINDOW_AXES];
    for (int32_t i = 0; i < WINDOW_AXES; i++) {
        const int64_t first = block->first[i] * axes[i].phases;
        sizes[i] = (ptrdiff_t)min_i64(block->positions[i] * axes[i].phases, axes[i].rows.size - first);
        output += first * axes[i].rows.output_stride;
        residual += first * axes[i].rows.residual_stride;
    }
    finished_lines job = {epilogue,
                          {plan->phases > 1 ? 1 : sizes[1], sizes[2], (ptrdiff_t)axes[2].rows.output_stride,
                           (ptrdiff_t)axes[1].rows.output_stride, (ptrdiff_t)axes[1].sum_stride},
                          .bias = bias,
                          .slopes = slopes,
                          .residual_stride = (ptrdiff_t)axes[2].rows.residual_stride,
                          .residual_line_stride = (ptrdiff_t)axes[1].rows.residual_stride,
                          .keeps_float32 = in_place};
    if (in_place) {
        /* Whole vectors, since a step back would finish some sums twice. */
        const bool has_residual = epilogue->residual_first || epilogue->residual_last;
        job.lines.length =
            has_residual || epilogue->is_float16 ? sizes[2] : (ptrdiff_t)round_up(sizes[2], FLOAT_LANES);
        job.lines.stride = 4;
        job.lines.line_stride = 4 * job.lines.pitch;
    }
    for (ptrdiff_t z = 0; z < sizes[0]; z++)
        for (ptrdiff_t y = 0; y < sizes[1]; y += job.lines.count) {
            const int64_t phase = (z % axes[0].phases * axes[1].phases + y % axes[1].phases) * axes[2].phases;
            float *line = sums + phase * plan->sum_floats + z / axes[0].phases * axes[0].sum_stride +
                          y / axes[1].phases * axes[1].sum_stride;
            job.sums = axes[2].phases > 1 ? interleave_phases(block, line) : line;
            job.residual = block->operands[GEMM_RESIDUAL] +
                           (residual + z * axes[0].rows.residual_stride + y * axes[1].rows.residual_stride);
            job.output = in_place ? (uint8_t *)line
                                  : block->operands[GEMM_OUTPUT] + (output + z * axes[0].rows.output_stride +
                                                                    y * axes[1].rows.output_stride);
            peaks = finish_lines(&job, peaks);
        }
    return peaks;
}

/* Finished planes, to channels that lie side by side. */
static inline void store_transposed(const stencil_block *block, int64_t channel, ptrdiff_t channels) {
    const stencil_plan *plan = block->plan;
    const stencil_axis *axes = plan->axes;
    const ptrdiff_t stride = (ptrdiff_t)axes[2].rows.output_stride;
    const ptrdiff_t length = block->positions[2];
    square_walk walk = {.rows = FLOAT_LANES,
                        .from_stride = 4 * (ptrdiff_t)plan->sum_floats,
                        .from_step = (ptrdiff_t)sizeof(floats),
                        .to_stride = stride,
                        .to_step = FLOAT_LANES * stride,
                        .to_float16 = plan->epilogue.is_float16};
    for (int64_t z = 0; z < block->positions[0]; z++)
        for (int64_t y = 0; y < block->positions[1]; y++)
            for (ptrdiff_t next = 0; next < channels; next += FLOAT_LANES) {
                const ptrdiff_t c = LEAST(next, channels - FLOAT_LANES);
                const float *from = block->scratch->sums + c * plan->sum_floats + z * axes[0].sum_stride +
                                    y * axes[1].sum_stride;
                uint8_t *to = block->operands[GEMM_OUTPUT] +
                              (block->image * plan->images.output_stride +
                               (channel + c) * plan->channel_strides[GEMM_OUTPUT] +
                               (block->first[0] + z) * axes[0].rows.output_stride +
                               (block->first[1] + y) * axes[1].rows.output_stride + block->first[2] * stride);
                walk.count = length / FLOAT_LANES;
                walk.columns = FLOAT_LANES;
                transpose_squares(from, to, &walk);
                walk.count = 1;
                walk.columns = length % FLOAT_LANES;
                if (walk.columns > 0)
                    transpose_squares(from + length - walk.columns, to + (length - walk.columns) * stride,
                                      &walk);
            }
}

/* Returns whether a float16 output has overflowed. */
static bool run_stencil(const gemm_work *work, int64_t index, void *scratch) {
    const stencil_plan *plan = &work->stencil;
    stencil_block block = {.plan = plan, .operands = work->operands, .scratch = scratch};
    block.outputs = take_part(&index, plan->outputs, plan->block_outputs, &block.output);
    if (plan->block_groups > 1)
        block.groups = take_part(&index, plan->groups, plan->block_groups, &block.group);
    for (int32_t i = WINDOW_AXES - 1; i >= 0; i--)
        block.positions[i] = take_part(&index, plan->axes[i].positions, plan->axes[i].block, &block.first[i]);
    if (plan->block_groups == 1)
        block.groups = take_part(&index, plan->groups, 1, &block.group);
    block.image = index;

    /* The padding is in the same places for every slice. */
    if (!is_inside(&block))
        memset(block.scratch->input, 0,
               (size_t)(block.groups * plan->slice * plan->staged_floats) * sizeof(float));
    for (int64_t channel = 0; channel < plan->inputs; channel += plan->slice) {
        const ptrdiff_t channels = (ptrdiff_t)min_i64(plan->slice, plan->inputs - channel);
        stage_planes(&block, block.group * plan->inputs + channel, block.groups * channels);
        for (ptrdiff_t group = 0; group < block.groups; group++)
            sum_stencil_slice(&block, group, channel, channels);
    }

    const int64_t first = block.group * plan->outputs + block.output;
    const ptrdiff_t channels = block.groups * block.outputs;
    const bool transposes = plan->transposes_output && channels >= FLOAT_LANES;
    floats peaks = floats_splat(0.0F);
    for (ptrdiff_t c = 0; c < channels; c++)
        peaks = finish_channel(&block, first + c, block.scratch->sums + c * plan->phases * plan->sum_floats,
                               transposes, peaks);
    if (transposes)
        store_transposed(&block, first, channels);
    return floats_overflow_fp16(peaks);
}

#endif
