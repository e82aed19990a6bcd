/* DLPack's Python protocol, over dlprim/dlpack.h. */
#ifndef DLPRIM_PYTHON_DLPACK_H
#define DLPRIM_PYTHON_DLPACK_H

#include "common.h"

/* Where a tensor of a host device has its first element. */
dlp_status find_host_memory(const dlp_tensor *tensor, void **data, bool *is_read_only);

/* A Tensor on "cpu" that shares the memory of any object with __dlpack__. */
PyObject *import_dlpack(PyObject *source);

/* Tensor.__dlpack__ and Tensor.__dlpack_device__. */
PyObject *export_dlpack(PyObject *self, PyObject *args, PyObject *keywords);
PyObject *get_dlpack_device(PyObject *self, PyObject *none);

#endif
