#include "backend/opencl/generate/strided.h"

#include "base/integer.h"
#include "schedule/common/divisor.h"

void dlpi_list_divisor(index_list *list, int64_t size) {
    const divisor by = dlpi_divisor(size);
    dlpi_list_index(list, by.size);
    dlpi_list_index(list, by.magic);
    dlpi_list_index(list, by.shift);
}

size_t dlpi_list_grid(const opencl_device *device, const strided_loops *loops, int64_t chunk, int64_t repeats,
                      index_list *list, kernel_request *request) {
    const bool on_cpu = device->can.schedule == SCHEDULE_CPU;
    const int64_t length = loops->axes[0].size;
    const int64_t rows = loops->axes[1].size;
    const int64_t chunk_rows = on_cpu ? ceil_div(chunk, length) : 1;
    strided_loops grid = *loops;
    grid.axes[0].size = on_cpu ? max_i64(length / chunk, 1) : ceil_div(length, chunk);
    grid.axes[1].size = ceil_div(rows, chunk_rows);
    request->items = dlpi_strided_count(&grid) * repeats;
    const int64_t sizes[] = {request->items, length, rows, chunk, chunk_rows, grid.rank};
    for (int32_t i = 0; i < COUNT_OF(sizes); i++)
        dlpi_list_index(list, sizes[i]);

    /* Programs have room for 4 axes or for all of them, so that a new rank rarely compiles. */
    const int32_t axes = grid.rank <= 4 && device->choice != CHOICE_GENERAL ? 4 : DLP_MAX_RANK;
    for (int32_t i = 0; i < axes; i++) {
        dlpi_list_divisor(list, grid.axes[i].size);
        for (int32_t view = 0; view < grid.view_count; view++)
            dlpi_list_index(list, grid.axes[i].strides[view]);
    }
    dlpi_text_add(&request->definitions, "#define VIEWS %" PRId32 "\n#define AXES %" PRId32 "\n",
                  grid.view_count, axes);
    return dlpi_request_pack(request, list->values, list->count);
}

const char *dlpi_kernel_type(dlp_dtype dtype) {
    static const char *const names[DLP_DTYPE_COUNT] = {"float", "ushort", "ushort", "double", "char",
                                                       "short", "int",    "long",   "uchar",  "ushort",
                                                       "uint",  "ulong",  "uchar"};
    return names[dtype];
}
