/* Exchanging tensors with other libraries through DLPack, without a copy: kDLCPU tensors on "cpu" and
 * "reference", and kDLOpenCL ones, whose data is a cl_mem of the same cl_context, on OpenCL.
 * No call waits, so work on another queue must be ordered as dlprim/opencl.h describes. */
#ifndef DLPRIM_DLPACK_H
#define DLPRIM_DLPACK_H

#include <dlprim/tensor.h>

DLP_BEGIN_DECLS

struct DLManagedTensor;
struct DLManagedTensorVersioned;

/* On success the tensor takes over `managed`, and calls its deleter when the buffer is released. If work is
 * still queued then, the first operator, plan or wait after that work calls it instead; or, if the
 * context has been released, the buffer's release waits. On failure `managed` is still the caller's. */
DLP_API dlp_status dlp_tensor_from_dlpack(dlp_context *context, struct DLManagedTensor *managed,
                                          dlp_tensor *tensor);

/* The result keeps the tensor's buffer alive until its deleter is called, which any thread may do. */
DLP_API dlp_status dlp_tensor_to_dlpack(const dlp_tensor *tensor, struct DLManagedTensor **managed);

/* The same in the form of DLPack 1.x. A tensor with DLPACK_FLAG_BITMASK_READ_ONLY is refused as an output,
 * for an upload and for a mapping that writes, and only this form can export it again. */
DLP_API dlp_status dlp_tensor_from_dlpack_versioned(dlp_context *context,
                                                    struct DLManagedTensorVersioned *managed,
                                                    dlp_tensor *tensor);
DLP_API dlp_status dlp_tensor_to_dlpack_versioned(const dlp_tensor *tensor,
                                                  struct DLManagedTensorVersioned **managed);

DLP_END_DECLS

#endif
