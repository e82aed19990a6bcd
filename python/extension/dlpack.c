#include "dlpack.h"

#include "errors.h"
#include "job.h"

#define PLAIN "dltensor"
#define VERSIONED "dltensor_versioned"

enum {
    DEVICE_CPU = 1,
    DEVICE_OPENCL = 4,
    FLAG_READ_ONLY = 1,
    FLAG_IS_COPIED = 2
};

/* As much of DLPack's fixed layouts as is used here. */
typedef struct DLManagedTensor {
    void *data;
    int32_t device_rank_and_type[4];
    int64_t *shape, *strides;
    uint64_t byte_offset;
    void *manager;
    void (*deleter)(struct DLManagedTensor *self);
} plain_tensor;

typedef struct DLManagedTensorVersioned {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    void *data;
} versioned_tensor;

dlp_status find_host_memory(const dlp_tensor *tensor, void **data, bool *is_read_only) {
    versioned_tensor *managed = NULL;
    const dlp_status status = dlp_tensor_to_dlpack_versioned(tensor, &managed);
    if (status != DLP_OK)
        return status;
    *data = managed->data;
    *is_read_only = managed->flags & FLAG_READ_ONLY;
    managed->deleter(managed);
    return DLP_OK;
}

static PyObject *ask_for_capsule(PyObject *source) {
    PyObject *method = PyObject_GetAttrString(source, "__dlpack__");
    PyObject *args = method ? PyTuple_New(0) : NULL;
    PyObject *keywords = args ? Py_BuildValue("{s(ii)}", "max_version", 1, 0) : NULL;
    PyObject *capsule = keywords ? PyObject_Call(method, args, keywords) : NULL;
    /* Producers from before DLPack 1.0 lack the keyword. */
    if (keywords && !capsule && PyErr_ExceptionMatches(PyExc_TypeError)) {
        PyErr_Clear();
        capsule = PyObject_CallNoArgs(method);
    }
    Py_XDECREF(keywords);
    Py_XDECREF(args);
    Py_XDECREF(method);
    return capsule;
}

static PyObject *consume(PyObject *capsule, device_object *host) {
    const bool is_versioned = PyCapsule_IsValid(capsule, VERSIONED);
    const char *name = is_versioned ? VERSIONED : PLAIN;
    if (!PyCapsule_IsValid(capsule, name))
        return PyErr_Format(PyExc_TypeError, "__dlpack__ gave %R, which is no unused DLPack capsule",
                            capsule);
    void *managed = PyCapsule_GetPointer(capsule, name);
    /* Before the GIL goes, so that no other thread can take it too. */
    PyCapsule_SetName(capsule, is_versioned ? "used_" VERSIONED : "used_" PLAIN);
    dlp_tensor view = {0};
    PyThreadState *thread = begin_call(host);
    if (thread && end_call(host, thread,
                           is_versioned ? dlp_tensor_from_dlpack_versioned(host->context, managed, &view)
                                        : dlp_tensor_from_dlpack(host->context, managed, &view)))
        return adopt_tensor(host, &view);
    PyCapsule_SetName(capsule, name);
    return NULL;
}

PyObject *import_dlpack(PyObject *source) {
    device_object *host = find_host_device();
    PyObject *capsule = host ? ask_for_capsule(source) : NULL;
    PyObject *tensor = capsule ? consume(capsule, host) : NULL;
    Py_XDECREF(capsule);
    Py_XDECREF((PyObject *)host);
    return tensor;
}

static void delete_unused(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, VERSIONED)) {
        versioned_tensor *managed = PyCapsule_GetPointer(capsule, VERSIONED);
        managed->deleter(managed);
    } else if (PyCapsule_IsValid(capsule, PLAIN)) {
        plain_tensor *managed = PyCapsule_GetPointer(capsule, PLAIN);
        managed->deleter(managed);
    }
}

static PyObject *make_plain_capsule(const tensor_object *tensor) {
    if (tensor->is_read_only)
        return PyErr_Format(PyExc_BufferError, "the tensor is read-only, which only DLPack 1.0 can say");
    plain_tensor *managed = NULL;
    if (!succeeded(dlp_tensor_to_dlpack(&tensor->view, &managed)))
        return NULL;
    PyObject *capsule = PyCapsule_New(managed, PLAIN, delete_unused);
    if (!capsule)
        managed->deleter(managed);
    return capsule;
}

static PyObject *make_versioned_capsule(const tensor_object *tensor, bool is_copy) {
    versioned_tensor *managed = NULL;
    if (!succeeded(dlp_tensor_to_dlpack_versioned(&tensor->view, &managed)))
        return NULL;
    managed->flags |= is_copy ? FLAG_IS_COPIED : 0;
    PyObject *capsule = PyCapsule_New(managed, VERSIONED, delete_unused);
    if (!capsule)
        managed->deleter(managed);
    return capsule;
}

/* PyTorch can end the process when it meets a negative stride. */
static bool runs_backwards(const dlp_tensor *view) {
    for (int32_t axis = 0; axis < view->shape.rank; axis++)
        if (view->strides[axis] < 0)
            return true;
    return false;
}

static bool read_pair(PyObject *pair, int32_t *first) {
    int32_t second = 0;
    return pair == Py_None || PyArg_Parse(pair, "(ii)", first, &second);
}

PyObject *export_dlpack(PyObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"stream", "max_version", "dl_device", "copy", NULL};
    PyObject *stream = Py_None; /* every call has waited, so there is nothing to order */
    PyObject *max_version = Py_None;
    PyObject *dl_device = Py_None;
    PyObject *copy = Py_None;
    const tensor_object *tensor = (tensor_object *)self;
    const bool is_host = tensor->device->is_host;
    int32_t major = 0;
    int32_t target = is_host ? DEVICE_CPU : DEVICE_OPENCL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|$OOOO:__dlpack__", names, &stream, &max_version,
                                     &dl_device, &copy) ||
        !read_pair(max_version, &major) || !read_pair(dl_device, &target))
        return NULL;
    if (target != DEVICE_CPU || (!is_host && copy == Py_False))
        return PyErr_Format(PyExc_BufferError,
                            "only tensors on cpu are shared; use to_device(tensor, 'cpu')");
    const bool copies = copy == Py_True || (copy != Py_False && runs_backwards(&tensor->view));
    PyObject *shared = is_host && copies ? copy_array(self, tensor->device) : tensor_on_host(self);
    if (!shared)
        return NULL;
    PyObject *capsule = major >= 1 ? make_versioned_capsule((tensor_object *)shared, shared != self)
                                   : make_plain_capsule((tensor_object *)shared);
    Py_DECREF(shared);
    return capsule;
}

PyObject *get_dlpack_device(PyObject *self, PyObject *Py_UNUSED(none)) {
    return Py_BuildValue("(ii)", ((tensor_object *)self)->device->is_host ? DEVICE_CPU : DEVICE_OPENCL, 0);
}
