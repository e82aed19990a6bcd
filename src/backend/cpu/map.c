/* Runs an expression step by step over blocks that stay in the first cache. A block is whole planes if they
 * are small, whole rows if those are short, and part of one row if not. A step reads and writes a view in
 * place where it can, and a scratch array, here called a register, where it cannot. */
#include "backend/cpu/device.h"

#include "backend/cpu/short_copy.h"
#include "backend/cpu/stream.h"
#include "base/error.h"
#include "base/integer.h"
#include "base/os/os.h"
#include "schedule/map/program.h"

#include <stdlib.h>

enum {
    SCRATCH_BYTES = 40 << 10,
    BLOCK_BYTES = 4 << 10,
    STREAMED_BLOCK_BYTES = 1 << 10, /* short, so that reading and writing overlap */
    TRANSPOSED_COLUMNS = 64,
    LONG_ROW = 64,         /* worth a call of each loop */
    TASK_BYTES = 96 << 10, /* passing through simple steps */
    TASKS_PER_THREAD = 8,
    MAX_REGISTERS = SCRATCH_BYTES / (MAP_GRANULE * 8 + MAP_LOAD_SLACK),
};

enum {
    COLUMNS,
    ROWS,
    PLANES,
    BLOCK_AXES
};

typedef struct cpu_step {
    map_loop *loop; /* NULL for a leaf */
    dlp_op op;
    int32_t view;
    int32_t place, operands[3]; /* registers; the first operand stands in for any that are missing */
    int32_t width, operand_widths[3];
    uint64_t bits;
} cpu_step;

typedef struct map_launch {
    dlpi_launch base;
    const map_loops *loops;
    cpu_device *device;
    host_operand origins[STRIDED_MAX_VIEWS];
    strided_loops axes;
    ptrdiff_t sizes[BLOCK_AXES], register_bytes; /* of a block */
    int64_t blocks, tasks;
    bool streams, checks_overflow;
    _Atomic bool has_overflowed;
    int32_t registers, step_count;
    cpu_step steps[];
} map_launch;

/* Where a register's value is: in its array, or in a view whose rows are dense and evenly spaced. */
typedef struct rows_at {
    uint8_t *data;
    ptrdiff_t gap; /* from the end of one row to the next */
} rows_at;

/* What a leaf's array holds, so that a block that repeats is not made again. */
typedef struct held_block {
    int64_t offset;
    ptrdiff_t columns, count;
} held_block;

typedef struct map_worker {
    _Alignas(CACHE_LINE_BYTES) uint8_t scratch[SCRATCH_BYTES];
    _Alignas(CACHE_LINE_BYTES) uint8_t tails[4][MAP_GRANULE * 8];
    map_launch *launch;
    ptrdiff_t sizes[BLOCK_AXES], count; /* of this block */
    int64_t offsets[STRIDED_MAX_VIEWS];
    held_block held[STRIDED_MAX_VIEWS];
    rows_at values[MAX_REGISTERS];
    output_stream stream;
} worker;

static uint8_t *own_array(worker *work, const cpu_step *step) {
    return work->scratch + step->place * work->launch->register_bytes;
}

/* Its `data` is left for the caller. */
static void describe_block(const worker *work, int32_t view, ptrdiff_t width, map_block *block) {
    const strided_axis *axes = work->launch->axes.axes;
    block->width = width;
    block->columns = work->sizes[COLUMNS];
    block->rows = work->sizes[ROWS];
    block->planes = work->sizes[PLANES];
    block->column_stride = (ptrdiff_t)axes[COLUMNS].strides[view];
    block->row_stride = (ptrdiff_t)axes[ROWS].strides[view];
    block->plane_stride = (ptrdiff_t)axes[PLANES].strides[view];
}

static uint8_t *start_of(const worker *work, int32_t view) {
    const host_operand *origin = &work->launch->origins[view];
    return origin->memory->host + (origin->offset + work->offsets[view]);
}

/* Whether the loops can use the view's part of this block where it lies, and with what gap. */
static inline bool is_usable_in_place(const worker *work, int32_t view, ptrdiff_t width, ptrdiff_t *gap) {
    const strided_axis *axes = work->launch->axes.axes;
    const ptrdiff_t row_stride = (ptrdiff_t)axes[ROWS].strides[view];
    *gap = work->count > work->sizes[COLUMNS] ? row_stride - work->sizes[COLUMNS] * width : 0;
    return axes[COLUMNS].strides[view] == width &&
           (work->sizes[PLANES] == 1 || axes[PLANES].strides[view] == work->sizes[ROWS] * row_stride) &&
           (*gap == 0 || (row_stride != 0 && work->sizes[COLUMNS] >= LONG_ROW));
}

