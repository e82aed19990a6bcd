/* A resample in the desktop and mobile schedules. A work-item makes four neighbouring elements or pixels in
 * each row of a band, so that float32 leaves in 16-byte stores and neighbouring items read neighbouring
 * bytes. LOOP_FILE defines make_band. */
#include LOOP_FILE

__kernel void resample_quads(ARGUMENTS) {
    const resample_grid *grid = &params.grid;
    if (get_global_id(0) >= (size_t)grid->tasks)
        return;
    index_t rest = get_global_id(0);
    const index_t first = 4 * take_remainder(&rest, grid->by_quads);
    const int y = take_remainder(&rest, grid->by_bands) * grid->band;
    index_t from = 0;
    index_t to = dst_offset + y * grid->dst_row_stride;
    /* A constant count, because an argument that is indexed by a variable is copied to slow memory. */
#pragma unroll
    for (int axis = RESAMPLE_MAX_CARRIED - 1; axis >= 0; axis--) {
        if (axis < grid->rank) {
            const index_t index = take_remainder(&rest, grid->by_carried[axis]);
            from += index * grid->carried[axis].src_stride;
            to += index * grid->carried[axis].dst_stride;
        }
    }
    __global const region_table *region =
        (__global const region_table *)((__global const resample_colour *)table + 1) + rest;
    quad_source source;
    source.planes[0] = src0_offset + from;
    source.planes[1] = src1_offset + from;
    source.planes[2] = src2_offset + from;
    source.row_weights = (__global const float *)(table + region->rows.weights);
    source.column_weights = (__global const float *)(table + region->columns.weights);
    source.colour = params.colour;
    __global uchar *output = dst + to + rest * grid->dst_region_stride;
    make_band(&source, src0, src1, src2, grid, table, region, y, first, output);
}
