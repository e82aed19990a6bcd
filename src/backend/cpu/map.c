/* Runs an expression step by step over blocks that stay in the first cache. A block is whole rows if they are
 * short, and part of one if not. A step reads and writes a view in place where it can, and a scratch array,
 * here called a register, where it cannot. */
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

typedef struct cpu_step {
    map_loop *loop; /* NULL for a leaf */
    dlp_op op;
    int32_t view;
    int32_t place, operands[3]; /* registers; the first operand stands in for any that are missing */
    ptrdiff_t width;
    uint64_t bits;
} cpu_step;

typedef struct map_launch {
    dlpi_launch base;
    const map_loops *loops;
    cpu_device *device;
    host_operand origins[STRIDED_MAX_VIEWS];
    strided_loops axes;
    ptrdiff_t columns, rows, register_bytes; /* of a block */
    int64_t column_blocks, row_blocks, blocks, tasks;
    bool streams, checks_overflow;
    _Atomic bool has_overflowed;
    int32_t registers, step_count;
    cpu_step steps[];
} map_launch;

/* Where a register's value is: in its array, or in a view whose rows are dense. */
typedef struct rows_at {
    uint8_t *data;
    ptrdiff_t row_stride, width;
} rows_at;

typedef struct map_worker {
    _Alignas(CACHE_LINE_BYTES) uint8_t scratch[SCRATCH_BYTES];
    _Alignas(CACHE_LINE_BYTES) uint8_t tails[4][MAP_GRANULE * 8];
    map_launch *launch;
    ptrdiff_t rows, columns; /* of this block */
    int64_t offsets[STRIDED_MAX_VIEWS];
    map_block loaded[STRIDED_MAX_VIEWS]; /* what each input's array holds, so that one that repeats stays */
    int64_t counted[STRIDED_MAX_VIEWS];  /* and the first value in each index's */
    rows_at values[MAX_REGISTERS];
    output_stream stream;
} worker;

static rows_at row_of(rows_at rows, ptrdiff_t row) {
    rows.data += row * rows.row_stride;
    return rows;
}

static rows_at own_array(worker *work, const cpu_step *step) {
    return (rows_at){work->scratch + step->place * work->launch->register_bytes, work->columns * step->width,
                     step->width};
}

static map_block block_of(const worker *work, int32_t view, ptrdiff_t width) {
    const strided_axis *axes = work->launch->axes.axes;
    const host_operand origin = work->launch->origins[view];
    return (map_block){origin.memory->host + (origin.offset + work->offsets[view]),
                       work->rows,
                       work->columns,
                       work->rows > 1 ? (ptrdiff_t)axes[1].strides[view] : work->columns * width,
                       (ptrdiff_t)axes[0].strides[view],
                       width};
}

static bool is_dense(const map_block *block) {
    return block->column_stride == block->width && block->row_stride == block->columns * block->width;
}

static bool is_usable_in_place(const map_block *block) {
    return is_dense(block) ||
           (block->column_stride == block->width && block->row_stride != 0 && block->columns >= LONG_ROW);
}

/* Whether an array that was filled for `loaded` serves a block which starts at the same place. */
static bool covers(const map_block *loaded, ptrdiff_t rows, ptrdiff_t columns) {
    return rows == 1 ? loaded->columns >= columns : loaded->columns == columns && loaded->rows >= rows;
}

static rows_at read_input(worker *work, const cpu_step *step) {
    const map_block block = block_of(work, step->view, step->width);
    if (is_usable_in_place(&block))
        return (rows_at){block.data, block.row_stride, block.width};
    const rows_at array = own_array(work, step);
    map_block *loaded = &work->loaded[step->view];
    if (loaded->data != block.data || !covers(loaded, block.rows, block.columns)) {
        work->launch->loops->load(array.data, &block);
        *loaded = block;
    }
    return array;
}

static rows_at count_index(worker *work, const cpu_step *step) {
    const strided_axis *axes = work->launch->axes.axes;
    const rows_at array = own_array(work, step);
    const int64_t first = work->offsets[step->view];
    map_block *loaded = &work->loaded[step->view];
    if (!covers(loaded, work->rows, work->columns) || work->counted[step->view] != first) {
        *loaded = (map_block){array.data,
                              work->rows,
                              work->columns,
                              (ptrdiff_t)axes[1].strides[step->view],
                              (ptrdiff_t)axes[0].strides[step->view],
                              step->width};
        work->counted[step->view] = first;
        work->launch->loops->count(loaded, first);
    }
    return array;
}

