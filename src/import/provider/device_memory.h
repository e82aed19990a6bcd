/* ONNX Runtime's tensors in OpenCL buffers, for I/O binding. They outlive sessions and pass between them, so
 * all of those share one context, and take turns at it. */
#ifndef DLPRIM_IMPORT_PROVIDER_DEVICE_MEMORY_H
#define DLPRIM_IMPORT_PROVIDER_DEVICE_MEMORY_H

#include "import/provider/ort.h"

#include <dlprim/tensor.h>

/* It tells this memory from that of other providers. No PCI vendor has a number so large. */
#define VENDOR_ID 0x646C70

typedef struct device_memory device_memory;

/* It opens no device yet. Release it even after a failure. */
dlp_status dlpi_memory_create(device_memory **memory);
void dlpi_memory_release(device_memory *memory);

/* These last as long as the memory. */
const OrtMemoryInfo *dlpi_memory_info(const device_memory *memory);
OrtAllocator *dlpi_memory_allocator(device_memory *memory);
OrtDataTransferImpl *dlpi_memory_transfer(device_memory *memory);

/* Around any use of the context and its buffers. The pairs may nest. NULL is allowed, and does nothing. */
void dlpi_memory_lock(device_memory *memory);
void dlpi_memory_unlock(device_memory *memory);

/* Borrows the context, which the first call opens. Either string may be NULL, and is refused if it differs
 * from what the context was opened with. */
dlp_status dlpi_memory_open(device_memory *memory, const char *device, const char *cache_dir,
                            dlp_context **context);

bool dlpi_memory_holds(const device_memory *memory, const OrtValue *tensor);

/* A dense view of what ONNX Runtime has at `address`. An empty one has a buffer of its own, so release it. */
dlp_status dlpi_memory_view(const device_memory *memory, const void *address, dlp_dtype dtype,
                            dlp_shape shape, dlp_tensor *view);

#endif
