#include <dlprim/dlpack.h>

#include "core/error.h"
#include "core/shape.h"
#include "opencl/opencl.h"
#include "runtime/tensor.h"

#include <stdlib.h>
#include <string.h>

/* DLPack's layout is fixed, so it is spelt out here and the library needs no header for it.
 * The tests use the real one. */
typedef struct DLManagedTensor {
    void *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t type_code, type_bits;
    uint16_t type_lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
    void *manager;
    void (*deleter)(struct DLManagedTensor *self);
} dlpack_tensor;

enum {
    DEVICE_CPU = 1,
    DEVICE_PINNED_HOST = 3,
    DEVICE_OPENCL = 4
};

enum {
    CODE_INT = 0,
    CODE_UINT = 1,
    CODE_FLOAT = 2,
    CODE_BFLOAT = 4,
    CODE_BOOL = 6
};

static const uint8_t type_codes[DLP_DTYPE_COUNT] = {
    [DLP_FLOAT32] = CODE_FLOAT, [DLP_FLOAT16] = CODE_FLOAT, [DLP_BFLOAT16] = CODE_BFLOAT,
    [DLP_FLOAT64] = CODE_FLOAT, [DLP_INT8] = CODE_INT,      [DLP_INT16] = CODE_INT,
    [DLP_INT32] = CODE_INT,     [DLP_INT64] = CODE_INT,     [DLP_UINT8] = CODE_UINT,
    [DLP_UINT16] = CODE_UINT,   [DLP_UINT32] = CODE_UINT,   [DLP_UINT64] = CODE_UINT,
    [DLP_BOOL] = CODE_BOOL,
};

static dlp_status find_dtype(const dlpack_tensor *managed, dlp_dtype *dtype) {
    for (int32_t i = 0; i < DLP_DTYPE_COUNT && managed->type_lanes == 1; i++) {
        *dtype = (dlp_dtype)i;
        if (type_codes[i] == managed->type_code && 8 * dlp_dtype_size(*dtype) == managed->type_bits)
            return DLP_OK;
    }
    return FAIL(DLP_UNSUPPORTED, "no dlp_dtype has code %d, %d bits and %d lanes", managed->type_code,
                managed->type_bits, managed->type_lanes);
}

/* DLPack gives no size, so the buffer is the bytes that the view touches. */
static dlp_status wrap_host(dlp_context *context, const dlpack_tensor *managed, dlp_tensor *tensor) {
    footprint bytes;
    int64_t size = 0;
    if (!dlpi_footprint(&tensor->shape, tensor->strides, 0, dlp_dtype_size(tensor->dtype), &bytes) ||
        __builtin_sub_overflow(bytes.end, bytes.low, &size))
        return INVALID("the strides of %s overflow 64 bits", SHAPE_TEXT(tensor->shape));
    uint8_t *first = managed->data ? (uint8_t *)managed->data + managed->byte_offset + bytes.low : NULL;
    TRY(dlp_buffer_wrap(context, first, size, &tensor->buffer));
    tensor->offset = -bytes.low;
    return DLP_OK;
}

static void call_deleter(void *owner) {
    dlpack_tensor *managed = owner;
    if (managed->deleter)
        managed->deleter(managed);
}

static dlp_status import(dlp_context *context, dlpack_tensor *managed, dlp_tensor *tensor) {
    REQUIRE_POINTER(tensor);
    *tensor = (dlp_tensor){0};
    REQUIRE_POINTER(managed);
    if (managed->byte_offset > INT64_MAX)
        return INVALID("byte_offset %" PRIu64 " is past any buffer", managed->byte_offset);
    dlp_tensor made = {.offset = (int64_t)managed->byte_offset};
    TRY(find_dtype(managed, &made.dtype));
    TRY(dlp_shape_from_range(managed->shape, managed->rank, &made.shape));
    dlpi_dense_strides(&made.shape, made.strides);
    if (managed->strides)
        memcpy(made.strides, managed->strides, (size_t)managed->rank * sizeof made.strides[0]);

    if (managed->device_type == DEVICE_OPENCL)
        TRY(dlpi_buffer_wrap_opencl(context, managed->data, &made.buffer));
    else if (managed->device_type == DEVICE_CPU || managed->device_type == DEVICE_PINNED_HOST)
        TRY(wrap_host(context, managed, &made));
    else
        return FAIL(DLP_UNSUPPORTED, "device type %" PRId32 " is neither kDLCPU nor kDLOpenCL",
                    managed->device_type);
    TRY(dlpi_tensor_adopt(made, made.strides, tensor));
    tensor->buffer->on_release = call_deleter;
    tensor->buffer->owner = managed;
    return DLP_OK;
}

dlp_status dlp_tensor_from_dlpack(dlp_context *context, struct DLManagedTensor *managed, dlp_tensor *tensor) {
    return dlpi_within("tensor_from_dlpack", import(context, managed, tensor));
}

typedef struct exported_tensor {
    dlpack_tensor managed;
    dlp_tensor tensor;
} exported_tensor;

static void delete_export(dlpack_tensor *managed) {
    exported_tensor *exported = managed->manager;
    dlp_buffer_release(exported->tensor.buffer);
    free(exported);
}

static dlp_status export_tensor(const dlp_tensor *tensor, dlpack_tensor **managed) {
    REQUIRE_POINTER(managed);
    *managed = NULL;
    footprint bytes;
    TRY(dlpi_tensor_check(tensor, &bytes));
    exported_tensor *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a DLPack tensor");
    const dlpi_memory *memory = tensor->buffer->memory;
    const bool opencl = tensor->buffer->context->device->info.backend == DLP_BACKEND_OPENCL;
    made->tensor = *tensor;
    made->managed = (dlpack_tensor){
        /* Many readers ignore byte_offset, so on the host it goes into the pointer. */
        .data = opencl           ? dlpi_opencl_memory_handle(memory)
                : tensor->offset ? memory->host + tensor->offset
                                 : memory->host,
        .byte_offset = opencl ? (uint64_t)tensor->offset : 0,
        .device_type = opencl ? DEVICE_OPENCL : DEVICE_CPU,
        .rank = tensor->shape.rank,
        .type_code = type_codes[tensor->dtype],
        .type_bits = (uint8_t)(8 * dlp_dtype_size(tensor->dtype)),
        .type_lanes = 1,
        .shape = made->tensor.shape.dims,
        .strides = made->tensor.strides,
        .manager = made,
        .deleter = delete_export,
    };
    tensor->buffer->holders++;
    *managed = &made->managed;
    return DLP_OK;
}

dlp_status dlp_tensor_to_dlpack(const dlp_tensor *tensor, struct DLManagedTensor **managed) {
    return dlpi_within("tensor_to_dlpack", export_tensor(tensor, managed));
}
