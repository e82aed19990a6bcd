/* Any array that Python code gives, as a tensor of one device for the length of a call. */
#ifndef DLPRIM_PYTHON_OPERAND_H
#define DLPRIM_PYTHON_OPERAND_H

#include "tensor.h"

/* It starts zeroed, and is released even if reading it has failed. */
typedef struct operand {
    PyObject *tensor; /* one of these two keeps the memory alive */
    Py_buffer buffer;
    dlp_tensor view; /* without a buffer, it describes `data` */
    void *data;
} operand;

/* Takes a Tensor, or anything with the buffer protocol or DLPack, or that NumPy can make an array of. */
bool read_input(PyObject *array, const device_object *device, operand *input);

/* The same for one that is written, which can never be a copy. */
bool read_output(PyObject *array, const device_object *device, operand *output);

/* Wraps host memory, or uploads it to OpenCL. It runs inside a call, and the caller releases *tensor. */
dlp_status bind_operand(const device_object *device, const operand *source, dlp_tensor *tensor);

void release_operand(operand *source);

#endif
