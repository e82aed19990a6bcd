#include "model/ir/constant.h"

#include "base/element.h"
#include "base/integer.h"
#include "runtime/sharing.h"

#include <dlprim/elementwise.h>

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SMALL_BYTES = 256, /* shapes, axes and scalars, which every new plan reads */
    SMALL_ALIGNMENT = 16,
    STRETCH_BYTES = 1 << 20, /* of a file, that is in memory at once */
};

static dlp_status keep(model_constant made, model_constant **constant) {
    *constant = malloc(sizeof made);
    if (!*constant)
        return NO_HOST_MEMORY("a constant");
    memcpy(*constant, &made, sizeof made);
    return DLP_OK;
}

/* On the host a mapping is the buffer itself, so the pointer outlasts it. */
static dlp_status find_data(dlp_buffer *host, void **data) {
    TRY(dlp_buffer_map(host, DLP_MAP_READ_WRITE, data));
    return dlp_buffer_unmap(host);
}

dlp_status dlpi_constant_adopt(dlp_tensor *host, model_constant **constant) {
    void *data = NULL;
    *constant = NULL;
    dlp_status status = find_data(host->buffer, &data);
    if (status == DLP_OK)
        status =
            keep((model_constant){1, host->dtype, host->shape, .data = data, .host = host->buffer}, constant);
    if (status != DLP_OK)
        dlp_tensor_release(host);
    return status;
}

dlp_status dlpi_constant_create(const model_devices *devices, dlp_dtype dtype, dlp_shape shape,
                                model_constant **constant) {
    dlp_tensor host;
    *constant = NULL;
    TRY(dlp_tensor_create(devices->host, dtype, shape, NULL, &host));
    return dlpi_constant_adopt(&host, constant);
}

dlp_status dlpi_constant_refer(dlp_dtype dtype, dlp_shape shape, const void *stored,
                               const os_mapping *mapping, model_constant **constant) {
    return keep((model_constant){1, dtype, shape, .stored = stored, .mapping = mapping}, constant);
}

static dlp_status settle(dlp_status status, model_constant **constant) {
    if (status != DLP_OK) {
        dlpi_constant_release(*constant);
        *constant = NULL;
    }
    return status;
}

dlp_status dlpi_constant_download(const model_devices *devices, const dlp_tensor *tensor,
                                  model_constant **constant) {
    TRY(dlpi_constant_create(devices, tensor->dtype, tensor->shape, constant));
    return settle(dlp_tensor_download(tensor, (*constant)->data, dlp_tensor_bytes(tensor)), constant);
}

model_constant *dlpi_constant_hold(model_constant *constant) {
    if (constant)
        constant->holders++;
    return constant;
}

void dlpi_constant_release(model_constant *constant) {
    if (!constant || --constant->holders > 0)
        return;
    dlp_buffer_release(constant->host);
    dlp_tensor_release(&constant->device);
    free(constant);
}

int64_t dlpi_constant_bytes(const model_constant *constant) {
    return dlp_shape_total_size(constant->shape) * dlp_dtype_size(constant->dtype);
}

void dlpi_constant_evict(const model_constant *constant) {
    if (constant->stored && constant->mapping)
        dlpi_os_evict(constant->mapping, constant->stored, dlpi_constant_bytes(constant));
}

typedef dlp_status stretch_reader(void *user, const uint8_t *stretch, int64_t offset, int64_t bytes);

static dlp_status read_stretches(const model_constant *constant, stretch_reader *read, void *user) {
    const uint8_t *start = constant->stored ? constant->stored : constant->data;
    const int64_t bytes = dlpi_constant_bytes(constant);
    const bool is_mapped = constant->stored && constant->mapping;
    assert(start);
    for (int64_t offset = 0; offset < bytes; offset += STRETCH_BYTES) {
        const int64_t length = min_i64(bytes - offset, STRETCH_BYTES);
        TRY(read(user, start + offset, offset, length));
        if (is_mapped)
            dlpi_os_evict(constant->mapping, start + offset, length);
    }
    return DLP_OK;
}

static dlp_status upload_stretch(void *buffer, const uint8_t *stretch, int64_t offset, int64_t bytes) {
    return dlp_buffer_upload(buffer, offset, stretch, bytes);
}

static dlp_status copy_to(dlp_context *context, const model_constant *constant, dlp_buffer **buffer) {
    TRY(dlp_buffer_create_for_kernels(context, dlpi_constant_bytes(constant), buffer));
    const dlp_status status = read_stretches(constant, upload_stretch, *buffer);
    if (status != DLP_OK) {
        dlp_buffer_release(*buffer);
        *buffer = NULL;
    }
    return status;
}

