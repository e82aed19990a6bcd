#include "tensor.h"

#include "arguments.h"
#include "dlpack.h"
#include "errors.h"
#include "formats.h"

static PyTypeObject *tensor_type;
static PyObject *asarray;

tensor_object *as_tensor(PyObject *object) {
    return Py_IS_TYPE(object, tensor_type) ? (tensor_object *)object : NULL;
}

PyObject *adopt_tensor(device_object *device, dlp_tensor *view) {
    tensor_object *tensor = (tensor_object *)PyType_GenericAlloc(tensor_type, 0);
    if (!tensor) {
        dlp_tensor_release(view);
        return NULL;
    }
    tensor->device = (device_object *)Py_NewRef(&device->head);
    tensor->view = *view;
    for (int32_t axis = 0; axis < view->shape.rank; axis++) {
        tensor->dims[axis] = (Py_ssize_t)view->shape.dims[axis];
        /* An axis of one element may have any stride, so the product must be free to wrap. */
        tensor->byte_strides[axis] =
            (Py_ssize_t)((uint64_t)view->strides[axis] * (uint64_t)dlp_dtype_size(view->dtype));
    }
    *view = (dlp_tensor){0};
    if (device->is_host && !succeeded(find_host_memory(&tensor->view, &tensor->data, &tensor->is_read_only)))
        Py_CLEAR(tensor);
    return (PyObject *)tensor;
}

static void destroy(PyObject *self) {
    tensor_object *tensor = (tensor_object *)self;
    if (device_is_usable(tensor->device))
        dlp_tensor_release(&tensor->view);
    Py_DECREF(&tensor->device->head);
    free_object(self);
}

PyObject *download_tensor(const tensor_object *tensor, device_object *host) {
    const dlp_tensor *view = &tensor->view;
    dlp_tensor made = {0};
    PyThreadState *thread = begin_call(host);
    if (!thread ||
        !end_call(host, thread, dlp_tensor_create(host->context, view->dtype, view->shape, NULL, &made)))
        return NULL;
    tensor_object *copy = (tensor_object *)adopt_tensor(host, &made);
    thread = copy ? begin_call(tensor->device) : NULL;
    if (!thread ||
        !end_call(tensor->device, thread, dlp_tensor_download(view, copy->data, dlp_tensor_bytes(view))))
        Py_CLEAR(copy);
    return (PyObject *)copy;
}

PyObject *tensor_on_host(PyObject *tensor) {
    if (((tensor_object *)tensor)->device->is_host)
        return Py_NewRef(tensor);
    device_object *host = find_host_device();
    PyObject *copy = host ? download_tensor((tensor_object *)tensor, host) : NULL;
    Py_XDECREF((PyObject *)host);
    return copy;
}

PyObject *numpy_array(PyObject *object) {
    return PyObject_CallFunctionObjArgs(asarray, object, NULL);
}

PyObject *tensor_to_numpy(PyObject *tensor) {
    if (!format_of(((tensor_object *)tensor)->view.dtype))
        return PyErr_Format(PyExc_TypeError, "NumPy has no bfloat16; keep it as a Tensor, and use DLPack");
    PyObject *on_host = tensor_on_host(tensor);
    PyObject *array = on_host ? numpy_array(on_host) : NULL;
    Py_XDECREF(on_host);
    return array;
}

static PyObject *numpy_method(PyObject *self, PyObject *Py_UNUSED(none)) {
    return tensor_to_numpy(self);
}

/* NumPy asks only where the buffer protocol has failed, and converts the type itself. */
static PyObject *array_method(PyObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"dtype", "copy", NULL};
    PyObject *dtype = Py_None;
    PyObject *copy = Py_None;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|OO:__array__", names, &dtype, &copy))
        return NULL;
    const bool is_host = ((tensor_object *)self)->device->is_host;
    if (copy == Py_False && !is_host)
        return PyErr_Format(PyExc_ValueError, "a tensor on OpenCL cannot become an array without a copy");
    PyObject *array = tensor_to_numpy(self);
    if (!array || copy != Py_True || !is_host)
        return array;
    PyObject *copied = PyObject_CallMethod(array, "copy", NULL);
    Py_DECREF(array);
    return copied;
}

static bool has_flags(int flags, int wanted) {
    return (flags & wanted) == wanted;
}

static bool has_wanted_order(const Py_buffer *buffer, int flags) {
    if (!has_flags(flags, PyBUF_STRIDES) || has_flags(flags, PyBUF_C_CONTIGUOUS))
        return PyBuffer_IsContiguous(buffer, 'C');
    if (has_flags(flags, PyBUF_F_CONTIGUOUS))
        return PyBuffer_IsContiguous(buffer, 'F');
    return !has_flags(flags, PyBUF_ANY_CONTIGUOUS) || PyBuffer_IsContiguous(buffer, 'A');
}

