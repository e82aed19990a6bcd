/* dlprim.Tensor: a view that holds its buffer. Only `was_carried` changes, so any thread may read the rest.
 */
#ifndef DLPRIM_PYTHON_TENSOR_H
#define DLPRIM_PYTHON_TENSOR_H

#include "device.h"

typedef struct tensor_object {
    PyObject head;
    device_object *device;
    dlp_tensor view;
    bool was_carried; /* so a later result may lie in its memory; the GIL guards this */
    /* The rest is for a host device. */
    void *data; /* element (0, ..., 0) */
    bool is_read_only;
    Py_ssize_t dims[DLP_MAX_RANK], byte_strides[DLP_MAX_RANK];
} tensor_object;

bool add_tensors(PyObject *module);

/* The object if it is a Tensor, and otherwise NULL with no exception. */
tensor_object *as_tensor(PyObject *object);

/* Takes over *view and zeroes it, even on failure. */
PyObject *adopt_tensor(device_object *device, dlp_tensor *view);

/* A copy of an OpenCL tensor on a host device. */
PyObject *download_tensor(const tensor_object *tensor, device_object *host);

/* The Tensor itself if it is on the host, and otherwise a copy there. */
PyObject *tensor_on_host(PyObject *tensor);

PyObject *tensor_to_numpy(PyObject *tensor);

/* numpy.asarray. */
PyObject *numpy_array(PyObject *object);

#endif
