/* ONNX's types and stored tensors. */
#ifndef DLPRIM_ONNX_TENSOR_H
#define DLPRIM_ONNX_TENSOR_H

#include "onnx/network.h"

dlp_status dlpi_onnx_dtype(int64_t element, dlp_dtype *dtype);

dlp_status dlpi_onnx_read_tensor(const onnx_network *network, const Dlpi__Tensor *stored,
                                 graph_constant **constant);

/* Frees the stored elements, once they have been read for the last time. */
void dlpi_onnx_forget_elements(Dlpi__Tensor *stored);

/* `model_path` may be NULL. */
dlp_status dlpi_onnx_find_folders(const char *folder, const char *model_path, data_folders *folders);

/* Where a tensor's `bytes` of external data lie, once that is known to be allowed and long enough. */
dlp_status dlpi_onnx_locate(const data_folders *folders, const Dlpi__Tensor *stored, int64_t bytes,
                            char path[OS_PATH_BYTES], int64_t *offset);

/* Refuses the stub that Git leaves in place of a large file. */
dlp_status dlpi_onnx_refuse_pointer(const void *data, int64_t bytes);

#endif
