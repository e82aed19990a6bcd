#include <dlprim/dlpack.h>

#include "backend/opencl/opencl.h"
#include "base/error.h"
#include "base/shape.h"
#include "runtime/tensor.h"

#include <stdlib.h>
#include <string.h>

/* DLPack's layout is fixed, so it is spelt out here and the library needs no header for it.
 * The tests use the real one. */
typedef struct dlpack_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t type_code, type_bits;
    uint16_t type_lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} dlpack_tensor;

typedef struct DLManagedTensor {
    dlpack_tensor tensor;
    void *manager;
    void (*deleter)(struct DLManagedTensor *self);
} unversioned_tensor;

typedef struct DLManagedTensorVersioned {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    dlpack_tensor tensor;
} versioned_tensor;

enum {
    MAJOR_VERSION = 1,
    FLAG_READ_ONLY = 1
};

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

static dlp_status import(dlp_context *context, const dlpack_tensor *managed, dlp_tensor *tensor) {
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
    return dlpi_tensor_adopt(made, made.strides, tensor);
}

static dlp_status check_import(const void *managed, dlp_tensor *tensor) {
    REQUIRE_POINTER(tensor);
    *tensor = (dlp_tensor){0};
    REQUIRE_POINTER(managed);
    return DLP_OK;
}

static void delete_unversioned_import(void *owner) {
    unversioned_tensor *managed = owner;
    if (managed->deleter)
        managed->deleter(managed);
}

dlp_status dlp_tensor_from_dlpack(dlp_context *context, unversioned_tensor *managed, dlp_tensor *tensor) {
    TRY(dlpi_within("tensor_from_dlpack", check_import(managed, tensor)));
    TRY(dlpi_within("tensor_from_dlpack", import(context, &managed->tensor, tensor)));
    tensor->buffer->on_release = delete_unversioned_import;
    tensor->buffer->owner = managed;
    return DLP_OK;
}

static void delete_versioned_import(void *owner) {
    versioned_tensor *managed = owner;
    if (managed->deleter)
        managed->deleter(managed);
}

static dlp_status import_versioned(dlp_context *context, versioned_tensor *managed, dlp_tensor *tensor) {
    TRY(check_import(managed, tensor));
    if (managed->major != MAJOR_VERSION)
        return FAIL(DLP_UNSUPPORTED, "it is of DLPack %" PRIu32 ".%" PRIu32 ", not 1.x", managed->major,
                    managed->minor);
    TRY(import(context, &managed->tensor, tensor));
    dlp_buffer *buffer = tensor->buffer;
    buffer->is_constant = managed->flags & FLAG_READ_ONLY;
    buffer->memory->read_only |= buffer->is_constant;
    buffer->on_release = delete_versioned_import;
    buffer->owner = managed;
    return DLP_OK;
}

dlp_status dlp_tensor_from_dlpack_versioned(dlp_context *context, versioned_tensor *managed,
                                            dlp_tensor *tensor) {
    return dlpi_within("tensor_from_dlpack_versioned", import_versioned(context, managed, tensor));
}

/* Either form points into `tensor`, whose buffer it holds. */
typedef struct exported_tensor {
    unversioned_tensor unversioned;
    versioned_tensor versioned;
    dlp_tensor tensor;
} exported_tensor;

static void delete_export(exported_tensor *exported) {
    dlp_buffer_release(exported->tensor.buffer);
    free(exported);
}

static void delete_unversioned_export(unversioned_tensor *managed) {
    delete_export(managed->manager);
}

static void delete_versioned_export(versioned_tensor *managed) {
    delete_export(managed->manager);
}

static dlp_status export_tensor(const dlp_tensor *tensor, const void *managed, bool is_versioned,
                                exported_tensor **exported) {
    REQUIRE_POINTER(managed);
    footprint bytes;
    TRY(dlpi_tensor_check(tensor, &bytes));
    TRY(dlpi_check_acquired(tensor->buffer));
    if (tensor->buffer->is_constant && !is_versioned)
        return INVALID("the buffer is read-only, which only dlp_tensor_to_dlpack_versioned can say");
    exported_tensor *made = *exported = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a DLPack tensor");
    const dlpi_memory *memory = tensor->buffer->memory;
    const bool opencl = tensor->buffer->context->device->info.backend == DLP_BACKEND_OPENCL;
    made->tensor = *tensor;
    const dlpack_tensor described = {
        /* Many readers ignore byte_offset, so on the host it goes into the pointer. */
        .data = opencl           ? memory->handle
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
    };
    made->unversioned = (unversioned_tensor){described, made, delete_unversioned_export};
    made->versioned = (versioned_tensor){
        MAJOR_VERSION, 0, made, delete_versioned_export, memory->read_only ? FLAG_READ_ONLY : 0, described};
    dlp_buffer_retain(tensor->buffer);
    return DLP_OK;
}

dlp_status dlp_tensor_to_dlpack(const dlp_tensor *tensor, unversioned_tensor **managed) {
    exported_tensor *exported = NULL;
    const dlp_status status = export_tensor(tensor, managed, false, &exported);
    if (managed)
        *managed = exported ? &exported->unversioned : NULL;
    return dlpi_within("tensor_to_dlpack", status);
}

dlp_status dlp_tensor_to_dlpack_versioned(const dlp_tensor *tensor, versioned_tensor **managed) {
    exported_tensor *exported = NULL;
    const dlp_status status = export_tensor(tensor, managed, true, &exported);
    if (managed)
        *managed = exported ? &exported->versioned : NULL;
    return dlpi_within("tensor_to_dlpack_versioned", status);
}