/* Whether the view's array already has this block. If not, the caller must fill it. */
static bool holds_block(worker *work, int32_t view) {
    held_block *held = &work->held[view];
    const ptrdiff_t columns = work->sizes[COLUMNS];
    if (held->offset == work->offsets[view] && held->count >= work->count &&
        (work->count == columns ? held->columns >= columns : held->columns == columns))
        return true;
    *held = (held_block){work->offsets[view], columns, work->count};
    return false;
}

/* Along a row the index moves by 1, -1 or not at all, so the mask has one edge at most. */
static void mark_below(uint8_t *to, const map_block *block, int64_t bound) {
    const ptrdiff_t stride = block->column_stride;
    for (ptrdiff_t plane = 0; plane < block->planes; plane++, bound -= block->plane_stride) {
        int64_t room = bound;
        for (ptrdiff_t row = 0; row < block->rows; row++, room -= block->row_stride, to += block->columns) {
            const ptrdiff_t edge =
                stride == 0 ? block->columns
                            : (ptrdiff_t)clamp_i64(stride > 0 ? room : 1 - room, 0, block->columns);
            const bool starts_below = stride == 0 ? room > 0 : stride > 0;
            memset(to, starts_below, (size_t)edge);
            memset(to + edge, !starts_below, (size_t)(block->columns - edge));
        }
    }
}

static void read_leaf(worker *work, const cpu_step *step) {
    rows_at *value = &work->values[step->place];
    if (step->op == DLP_OP_INPUT && is_usable_in_place(work, step->view, step->width, &value->gap)) {
        value->data = start_of(work, step->view);
        return;
    }
    *value = (rows_at){own_array(work, step), 0};
    if (holds_block(work, step->view))
        return;
    map_block block;
    describe_block(work, step->view, step->width, &block);
    block.data = step->op == DLP_OP_INPUT ? start_of(work, step->view) : value->data;
    if (step->op == DLP_OP_INPUT)
        work->launch->loops->load(value->data, &block);
    else if (step->op == DLP_OP_INDEX)
        work->launch->loops->count(&block, work->offsets[step->view]);
    else
        mark_below(value->data, &block, (int64_t)step->bits - work->offsets[step->view]);
}

/* What is left after the last whole granule goes through arrays that are long enough. */
static void run_tail(worker *work, const cpu_step *step, uint8_t *to, uint8_t *const *from, ptrdiff_t count) {
    const int32_t *widths = step->operand_widths;
    const ptrdiff_t tail = count % MAP_GRANULE;
    for (int32_t k = 0; k < 3; k++)
        copy_short(work->tails[k], from[k] + (count - tail) * widths[k], tail * widths[k]);
    step->loop(work->tails[3], work->tails[0], work->tails[1], work->tails[2], MAP_GRANULE);
    copy_short(to + (count - tail) * step->width, work->tails[3], tail * step->width);
}

/* A line's tail steps back over the granule before, unless there is none or the line is overwritten in place.
 */
static void run_lines(worker *work, const cpu_step *step, rows_at to, ptrdiff_t lines, ptrdiff_t count) {
    map_loop *const loop = step->loop;
    const rows_at a = work->values[step->operands[0]];
    const rows_at b = work->values[step->operands[1]];
    const rows_at c = work->values[step->operands[2]];
    const ptrdiff_t widths[] = {step->operand_widths[0], step->operand_widths[1], step->operand_widths[2],
                                step->width};
    const ptrdiff_t strides[] = {count * widths[0] + a.gap, count * widths[1] + b.gap,
                                 count * widths[2] + c.gap, count * widths[3] + to.gap};
    const ptrdiff_t whole = count & -MAP_GRANULE;
    const ptrdiff_t last = count - MAP_GRANULE;
    const bool steps_back = whole > 0 && to.data != a.data && to.data != b.data && to.data != c.data;
    for (ptrdiff_t line = 0; line < lines; line++) {
        uint8_t *const from[] = {a.data + line * strides[0], b.data + line * strides[1],
                                 c.data + line * strides[2]};
        uint8_t *const start = to.data + line * strides[3];
        if (whole > 0)
            loop(start, from[0], from[1], from[2], whole);
        if (whole < count && steps_back)
            loop(start + last * widths[3], from[0] + last * widths[0], from[1] + last * widths[1],
                 from[2] + last * widths[2], MAP_GRANULE);
        else if (whole < count)
            run_tail(work, step, start, (uint8_t *const[]){from[0], from[1], from[2]}, count);
    }
}