static int get_buffer(PyObject *self, Py_buffer *buffer, int flags) {
    tensor_object *tensor = (tensor_object *)self;
    const dlp_tensor *view = &tensor->view;
    *buffer = (Py_buffer){.buf = tensor->data,
                          .len = (Py_ssize_t)dlp_tensor_bytes(view),
                          .itemsize = dlp_dtype_size(view->dtype),
                          .readonly = tensor->is_read_only,
                          .ndim = view->shape.rank,
                          .format = flags & PyBUF_FORMAT ? (char *)format_of(view->dtype) : NULL,
                          .shape = tensor->dims,
                          .strides = tensor->byte_strides};
    const char *obstacle = !tensor->device->is_host                         ? "on OpenCL"
                           : !format_of(view->dtype)                        ? "of bfloat16"
                           : flags & PyBUF_WRITABLE && tensor->is_read_only ? "read-only"
                           : !has_wanted_order(buffer, flags)               ? "not contiguous"
                                                                            : NULL;
    if (obstacle) {
        PyErr_Format(PyExc_BufferError, "the tensor is %s", obstacle);
        return -1;
    }
    if (!has_flags(flags, PyBUF_STRIDES))
        buffer->strides = NULL;
    if (!has_flags(flags, PyBUF_ND)) {
        buffer->shape = NULL;
        buffer->ndim = 1;
    }
    buffer->obj = Py_NewRef(self);
    return 0;
}

static PyObject *get_view(PyObject *self, PyObject *index) {
    tensor_object *tensor = (tensor_object *)self;
    dlp_slice_params params;
    dlp_tensor view = {0};
    if (!read_index(index, &params) || !succeeded(dlp_slice_view(&tensor->view, &params, &view)))
        return NULL;
    dlp_buffer_retain(view.buffer);
    view.owns_buffer = true;
    view.is_result = false;
    return adopt_tensor(tensor->device, &view);
}

/* Python would otherwise take every Tensor for true, and parse its bytes as a number. */
static PyObject *through_numpy(PyObject *self, PyObject *(*convert)(PyObject *)) {
    PyObject *array = tensor_to_numpy(self);
    PyObject *number = array ? convert(array) : NULL;
    Py_XDECREF(array);
    return number;
}

static PyObject *to_int(PyObject *self) {
    return through_numpy(self, PyNumber_Long);
}

static PyObject *to_float(PyObject *self) {
    return through_numpy(self, PyNumber_Float);
}

static int to_bool(PyObject *self) {
    PyObject *array = tensor_to_numpy(self);
    const int truth = array ? PyObject_IsTrue(array) : -1;
    Py_XDECREF(array);
    return truth;
}

static PyObject *get_shape(PyObject *self, void *Py_UNUSED(closure)) {
    const dlp_shape *shape = &((tensor_object *)self)->view.shape;
    PyObject *list = PyList_New(shape->rank);
    for (int32_t axis = 0; list && axis < shape->rank; axis++)
        put_in_list(&list, axis, PyLong_FromLongLong(shape->dims[axis]));
    PyObject *tuple = list ? PyList_AsTuple(list) : NULL;
    Py_XDECREF(list);
    return tuple;
}

static PyObject *get_dtype(PyObject *self, void *Py_UNUSED(closure)) {
    return PyUnicode_FromString(dlp_dtype_name(((tensor_object *)self)->view.dtype));
}

static PyObject *get_device(PyObject *self, void *Py_UNUSED(closure)) {
    return Py_NewRef(&((tensor_object *)self)->device->head);
}

static PyObject *represent(PyObject *self) {
    const tensor_object *tensor = (tensor_object *)self;
    return PyUnicode_FromFormat("<dlprim.Tensor %s%s on %s>", dlp_dtype_name(tensor->view.dtype),
                                dlp_shape_print(tensor->view.shape).text,
                                dlp_context_device(tensor->device->context)->id);
}

static PyGetSetDef properties[] = {
    {"shape", get_shape, NULL, NULL, NULL},
    {"dtype", get_dtype, NULL, "The element type's name, such as 'float32'.", NULL},
    {"device", get_device, NULL, NULL, NULL},
    {0},
};

static PyMethodDef methods[] = {
    {"numpy", numpy_method, METH_NOARGS,
     "numpy($self, /)\n--\n\nAn array that shares the tensor's memory on cpu, and a copy from OpenCL."},
    {"__array__", WITH_KEYWORDS(array_method), NULL},
    {"__dlpack__", WITH_KEYWORDS(export_dlpack), NULL},
    {"__dlpack_device__", get_dlpack_device, METH_NOARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "An array on a device. Indexing gives a view of the same memory."},
    {Py_tp_getset, properties},
    {Py_tp_methods, methods},
    SLOT(Py_tp_dealloc, destroy),
    SLOT(Py_tp_repr, represent),
    SLOT(Py_nb_bool, to_bool),
    SLOT(Py_nb_int, to_int),
    SLOT(Py_nb_float, to_float),
    SLOT(Py_mp_subscript, get_view),
    SLOT(Py_bf_getbuffer, get_buffer),
    {0},
};

bool add_tensors(PyObject *module) {
    static PyType_Spec spec = {"dlprim.Tensor", sizeof(tensor_object), 0,
                               TYPE_FLAGS | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    PyObject *numpy = PyImport_ImportModule("numpy");
    asarray = numpy ? PyObject_GetAttrString(numpy, "asarray") : NULL;
    Py_XDECREF(numpy);
    return asarray && add_type(module, &spec, &tensor_type);
}
