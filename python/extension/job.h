/* One call of the library on Python's arrays: the path that every operator and every model run takes. */
#ifndef DLPRIM_PYTHON_JOB_H
#define DLPRIM_PYTHON_JOB_H

#include "operand.h"

/* It runs without the GIL. */
typedef dlp_status job_work(dlp_context *context, const dlp_tensor *inputs, void *params,
                            dlp_tensor *outputs);

typedef struct job {
    device_object *device;
    job_work *work;
    void *params;
    PyObject *inputs; /* a tuple of arrays */
    int32_t output_count;
    const operand *out; /* where the one output goes; by default the outputs are new */
    bool gives_numpy;
} job;

/* Waits for the work. Gives a list of Tensors or of NumPy arrays, which is empty with `out`. */
PyObject *perform(const job *call);

/* The same for one output. It goes to `out` unless that is None, and what holds it is returned. */
PyObject *perform_into(job call, PyObject *out);

/* A dense Tensor on the device. */
PyObject *copy_array(PyObject *array, device_object *device);

#endif