/* A step may take only a few dozen cycles, so the usual way to its loop is kept short. */
static inline void run_step(worker *work, const cpu_step *step, rows_at to) {
    const rows_at *a = &work->values[step->operands[0]];
    const rows_at *b = &work->values[step->operands[1]];
    const rows_at *c = &work->values[step->operands[2]];
    if (to.gap | a->gap | b->gap | c->gap)
        run_lines(work, step, to, work->sizes[PLANES] * work->sizes[ROWS], work->sizes[COLUMNS]);
    else if (work->count & (MAP_GRANULE - 1))
        run_lines(work, step, to, 1, work->count);
    else
        step->loop(to.data, a->data, b->data, c->data, work->count);
}

static inline void evaluate(worker *work, const cpu_step *step) {
    if (step->loop)
        run_step(work, step, (rows_at){work->values[step->place].data, 0});
    else if (step->op != DLP_OP_CONSTANT)
        read_leaf(work, step);
}

/* `output` has the block's shape. */
static void store(worker *work, map_block *output, rows_at value) {
    if (value.data == output->data)
        return;
    if (value.gap == 0) {
        work->launch->loops->store(output, value.data);
        return;
    }
    map_block one = *output;
    one.planes = one.rows = 1;
    for (ptrdiff_t line = 0; line < output->planes * output->rows; line++) {
        one.data =
            output->data + line / output->rows * one.plane_stride + line % output->rows * one.row_stride;
        work->launch->loops->store(&one, value.data + line * (one.columns * one.width + value.gap));
    }
}

static void check_overflow(worker *work, rows_at value) {
    const ptrdiff_t count = value.gap == 0 ? work->count : work->sizes[COLUMNS];
    const ptrdiff_t stride = count * (ptrdiff_t)sizeof(float) + value.gap;
    for (ptrdiff_t line = 0; line * count < work->count; line++)
        if (work->launch->loops->overflows_fp16((const void *)(value.data + line * stride), count))
            work->launch->has_overflowed = true;
}

static void run_block(worker *work) {
    const map_launch *launch = work->launch;
    const cpu_step *last = &launch->steps[launch->step_count - 1];
    for (const cpu_step *step = launch->steps; step < last; step++)
        evaluate(work, step);
    if (launch->checks_overflow)
        check_overflow(work, work->values[last->operands[0]]);
    rows_at to = {start_of(work, 0), 0};
    const bool is_direct = is_usable_in_place(work, 0, last->width, &to.gap);
    const bool streams = launch->streams && is_direct && to.gap == 0;
    if (streams)
        to.data = dlpi_stream_reserve(&work->stream, to.data);
    if (last->loop && is_direct) {
        run_step(work, last, to);
    } else {
        map_block output = {.data = to.data};
        describe_block(work, 0, last->width, &output);
        evaluate(work, last);
        store(work, &output, work->values[last->place]);
    }
    if (streams)
        dlpi_stream_commit(&work->stream, work->count * last->width);
}

static void start_worker(worker *work, map_launch *launch) {
    work->launch = launch;
    for (int32_t i = 0; i < launch->axes.view_count; i++)
        work->held[i] = (held_block){0};
    const ptrdiff_t count = launch->sizes[PLANES] * launch->sizes[ROWS] * launch->sizes[COLUMNS];
    for (cpu_step *step = launch->steps; step < launch->steps + launch->step_count; step++) {
        work->values[step->place] = (rows_at){own_array(work, step), 0};
        if (step->op == DLP_OP_CONSTANT)
            launch->loops->load(own_array(work, step),
                                &(map_block){(uint8_t *)&step->bits, 1, 1, count, .width = step->width});
    }
    dlpi_stream_open(&work->stream, &launch->device->loops.remap.stream);
}