/* Along a row the index moves by 1, -1 or not at all, so the mask has one edge at most. */
static rows_at mark_below(worker *work, const cpu_step *step) {
    const strided_axis *axes = work->launch->axes.axes;
    const rows_at array = own_array(work, step);
    const int64_t stride = axes[0].strides[step->view];
    int64_t room = (int64_t)step->bits - work->offsets[step->view];
    for (ptrdiff_t row = 0; row < work->rows; row++, room -= axes[1].strides[step->view]) {
        const ptrdiff_t edge = stride == 0
                                   ? work->columns
                                   : (ptrdiff_t)clamp_i64(stride > 0 ? room : 1 - room, 0, work->columns);
        uint8_t *to = row_of(array, row).data;
        const bool starts_below = stride == 0 ? room > 0 : stride > 0;
        memset(to, starts_below, (size_t)edge);
        memset(to + edge, !starts_below, (size_t)(work->columns - edge));
    }
    return array;
}

/* What is left after the last whole granule. It steps back over that one, unless the line is too short or is
 * overwritten in place. Then it goes through arrays that are long enough. */
static void run_tail(worker *work, const cpu_step *step, rows_at to, const rows_at *from, ptrdiff_t count) {
    const bool is_apart = to.data != from[0].data && to.data != from[1].data && to.data != from[2].data;
    if (count > MAP_GRANULE && is_apart) {
        const ptrdiff_t at = count - MAP_GRANULE;
        step->loop(to.data + at * to.width, from[0].data + at * from[0].width,
                   from[1].data + at * from[1].width, from[2].data + at * from[2].width, MAP_GRANULE);
        return;
    }
    const ptrdiff_t tail = count % MAP_GRANULE;
    for (int32_t k = 0; k < 3; k++)
        copy_short(work->tails[k], from[k].data + (count - tail) * from[k].width, tail * from[k].width);
    step->loop(work->tails[3], work->tails[0], work->tails[1], work->tails[2], MAP_GRANULE);
    copy_short(to.data + (count - tail) * to.width, work->tails[3], tail * to.width);
}

static void run_step(worker *work, const cpu_step *step, rows_at to) {
    const rows_at a = work->values[step->operands[0]];
    const rows_at b = work->values[step->operands[1]];
    const rows_at c = work->values[step->operands[2]];
    const ptrdiff_t columns = work->columns;
    const bool is_one_line = to.row_stride == columns * to.width && a.row_stride == columns * a.width &&
                             b.row_stride == columns * b.width && c.row_stride == columns * c.width;
    const ptrdiff_t lines = is_one_line ? 1 : work->rows;
    const ptrdiff_t count = is_one_line ? work->rows * columns : columns;
    for (ptrdiff_t i = 0; i < lines; i++) {
        if (count >= MAP_GRANULE)
            step->loop(row_of(to, i).data, row_of(a, i).data, row_of(b, i).data, row_of(c, i).data,
                       count - count % MAP_GRANULE);
        if (count % MAP_GRANULE != 0)
            run_tail(work, step, row_of(to, i), (const rows_at[]){row_of(a, i), row_of(b, i), row_of(c, i)},
                     count);
    }
}

static void evaluate(worker *work, const cpu_step *step) {
    const rows_at value = step->op == DLP_OP_INPUT      ? read_input(work, step)
                          : step->op == DLP_OP_INDEX    ? count_index(work, step)
                          : step->op == MAP_INDEX_BELOW ? mark_below(work, step)
                                                        : own_array(work, step);
    if (step->loop)
        run_step(work, step, value);
    work->values[step->place] = value;
}

static void store(worker *work, map_block output, rows_at value) {
    if (value.data == output.data)
        return;
    if (value.row_stride == output.columns * output.width) {
        work->launch->loops->store(&output, value.data);
        return;
    }
    output.rows = 1;
    for (ptrdiff_t row = 0; row < work->rows; row++) {
        map_block one = output;
        one.data += row * output.row_stride;
        work->launch->loops->store(&one, value.data + row * value.row_stride);
    }
}

static void check_overflow(worker *work, rows_at value) {
    const ptrdiff_t rows = value.row_stride == work->columns * value.width ? 1 : work->rows;
    for (ptrdiff_t row = 0; row < rows; row++)
        if (work->launch->loops->overflows_fp16((const void *)(value.data + row * value.row_stride),
                                                work->rows / rows * work->columns))
            work->launch->has_overflowed = true;
}

