/* Tensors whose values are known before a run. One starts in the model's file or on the host, where it can be
 * folded, and ends on the device. Once a model is loaded its constants never change, so any thread may read
 * them. */
#ifndef DLPRIM_MODEL_IR_CONSTANT_H
#define DLPRIM_MODEL_IR_CONSTANT_H

#include "base/os/files.h"

#include <dlprim/tensor.h>

/* `host` is the device itself, unless that is OpenCL or the model works in float16. */
typedef struct model_devices {
    dlp_context *device, *host;
} model_devices;

typedef struct model_constant {
    _Atomic int32_t holders;
    dlp_dtype dtype;
    dlp_shape shape;
    /* The elements are in at least one of three places. */
    const uint8_t *stored;     /* the importer's bytes, at any alignment; only while loading */
    const os_mapping *mapping; /* what those lie in, or NULL */
    void *data;
    dlp_buffer *host;  /* holds `data` */
    dlp_tensor device; /* dense */
    bool has_magnitude;
    float magnitude;
} model_constant;

/* The caller fills its data. */
dlp_status dlpi_constant_create(const model_devices *devices, dlp_dtype dtype, dlp_shape shape,
                                model_constant **constant);

/* Takes over a dense tensor of the host's, even when it fails. */
dlp_status dlpi_constant_adopt(dlp_tensor *host, model_constant **constant);

/* Over bytes that last until the model is loaded. `mapping` may be NULL. */
dlp_status dlpi_constant_refer(dlp_dtype dtype, dlp_shape shape, const void *stored,
                               const os_mapping *mapping, model_constant **constant);

/* A copy of any view. */
dlp_status dlpi_constant_download(const model_devices *devices, const dlp_tensor *tensor,
                                  model_constant **constant);

/* Both allow NULL. */
model_constant *dlpi_constant_hold(model_constant *constant);
void dlpi_constant_release(model_constant *constant);

int64_t dlpi_constant_bytes(const model_constant *constant);

/* A hold on a constant that has `data`: the same one, or a copy if it is only on the device. */
dlp_status dlpi_constant_read(const model_devices *devices, model_constant *constant,
                              model_constant **readable);

/* A host tensor over the elements where they lie, which only packing may read. Release it as any other. */
dlp_status dlpi_constant_for_packing(const model_devices *devices, model_constant *constant,
                                     dlp_tensor *tensor);

/* Lets go of the pages of the file that hold it. */
void dlpi_constant_evict(const model_constant *constant);

/* The largest magnitude in a float32 or float16 constant, with a NaN as infinite. It is first asked before
 * dlpi_constant_leave_host. */
float dlpi_constant_magnitude(model_constant *constant);

/* Whether every element has at most five significant bits. It is asked only while loading. */
bool dlpi_constant_is_coarse(const model_constant *constant);

/* Of all its bytes. It is asked only while loading. */
uint64_t dlpi_constant_hash(const model_constant *constant);

dlp_status dlpi_constant_to_fp16(const model_devices *devices, const model_constant *constant,
                                 model_constant **fp16);

/* Gives each its `device`. The small ones share one buffer, and keep their `data`. */
dlp_status dlpi_constants_to_device(const model_devices *devices, model_constant *const *constants,
                                    int32_t count);

/* Frees the host's copy of a large constant that is on the device. */
void dlpi_constant_leave_host(model_constant *constant);

#endif