static void run_task(const void *user, int64_t task) {
    map_launch *launch = (map_launch *)user;
    const strided_axis *axes = launch->axes.axes;
    worker *work = &launch->device->map_workers[dlpi_thread_number()];
    start_worker(work, launch);
    int64_t outer = share_start(launch->blocks, task, launch->tasks);
    int64_t left = share_start(launch->blocks, task + 1, launch->tasks) - outer;
    int64_t at[BLOCK_AXES] = {0};
    for (int32_t axis = 0; axis < BLOCK_AXES && outer > 0; axis++) {
        const int64_t blocks = ceil_div(axes[axis].size, launch->sizes[axis]);
        at[axis] = outer % blocks * launch->sizes[axis];
        outer /= blocks;
    }
    for (; left > 0; outer++) {
        int64_t offsets[STRIDED_MAX_VIEWS] = {0};
        dlpi_strided_locate(&launch->axes, BLOCK_AXES, outer, offsets);
        for (int32_t moved = 0; left > 0 && moved < BLOCK_AXES; left--) {
            for (int32_t axis = 0; axis < BLOCK_AXES; axis++)
                work->sizes[axis] = (ptrdiff_t)min_i64(launch->sizes[axis], axes[axis].size - at[axis]);
            work->count = work->sizes[PLANES] * work->sizes[ROWS] * work->sizes[COLUMNS];
            for (int32_t i = 0; i < launch->axes.view_count; i++)
                work->offsets[i] = offsets[i] + at[PLANES] * axes[PLANES].strides[i] +
                                   at[ROWS] * axes[ROWS].strides[i] + at[COLUMNS] * axes[COLUMNS].strides[i];
            run_block(work);
            for (moved = 0; moved < BLOCK_AXES && (at[moved] += launch->sizes[moved]) >= axes[moved].size;
                 moved++)
                at[moved] = 0;
        }
    }
    if (launch->streams)
        dlpi_stream_close(&work->stream);
}

static dlp_status run(dlpi_launch *base) {
    map_launch *launch = (map_launch *)base;
    launch->has_overflowed = false;
    dlpi_parallel_for(launch->device, launch->tasks, run_task, launch);
    dlpi_count_launch(&launch->device->base, launch->loops->name);
    return dlpi_report_overflow(launch->has_overflowed);
}

static void destroy(dlpi_launch *launch) {
    free(launch);
}

static bool is_uniform(const map_program *program, const map_step *step) {
    bool uniform = step->op == DLP_OP_CONSTANT || step->op == DLP_OP_INPUT;
    for (int32_t i = 0; step->op == DLP_OP_INPUT && i < program->loops.rank; i++)
        uniform &= program->loops.axes[i].strides[step->choice] == 0;
    return uniform;
}

static map_loop *find_loop(const map_loops *loops, const map_program *program, const map_step *step) {
    if (dlpi_step_arity(step) == 0)
        return NULL;
    if (step->op == MAP_MULTIPLY_ADD)
        return loops->multiply_add;
    const dlp_dtype type = program->steps[step->operands[dlpi_step_arity(step) - 1]].type;
    if (dlpi_is_shift(step))
        return loops->shifts[step->op == MAP_SHIFT_RIGHT][type];
    if (step->op == DLP_OP_ACTIVATE)
        return loops->activations[step->choice][type == DLP_FLOAT64];
    if ((step->op == DLP_OP_DIV || step->op == DLP_OP_FMOD) && (type == DLP_INT32 || type == DLP_INT64) &&
        is_uniform(program, &program->steps[step->operands[1]]))
        return loops->by_one_divisor[step->op == DLP_OP_FMOD][type == DLP_INT64];
    return step->op == DLP_OP_CAST ? loops->casts[type][step->type] : loops->operations[step->op][type];
}

/* A leaf keeps a register of its own from block to block. Other steps share theirs. */
static void assign_registers(const map_program *program, map_launch *launch) {
    int16_t last_use[MAP_MAX_STEPS];
    for (int32_t i = 0; i < program->step_count; i++) {
        last_use[i] = (int16_t)program->step_count;
        for (int32_t k = 0; k < dlpi_step_arity(&program->steps[i]); k++)
            last_use[program->steps[i].operands[k]] = (int16_t)i;
    }
    int32_t busy_until[MAX_REGISTERS];
    for (int32_t i = 0; i < program->step_count; i++) {
        const map_step *step = &program->steps[i];
        const int32_t arity = dlpi_step_arity(step);
        cpu_step *made = &launch->steps[i];
        *made = (cpu_step){find_loop(launch->loops, program, step),
                           step->op,
                           step->choice,
                           .place = arity == 0 ? launch->registers : 0,
                           .width = dlp_dtype_size(step->type),
                           .bits = step->bits};
        for (int32_t k = 0; k < 3 && arity > 0; k++) {
            const cpu_step *operand = &launch->steps[step->operands[k < arity ? k : 0]];
            made->operands[k] = operand->place;
            made->operand_widths[k] = operand->width;
        }
        while (made->place < launch->registers && busy_until[made->place] >= i)
            made->place++;
        launch->registers += made->place == launch->registers;
        busy_until[made->place] = arity == 0 ? program->step_count : last_use[i];
    }
}