static dlp_status leave_file(const model_devices *devices, model_constant *constant) {
    if (!constant->stored)
        return DLP_OK;
    TRY(copy_to(devices->host, constant, &constant->host));
    constant->stored = NULL;
    return find_data(constant->host, &constant->data);
}

dlp_status dlpi_constant_read(const model_devices *devices, model_constant *constant,
                              model_constant **readable) {
    TRY(leave_file(devices, constant));
    if (constant->data) {
        *readable = dlpi_constant_hold(constant);
        return DLP_OK;
    }
    dlp_tensor shared;
    TRY(dlp_private_tensor_share(devices->device, &constant->device, &shared));
    const dlp_status status = dlpi_constant_download(devices, &shared, readable);
    dlp_tensor_release(&shared);
    return status;
}

static void evict_while_packing(void *constant) {
    dlpi_constant_evict(constant);
}

dlp_status dlpi_constant_for_packing(const model_devices *devices, model_constant *constant,
                                     dlp_tensor *tensor) {
    TRY(dlp_tensor_wrap(devices->host, constant->dtype, constant->shape,
                        constant->stored ? (void *)constant->stored : constant->data, tensor));
    dlp_private_watch_reading(tensor->buffer, evict_while_packing, constant);
    return DLP_OK;
}

/* Sizes are compared as bits, which makes a vector loop. */
#define MEASURE_STRETCH(name, type, mask)                                                                    \
    static dlp_status name(void *largest_bits, const uint8_t *stretch, int64_t offset, int64_t bytes) {      \
        (void)offset;                                                                                        \
        int32_t largest = *(int32_t *)largest_bits;                                                          \
        _Pragma("omp simd reduction(max : largest)") for (int64_t i = 0; i < bytes / (int64_t)sizeof(type);  \
                                                          i++) {                                             \
            type bits;                                                                                       \
            memcpy(&bits, stretch + (int64_t)sizeof bits * i, sizeof bits);                                  \
            largest = (bits & (mask)) > largest ? bits & (mask) : largest;                                   \
        }                                                                                                    \
        *(int32_t *)largest_bits = largest;                                                                  \
        return DLP_OK;                                                                                       \
    }

MEASURE_STRETCH(measure_floats, int32_t, INT32_MAX)
MEASURE_STRETCH(measure_halves, int16_t, INT16_MAX)

float dlpi_constant_magnitude(model_constant *constant) {
    assert(constant->dtype == DLP_FLOAT32 || constant->dtype == DLP_FLOAT16);
    if (!constant->has_magnitude) {
        int32_t bits = 0;
        read_stretches(constant, constant->dtype == DLP_FLOAT32 ? measure_floats : measure_halves, &bits);
        const float size = (float)dlpi_element_read(constant->dtype, &bits);
        constant->magnitude = isnan(size) ? INFINITY : size;
        constant->has_magnitude = true;
    }
    return constant->magnitude;
}

/* Gives DLP_CANCELLED at the first element that has any of these bits. */
static dlp_status find_fine_bits(void *mask, const uint8_t *stretch, int64_t offset, int64_t bytes) {
    for (offset = 0; offset + 4 <= bytes; offset += 4) {
        uint32_t bits;
        memcpy(&bits, stretch + offset, sizeof bits);
        if (bits & *(const uint32_t *)mask)
            return DLP_CANCELLED;
    }
    return DLP_OK;
}

bool dlpi_constant_is_coarse(const model_constant *constant) {
    uint32_t low_bits = constant->dtype == DLP_FLOAT16 ? 0x003f003f : 0x0007ffff;
    return read_stretches(constant, find_fine_bits, &low_bits) == DLP_OK;
}

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* In several chains, which keep up with the memory. */
static dlp_status hash_stretch(void *user, const uint8_t *stretch, int64_t offset, int64_t bytes) {
    uint64_t *hash = user;
    uint64_t chains[8] = {0};
    uint64_t words[COUNT_OF(chains)];
    for (offset = 0; offset + (int64_t)sizeof words <= bytes; offset += (int64_t)sizeof words) {
        memcpy(words, stretch + offset, sizeof words);
#pragma GCC unroll 8
        for (int32_t i = 0; i < COUNT_OF(chains); i++)
            chains[i] = mix(chains[i], words[i]);
    }
    for (; offset < bytes; offset++)
        *hash = mix(*hash, stretch[offset]);
    for (int32_t i = 0; i < COUNT_OF(chains); i++)
        *hash = mix(*hash, chains[i]);
    return DLP_OK;
}

