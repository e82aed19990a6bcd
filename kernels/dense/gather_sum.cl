/* An item sums four channels of one row. QUADS says that every four are whole and aligned. */
#include "kernels/common/elements.cl"
#include "primitive/dense_types.h"

__kernel void gather_sum(ARGUMENTS) {
    const index_t channel = 4 * (index_t)get_global_id(0);
    const index_t row = get_global_id(1);
    const index_t batch = get_global_id(2);
    if (channel >= shape.channels || row >= shape.rows)
        return;
    const index_t count = shape.channels - channel;
    const index_t first = table_offset + 4 * (batch * shape.table_rows * shape.channels + channel);
    float4 sum = 0;
    for (index_t k = 0; k < shape.terms; k++) {
        const index_t term = 4 * ((batch * shape.terms + k) * shape.rows + row);
        const index_t index = READ(int, indices, indices_offset + term);
        if ((unsigned_index_t)index >= (unsigned_index_t)shape.table_rows)
            continue;
        const index_t from = first + 4 * index * shape.channels;
        sum += READ(float, weights, weights_offset + term) *
               (QUADS ? read_aligned(table, from) : read_elements(table, from, 4, count));
    }
    __global uchar *to =
        output + (output_offset + 4 * ((batch * shape.rows + row) * shape.channels + channel));
    if (QUADS)
        store_aligned(to, sum);
    else
        store_elements(to, 4, count, sum);
}