/* An input that is dense along another axis than the output is read in tiles, with that axis as the rows. */
static bool turn_rows_across(const map_program *program, strided_loops *axes) {
    for (int32_t view = 1; view < program->view_count; view++) {
        const int64_t width = dlp_dtype_size(program->views[view].dtype);
        for (int32_t i = 1; i < axes->rank && abs_i64(axes->axes[0].strides[view]) > 4 * width; i++) {
            if (abs_i64(axes->axes[i].strides[view]) == width) {
                const strided_axis across = axes->axes[i];
                axes->axes[i] = axes->axes[1];
                axes->axes[1] = across;
                return true;
            }
        }
    }
    return false;
}

/* Roughly, in passes of an addition. */
static int64_t step_cost(const map_step *step) {
    const bool slow = (step->op >= DLP_OP_SQRT && step->op <= DLP_OP_ERF) ||
                      (step->op >= DLP_OP_DIV && step->op <= DLP_OP_POW) ||
                      (step->op == DLP_OP_ACTIVATE && step->choice > DLP_LEAKY_RELU);
    return slow ? 5 : step->op != DLP_OP_CONSTANT;
}

static void cut_blocks(const map_program *program, map_launch *launch) {
    ptrdiff_t widest = 1;
    int64_t cost = 0;
    for (int32_t i = 0; i < program->step_count; i++) {
        widest = launch->steps[i].width > widest ? launch->steps[i].width : widest;
        cost += launch->steps[i].width * step_cost(&program->steps[i]);
    }
    const bool transposes = turn_rows_across(program, &launch->axes);
    const strided_axis *axes = launch->axes.axes;
    launch->streams = program->streams && launch->device->loops.remap.stream.write && !transposes;
    const int64_t room =
        SCRATCH_BYTES / max_i64(launch->registers, 1) / CACHE_LINE_BYTES * CACHE_LINE_BYTES - MAP_LOAD_SLACK;
    const int64_t bytes = min_i64(launch->streams ? STREAMED_BLOCK_BYTES : BLOCK_BYTES, room);
    const int64_t elements = bytes / widest / MAP_GRANULE * MAP_GRANULE;
    launch->register_bytes = (ptrdiff_t)bytes + MAP_LOAD_SLACK;
    const int64_t count = dlpi_strided_count(&launch->axes);
    int64_t taken = 1;
    launch->blocks = 1;
    for (int32_t axis = 0; axis < DLP_MAX_RANK; axis++) {
        const int64_t size = axes[axis].size;
        /* A block takes more than one place of an axis only if it has all of those within. */
        const bool may_grow = axis < BLOCK_AXES && (launch->blocks == 1 || (transposes && axis == ROWS));
        const int64_t most = !may_grow                       ? 1
                             : transposes && axis == COLUMNS ? min_i64(elements, TRANSPOSED_COLUMNS)
                                                             : elements;
        int64_t part = size;
        if (size > 1 && size * taken > most) {
            /* Whole granules are best. */
            const int64_t multiple = MAP_GRANULE / gcd_i64(taken, MAP_GRANULE);
            part = max_i64(most / taken, 1);
            part -= part > multiple ? part % multiple : 0;
            launch->blocks *= ceil_div(size, part);
        }
        if (axis < BLOCK_AXES)
            launch->sizes[axis] = (ptrdiff_t)part;
        taken *= part;
    }
    launch->tasks = clamp_i64(count / ceil_div(TASK_BYTES, cost + 1), 1,
                              min_i64(launch->blocks, (int64_t)launch->device->threads * TASKS_PER_THREAD));
}

dlp_status dlpi_cpu_map(dlpi_device *base, const map_job *job, dlpi_launch **launch) {
    cpu_device *device = (cpu_device *)base;
    map_program *program = NULL;
    TRY(dlpi_map_compile(job, true, &program));
    if (!device->map_workers) {
        device->map_workers = dlpi_os_allocate((size_t)device->threads * sizeof(worker));
        for (int32_t i = 0; device->map_workers && i < device->threads; i++)
            memset(device->map_workers[i].tails, 0, sizeof device->map_workers[i].tails);
    }
    map_launch *made =
        device->map_workers ? malloc(sizeof *made + (size_t)program->step_count * sizeof *made->steps) : NULL;
    if (made) {
        *made = (map_launch){.base = {.run = run, .destroy = destroy},
                             .loops = device->loops.map,
                             .device = device,
                             .axes = program->loops,
                             .checks_overflow = program->checks_overflow,
                             .step_count = program->step_count};
        for (int32_t i = 0; i < program->view_count; i++)
            made->origins[i] = (host_operand){program->views[i].memory, program->views[i].offset};
        assign_registers(program, made);
        cut_blocks(program, made);
        *launch = &made->base;
    }
    free(program);
    return made ? DLP_OK : NO_HOST_MEMORY("a launch");
}