uint64_t dlpi_constant_hash(const model_constant *constant) {
    uint64_t hash = 0;
    read_stretches(constant, hash_stretch, &hash);
    return hash;
}

typedef struct conversion {
    dlp_buffer *aligned, *result;
} conversion;

static dlp_status convert_stretch(void *user, const uint8_t *stretch, int64_t offset, int64_t bytes) {
    const conversion *buffers = user;
    dlp_tensor from;
    dlp_tensor to;
    TRY(dlp_buffer_upload(buffers->aligned, 0, stretch, bytes));
    TRY(dlp_tensor_view(buffers->aligned, 0, DLP_FLOAT32, DLP_SHAPE(bytes / 4), NULL, &from));
    TRY(dlp_tensor_view(buffers->result, offset / 2, DLP_FLOAT16, from.shape, NULL, &to));
    return dlp_cast(dlp_buffer_context(buffers->result), &from, DLP_FLOAT16, &to);
}

dlp_status dlpi_constant_to_fp16(const model_devices *devices, const model_constant *constant,
                                 model_constant **fp16) {
    TRY(dlpi_constant_create(devices, DLP_FLOAT16, constant->shape, fp16));
    conversion buffers = {.result = (*fp16)->host};
    dlp_status status = dlp_buffer_create(
        devices->host, min_i64(dlpi_constant_bytes(constant), STRETCH_BYTES), &buffers.aligned);
    if (status == DLP_OK)
        status = read_stretches(constant, convert_stretch, &buffers);
    dlp_buffer_release(buffers.aligned);
    return settle(status, fp16);
}

static bool is_small(const model_constant *constant) {
    return dlpi_constant_bytes(constant) <= SMALL_BYTES;
}

static dlp_status set_device(model_constant *constant, dlp_buffer *buffer, int64_t offset) {
    TRY(dlp_tensor_view(buffer, offset, constant->dtype, constant->shape, NULL, &constant->device));
    dlp_buffer_retain(buffer);
    constant->device.owns_buffer = true;
    return DLP_OK;
}

/* Leaves a small one without its `device`, unless that is the host. */
static dlp_status move_to_device(const model_devices *devices, model_constant *constant) {
    if (devices->device == devices->host || is_small(constant))
        TRY(leave_file(devices, constant));
    if (devices->device == devices->host)
        return set_device(constant, constant->host, 0);
    if (is_small(constant))
        return DLP_OK;
    dlp_buffer *buffer = NULL;
    TRY(copy_to(devices->device, constant, &buffer));
    constant->stored = NULL;
    const dlp_status status = set_device(constant, buffer, 0);
    dlp_buffer_release(buffer);
    return status;
}

static dlp_status fill_pool(model_constant *const *constants, int32_t count, dlp_buffer *pool) {
    void *mapped = NULL;
    TRY(dlp_buffer_map(pool, DLP_MAP_OVERWRITE, &mapped));
    dlp_status status = DLP_OK;
    int64_t offset = 0;
    for (int32_t i = 0; status == DLP_OK && i < count; i++) {
        if (constants[i]->device.buffer)
            continue;
        const int64_t bytes = dlpi_constant_bytes(constants[i]);
        memcpy((uint8_t *)mapped + offset, constants[i]->data, (size_t)bytes);
        status = set_device(constants[i], pool, offset);
        offset += round_up(bytes, SMALL_ALIGNMENT);
    }
    TRY(dlp_buffer_unmap(pool));
    return status;
}

dlp_status dlpi_constants_to_device(const model_devices *devices, model_constant *const *constants,
                                    int32_t count) {
    int64_t pool_bytes = 0;
    bool needs_pool = false;
    for (int32_t i = 0; i < count; i++) {
        if (!constants[i]->device.buffer)
            TRY(move_to_device(devices, constants[i]));
        needs_pool |= !constants[i]->device.buffer;
        pool_bytes +=
            constants[i]->device.buffer ? 0 : round_up(dlpi_constant_bytes(constants[i]), SMALL_ALIGNMENT);
    }
    if (!needs_pool)
        return DLP_OK;
    dlp_buffer *pool = NULL;
    TRY(dlp_buffer_create_for_kernels(devices->device, pool_bytes, &pool));
    const dlp_status status = fill_pool(constants, count, pool);
    dlp_buffer_release(pool);
    return status;
}

void dlpi_constant_leave_host(model_constant *constant) {
    if (is_small(constant) || !constant->device.buffer || constant->device.buffer == constant->host)
        return;
    dlp_buffer_release(constant->host);
    constant->host = NULL;
    constant->data = NULL;
}
