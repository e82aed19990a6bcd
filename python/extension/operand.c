#include "operand.h"

#include "dlpack.h"
#include "errors.h"
#include "formats.h"
#include "job.h"

void release_operand(operand *source) {
    Py_CLEAR(source->tensor);
    PyBuffer_Release(&source->buffer);
}

/* Takes over `tensor`, which is NULL after a failure. Another OpenCL context's is the library's to refuse. */
static bool take_tensor(PyObject *tensor, const device_object *device, operand *source) {
    if (!tensor)
        return false;
    const tensor_object *given = (tensor_object *)tensor;
    release_operand(source);
    *source = (operand){.tensor = tensor, .view = given->view, .data = given->data};
    source->view.owns_buffer = source->view.is_result = false;
    if (given->device != device && given->device->is_host)
        source->view.buffer = NULL;
    return true;
}

static bool describe_buffer(operand *source) {
    const Py_buffer *buffer = &source->buffer;
    dlp_tensor *view = &source->view;
    if (!find_dtype(buffer, &view->dtype) || buffer->ndim > DLP_MAX_RANK ||
        (buffer->ndim > 0 && !buffer->strides) || (uintptr_t)buffer->buf % (size_t)buffer->itemsize != 0)
        return false;
    view->shape.rank = buffer->ndim;
    for (int32_t axis = 0; axis < buffer->ndim; axis++) {
        if (buffer->strides[axis] % buffer->itemsize != 0)
            return false;
        view->shape.dims[axis] = buffer->shape[axis];
        view->strides[axis] = buffer->strides[axis] / buffer->itemsize;
    }
    source->data = buffer->buf;
    return true;
}

/* False, with no exception, unless the array has a buffer that a tensor can view as it is. */
static bool take_buffer(PyObject *array, operand *source) {
    if (PyObject_GetBuffer(array, &source->buffer, PyBUF_RECORDS_RO) != 0)
        PyErr_Clear();
    else if (describe_buffer(source))
        return true;
    PyBuffer_Release(&source->buffer);
    return false;
}

/* For lists, another byte order, and elements that are not aligned. */
static bool take_plain_copy(PyObject *object, operand *source) {
    PyObject *array = numpy_array(object);
    PyObject *dtype = array ? PyObject_GetAttrString(array, "dtype") : NULL;
    PyObject *native = dtype ? PyObject_CallMethod(dtype, "newbyteorder", "s", "=") : NULL;
    PyObject *copy = native ? PyObject_CallMethod(array, "astype", "Os", native, "C") : NULL;
    const bool is_taken = copy && take_buffer(copy, source);
    PyObject *rank = copy && !is_taken ? PyObject_GetAttrString(copy, "ndim") : NULL;
    if (rank && PyLong_AsLong(rank) > DLP_MAX_RANK)
        PyErr_Format(error_class(DLP_UNSUPPORTED), "the array has %S axes, but the most is %d", rank,
                     DLP_MAX_RANK);
    else if (rank)
        PyErr_Format(PyExc_TypeError, "expected an array of real numbers or booleans, not %R with dtype %S",
                     Py_TYPE(object), dtype);
    Py_XDECREF(rank);
    Py_XDECREF(copy);
    Py_XDECREF(native);
    Py_XDECREF(dtype);
    Py_XDECREF(array);
    return is_taken;
}

/* False with no exception if only a copy would do. */
static bool take_in_place(PyObject *array, const device_object *device, operand *source) {
    if (as_tensor(array))
        return take_tensor(Py_NewRef(array), device, source);
    if (PyObject_CheckBuffer(array))
        return take_buffer(array, source);
    return PyObject_HasAttrString(array, "__dlpack__") && take_tensor(import_dlpack(array), device, source);
}

bool read_input(PyObject *array, const device_object *device, operand *input) {
    if (!take_in_place(array, device, input) && (PyErr_Occurred() || !take_plain_copy(array, input)))
        return false;
    if (device->is_host || input->view.buffer || dlp_tensor_is_dense(&input->view))
        return true;
    device_object *host = find_host_device();
    const bool is_packed = host && take_tensor(copy_array(array, host), device, input);
    Py_XDECREF((PyObject *)host);
    return is_packed;
}

bool read_output(PyObject *array, const device_object *device, operand *output) {
    if (!take_in_place(array, device, output)) {
        if (!PyErr_Occurred())
            PyErr_SetString(PyExc_TypeError, "out must be an aligned array of a type that dlprim has");
        return false;
    }
    if (output->tensor ? ((tensor_object *)output->tensor)->is_read_only : output->buffer.readonly) {
        PyErr_SetString(error_class(DLP_INVALID_ARGUMENT), "out is read-only");
        return false;
    }
    return true;
}

/* The buffer is the bytes that the view touches. */
static dlp_status wrap(dlp_context *context, const operand *source, dlp_tensor *tensor) {
    const dlp_tensor *view = &source->view;
    const uint64_t size = (uint64_t)dlp_dtype_size(view->dtype);
    const bool is_empty = dlp_shape_total_size(view->shape) <= 0;
    /* These may wrap round. dlp_tensor_view then finds that the view does not fit. */
    uint64_t before = 0;
    uint64_t after = is_empty ? 0 : size;
    for (int32_t axis = 0; !is_empty && axis < view->shape.rank; axis++) {
        const uint64_t reach = (uint64_t)(view->shape.dims[axis] - 1) * (uint64_t)view->strides[axis] * size;
        if (view->strides[axis] < 0)
            before -= reach;
        else
            after += reach;
    }
    dlp_buffer *buffer = NULL;
    dlp_status status =
        dlp_buffer_wrap(context, (uint8_t *)source->data - before, (int64_t)(before + after), &buffer);
    if (status == DLP_OK)
        status = dlp_tensor_view(buffer, (int64_t)before, view->dtype, view->shape, view->strides, tensor);
    if (status == DLP_OK)
        tensor->owns_buffer = true;
    else
        dlp_buffer_release(buffer);
    return status;
}

dlp_status bind_operand(const device_object *device, const operand *source, dlp_tensor *tensor) {
    const dlp_tensor *view = &source->view;
    if (view->buffer) {
        *tensor = *view;
        return DLP_OK;
    }
    return device->is_host
               ? wrap(device->context, source, tensor)
               : dlp_tensor_create(device->context, view->dtype, view->shape, source->data, tensor);
}