static void run_block(worker *work) {
    const map_launch *launch = work->launch;
    const cpu_step *last = &launch->steps[launch->step_count - 1];
    for (const cpu_step *step = launch->steps; step < last; step++)
        evaluate(work, step);
    if (launch->checks_overflow)
        check_overflow(work, work->values[last->operands[0]]);
    map_block output = block_of(work, 0, last->width);
    const bool streams = launch->streams && is_dense(&output);
    if (streams)
        output.data = dlpi_stream_reserve(&work->stream, output.data);
    if (last->loop && is_usable_in_place(&output)) {
        run_step(work, last, (rows_at){output.data, output.row_stride, output.width});
    } else {
        evaluate(work, last);
        store(work, output, work->values[last->place]);
    }
    if (streams)
        dlpi_stream_commit(&work->stream, output.rows * output.row_stride);
}

static void start_worker(worker *work, map_launch *launch) {
    work->launch = launch;
    memset(work->tails, 0, sizeof work->tails);
    memset(work->loaded, 0, (size_t)launch->axes.view_count * sizeof *work->loaded);
    for (int32_t i = 0; i < launch->step_count; i++) {
        cpu_step step = launch->steps[i];
        const map_block repeated = {(uint8_t *)&step.bits, 1, launch->rows * launch->columns,
                                    .width = step.width};
        if (step.op == DLP_OP_CONSTANT)
            launch->loops->load(work->scratch + step.place * launch->register_bytes, &repeated);
    }
    dlpi_stream_open(&work->stream, &launch->device->loops.remap.stream);
}

static void run_task(const void *user, int64_t task) {
    map_launch *launch = (map_launch *)user;
    const strided_axis *axes = launch->axes.axes;
    worker *work = &launch->device->map_workers[dlpi_thread_number()];
    start_worker(work, launch);
    const int64_t first = share_start(launch->blocks, task, launch->tasks);
    int64_t left = share_start(launch->blocks, task + 1, launch->tasks) - first;
    int64_t column = first % launch->column_blocks * launch->columns;
    int64_t row = first / launch->column_blocks % launch->row_blocks * launch->rows;
    for (int64_t plane = first / launch->column_blocks / launch->row_blocks; left > 0; plane++, row = 0) {
        int64_t offsets[STRIDED_MAX_VIEWS] = {0};
        dlpi_strided_locate(&launch->axes, 2, plane, offsets);
        for (; left > 0 && row < axes[1].size; row += launch->rows, column = 0) {
            work->rows = (ptrdiff_t)min_i64(launch->rows, axes[1].size - row);
            for (; left > 0 && column < axes[0].size; column += launch->columns, left--) {
                work->columns = (ptrdiff_t)min_i64(launch->columns, axes[0].size - column);
                for (int32_t i = 0; i < launch->axes.view_count; i++)
                    work->offsets[i] = offsets[i] + row * axes[1].strides[i] + column * axes[0].strides[i];
                run_block(work);
            }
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
    int32_t busy_until[MAX_REGISTERS] = {0};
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
        for (int32_t k = 0; k < 3 && arity > 0; k++)
            made->operands[k] = launch->steps[step->operands[k < arity ? k : 0]].place;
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
    launch->columns =
        (ptrdiff_t)min_i64(axes[0].size, transposes ? min_i64(elements, TRANSPOSED_COLUMNS) : elements);
    /* A number of rows that makes whole granules is best. */
    const int64_t rows = elements / launch->columns;
    const int64_t multiple = MAP_GRANULE / gcd_i64(launch->columns, MAP_GRANULE);
    launch->rows = (ptrdiff_t)min_i64(axes[1].size, rows > multiple ? rows / multiple * multiple : rows);
    launch->column_blocks = ceil_div(axes[0].size, launch->columns);
    launch->row_blocks = ceil_div(axes[1].size, launch->rows);
    const int64_t count = dlpi_strided_count(&launch->axes);
    launch->blocks = count / axes[0].size / axes[1].size * launch->column_blocks * launch->row_blocks;
    launch->tasks = clamp_i64(count / ceil_div(TASK_BYTES, cost + 1), 1,
                              min_i64(launch->blocks, (int64_t)launch->device->threads * TASKS_PER_THREAD));
}

dlp_status dlpi_cpu_map(dlpi_device *base, const map_job *job, dlpi_launch **launch) {
    cpu_device *device = (cpu_device *)base;
    map_program *program = NULL;
    TRY(dlpi_map_compile(job, true, &program));
    if (!device->map_workers)
        device->map_workers = dlpi_os_allocate((size_t)device->threads * sizeof(worker));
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
