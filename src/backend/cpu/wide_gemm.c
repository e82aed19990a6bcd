/* A block is one panel of columns and a stretch of rows. Its part of b is packed, and a is read where it
 * lies. */
#include "backend/cpu/device.h"

#include "base/error.h"
#include "base/integer.h"

#include <string.h>

#define BLOCK_DEPTH 256
#define BLOCK_ROWS 256
#define LEAST_TASK_BYTES (1 << 20) /* of vectors that are multiplied */

/* Its strides are in bytes. */
typedef struct matrices {
    uint8_t *data;
    int64_t batch_stride, row_stride, column_stride;
} matrices;

typedef struct product {
    const cpu_device *device;
    dlp_dtype dtype;
    int64_t width; /* of an element */
    matrices a, b, c;
    int64_t rows, depth, columns;
    int64_t panel_columns, panels, stretches, blocks, task_blocks;
} product;

static uint8_t *element(const matrices *m, int64_t batch, int64_t row, int64_t column) {
    return m->data + batch * m->batch_stride + row * m->row_stride + column * m->column_stride;
}

static matrices transposed(matrices m) {
    return (matrices){m.data, m.batch_stride, m.column_stride, m.row_stride};
}

/* Unlike copy_strided, it leaves a dense row to memcpy, which is faster for rows of several vectors. */
static void copy_row(uint8_t *to, int64_t to_stride, const uint8_t *from, int64_t from_stride, int64_t count,
                     int64_t width) {
    if (to_stride == width && from_stride == width) {
        memcpy(to, from, (size_t)(count * width));
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        if (width == 8)
            memcpy(to + i * to_stride, from + i * from_stride, 8);
        else
            memcpy(to + i * to_stride, from + i * from_stride, 4);
    }
}

static void multiply_block(const product *p, int64_t block, uint8_t *tile) {
    const wide_gemm_loop *loop = p->device->loops.wide_gemm;
    const int64_t batch = block / p->panels / p->stretches;
    const int64_t top = block / p->panels % p->stretches * BLOCK_ROWS;
    const int64_t bottom = min_i64(top + BLOCK_ROWS, p->rows);
    const int64_t column = block % p->panels * p->panel_columns;
    const int64_t columns = min_i64(p->panel_columns, p->columns - column);
    uint8_t *panel = tile + WIDE_TILE_ROWS * loop->row_bytes;
    for (int64_t first = 0; first == 0 || first < p->depth; first += BLOCK_DEPTH) {
        const int64_t depth = min_i64(BLOCK_DEPTH, p->depth - first);
        /* Stale lanes might be denormal, which is slow. */
        if (columns < p->panel_columns)
            memset(panel, 0, (size_t)(depth * loop->row_bytes));
        for (int64_t k = 0; k < depth; k++)
            copy_row(panel + k * loop->row_bytes, p->width, element(&p->b, batch, first + k, column),
                     p->b.column_stride, columns, p->width);
        for (int64_t row = top; row < bottom; row += WIDE_TILE_ROWS) {
            const int64_t count = min_i64(WIDE_TILE_ROWS, bottom - row);
            const uint8_t *rows[WIDE_TILE_ROWS];
            for (int64_t i = 0; i < WIDE_TILE_ROWS; i++)
                rows[i] = depth > 0 ? element(&p->a, batch, row + min_i64(i, count - 1), first) : NULL;
            memset(tile, 0, (size_t)(WIDE_TILE_ROWS * loop->row_bytes));
            for (int64_t i = 0; first > 0 && i < count; i++)
                copy_row(tile + i * loop->row_bytes, p->width, element(&p->c, batch, row + i, column),
                         p->c.column_stride, columns, p->width);
            loop->multiply(p->dtype, rows, p->a.column_stride, panel, depth, tile);
            for (int64_t i = 0; i < count; i++)
                copy_row(element(&p->c, batch, row + i, column), p->c.column_stride,
                         tile + i * loop->row_bytes, p->width, columns, p->width);
        }
    }
}

static void run_task(const void *user, int64_t task) {
    const product *p = user;
    for (int64_t block = task * p->task_blocks; block < min_i64((task + 1) * p->task_blocks, p->blocks);
         block++)
        multiply_block(p, block, dlpi_thread_scratch(p->device));
}

static void multiply(const dense_work *work) {
    cpu_device *device = (cpu_device *)work->device;
    const wide_gemm_shape shape = work->job.product;
    const int64_t width = dlp_dtype_size(work->job.product_type);
    const int64_t a_row = shape.depth * width;
    const int64_t row = shape.columns * width;
    const matrices a = {work->operands[WIDE_A], shape.a_step * shape.rows * a_row, a_row, width};
    const matrices b = {work->operands[WIDE_B], shape.b_step * shape.depth * row, row, width};
    const matrices c = {work->operands[WIDE_OUTPUT], shape.rows * row, row, width};
    product p = {device,
                 work->job.product_type,
                 width,
                 a,
                 b,
                 c,
                 shape.rows,
                 shape.depth,
                 shape.columns,
                 .panel_columns = device->loops.wide_gemm->row_bytes / width};
    /* Vectors go along the rows, if the columns are too few to fill them. */
    if (shape.columns <= WIDE_TILE_ROWS && shape.rows / 2 > WIDE_TILE_ROWS) {
        p.a = transposed(b);
        p.b = transposed(a);
        p.c = transposed(c);
        p.rows = shape.columns;
        p.columns = shape.rows;
    }
    p.panels = ceil_div(p.columns, p.panel_columns);
    p.stretches = ceil_div(p.rows, BLOCK_ROWS);
    p.blocks = shape.batches * p.stretches * p.panels;
    p.task_blocks = ceil_div(LEAST_TASK_BYTES / device->loops.wide_gemm->row_bytes,
                             clamp_i64(p.rows, WIDE_TILE_ROWS, BLOCK_ROWS) * max_i64(p.depth, 1));
    dlpi_parallel_for(device, ceil_div(p.blocks, p.task_blocks), run_task, &p);
}

dlp_status dlpi_cpu_wide_gemm(dlpi_device *device, const dense_job *job, dlpi_launch **launch) {
    if (!dlpi_reserve_scratch((cpu_device *)device))
        return NO_HOST_MEMORY("a launch");
    return dlpi_host_dense_launch(device, job, "wide gemm", multiply, 0, launch);
}
