#include "device.h"

#include "errors.h"
#include "process.h"

#include <stdlib.h>
#include <string.h>

#define SIGNAL_CHECK_MICROSECONDS 50000
#define OPENCL_AFTER_FORK                                                                                    \
    "OpenCL cannot be used in a process that was forked after its parent used it; "                          \
    "start workers with multiprocessing's 'spawn' method"

static PyTypeObject *device_type;
static PyObject *shared_devices;
static PyObject *host_name;

bool device_is_usable(device_object *device) {
    /* A lock that was held at the fork means a call that is half done. */
    if (device->fork_depth != fork_depth() && device->is_host &&
        PyThread_acquire_lock(device->lock, NOWAIT_LOCK)) {
        PyThread_release_lock(device->lock);
        device->fork_depth = fork_depth();
    }
    return device->fork_depth == fork_depth();
}

PyThreadState *begin_call(device_object *device) {
    while (device_is_usable(device)) {
        PyThreadState *thread = leave_python();
        if (PyThread_acquire_lock(device->lock, NOWAIT_LOCK) ||
            PyThread_acquire_lock_timed(device->lock, SIGNAL_CHECK_MICROSECONDS, 0) == PY_LOCK_ACQUIRED)
            return thread;
        return_to_python(thread);
        if (PyErr_CheckSignals() != 0)
            return NULL;
    }
    PyErr_SetString(error_class(DLP_DEVICE_ERROR),
                    device->is_host ? "another thread was using this device when the process was forked; "
                                      "make a new Session or Device in the child"
                                    : OPENCL_AFTER_FORK);
    return NULL;
}

PyThreadState *begin_cleanup(device_object *device) {
    PyThreadState *thread = leave_python();
    PyThread_acquire_lock(device->lock, WAIT_LOCK);
    return thread;
}

bool end_call(device_object *device, PyThreadState *thread, dlp_status status) {
    PyThread_release_lock(device->lock);
    return_to_python(thread);
    return succeeded(status);
}

static void release_context(dlp_context *context, dlp_session *owner) {
    if (owner)
        dlp_session_release(owner);
    else
        dlp_context_release(context);
}

device_object *adopt_context(dlp_context *context, dlp_session *owner) {
    PyThread_type_lock lock = PyThread_allocate_lock();
    device_object *device = (device_object *)(lock ? PyType_GenericAlloc(device_type, 0) : PyErr_NoMemory());
    if (!device) {
        if (lock)
            PyThread_free_lock(lock);
        release_context(context, owner);
        return NULL;
    }
    device->context = context;
    device->owner = owner;
    device->is_host = dlp_context_device(context)->backend != DLP_BACKEND_OPENCL;
    device->lock = lock;
    device->fork_depth = fork_depth();
    return device;
}

static void destroy(PyObject *self) {
    device_object *device = (device_object *)self;
    if (device_is_usable(device)) {
        release_context(device->context, device->owner);
        PyThread_free_lock(device->lock);
    }
    free_object(self);
}

static const char *default_name(void) {
    const char *name = getenv("DLPRIM_DEVICE");
    return name && *name ? name : "auto";
}

/* Keeps a forked child away from its parent's driver. */
static bool avoid_lost_driver(dlp_context_options *options) {
    const char *name = options->device && *options->device ? options->device : default_name();
    const bool is_auto = strcmp(name, "auto") == 0;
    if ((!is_auto && strncmp(name, "opencl", strlen("opencl")) != 0) || claim_opencl())
        return true;
    if (is_auto)
        options->device = "cpu";
    else
        PyErr_SetString(error_class(DLP_DEVICE_ERROR), OPENCL_AFTER_FORK);
    return is_auto;
}

static PyObject *create(PyTypeObject *Py_UNUSED(type), PyObject *args, PyObject *keywords) {
    static char *names[] = {"name", "threads", "cache_dir", NULL};
    dlp_context_options options = {0};
    PyObject *cache_dir = Py_None;
    PyObject *path = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|z$iO:Device", names, &options.device, &options.threads,
                                     &cache_dir) ||
        !avoid_lost_driver(&options) || (cache_dir != Py_None && !PyUnicode_FSConverter(cache_dir, &path)))
        return NULL;
    options.cache_dir = path ? PyBytes_AsString(path) : NULL;
    dlp_context *context = NULL;
    PyThreadState *thread = leave_python();
    const dlp_status status = dlp_context_create(&options, &context);
    return_to_python(thread);
    Py_XDECREF(path);
    return succeeded(status) ? (PyObject *)adopt_context(context, NULL) : NULL;
}

static device_object *find_shared(PyObject *name) {
    device_object *device = (device_object *)PyDict_GetItem(shared_devices, name);
    return device && device_is_usable(device) ? (device_object *)Py_NewRef((PyObject *)device) : NULL;
}

static PyObject *get_id(PyObject *self, void *Py_UNUSED(closure)) {
    return PyUnicode_FromString(dlp_context_device(((device_object *)self)->context)->id);
}

static device_object *share(PyObject *name) {
    device_object *device = find_shared(name);
    if (device)
        return device;
    /* "auto", "opencl" and "opencl:0" may be one device, whose tensors must then serve under each name. */
    PyObject *opened = PyObject_CallFunctionObjArgs((PyObject *)device_type, name, NULL);
    PyObject *id = opened ? get_id(opened, NULL) : NULL;
    if (id) {
        device = find_shared(id);
        device = device ? device : (device_object *)Py_NewRef(opened);
        if (PyDict_SetItem(shared_devices, id, &device->head) ||
            PyDict_SetItem(shared_devices, name, &device->head))
            Py_CLEAR(device);
    }
    Py_XDECREF(id);
    Py_XDECREF(opened);
    return device;
}

device_object *find_device(PyObject *name) {
    if (Py_IS_TYPE(name, device_type))
        return (device_object *)Py_NewRef(name);
    if (name != Py_None && !PyUnicode_Check(name))
        return (device_object *)PyErr_Format(PyExc_TypeError, "device must be a name or a Device, not %R",
                                             name);
    PyObject *key = name == Py_None ? PyUnicode_FromFormat("%s", default_name()) : Py_NewRef(name);
    device_object *device = key ? share(key) : NULL;
    Py_XDECREF(key);
    return device;
}

device_object *find_host_device(void) {
    return share(host_name);
}

static PyStructSequence_Field info_fields[] = {
    {"id", "what to pass as a device"},
    {"name", NULL},
    {"backend", "opencl, cpu or reference"},
    {"is_gpu", NULL},
    {"driver", NULL},
    {"schedule", "the style of kernel, or the instruction set"},
    {"compute_units", NULL},
    {"memory_bytes", NULL},
    {NULL, NULL},
};
static PyTypeObject *info_type;

static PyObject *describe(const dlp_device_info *info) {
    return PyObject_CallFunction((PyObject *)info_type, "((sNsNNsiL))", info->id,
                                 PyUnicode_FromFormat("%s", info->name), dlp_backend_name(info->backend),
                                 PyBool_FromLong(info->is_gpu), PyUnicode_FromFormat("%s", info->driver),
                                 info->schedule, info->compute_units, (long long)info->memory_bytes);
}

static PyObject *get_info(PyObject *self, void *Py_UNUSED(closure)) {
    return describe(dlp_context_device(((device_object *)self)->context));
}

static PyObject *represent(PyObject *self) {
    const dlp_device_info *info = dlp_context_device(((device_object *)self)->context);
    return PyUnicode_FromFormat("<dlprim.Device %s: %s>", info->id, info->name);
}

static PyObject *list_devices(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    if (!claim_opencl())
        return PyErr_Format(error_class(DLP_DEVICE_ERROR), OPENCL_AFTER_FORK);
    dlp_device_list found;
    PyThreadState *thread = leave_python();
    const dlp_status status = dlp_list_devices(NULL, &found);
    return_to_python(thread);
    PyObject *list = succeeded(status) ? PyList_New(found.count) : NULL;
    for (int32_t i = 0; list && i < found.count; i++)
        put_in_list(&list, i, describe(&found.devices[i]));
    return list;
}

static PyObject *shared_device(PyObject *Py_UNUSED(module), PyObject *name) {
    return (PyObject *)find_device(name);
}

static PyGetSetDef properties[] = {
    {"id", get_id, NULL, "Such as 'opencl:0' or 'cpu'.", NULL},
    {"info", get_info, NULL, "A DeviceInfo.", NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "Device(name=None, *, threads=0, cache_dir=None)\n--\n\n"
                "A device with a queue and threads of its own. Calls on it take turns."},
    {Py_tp_getset, properties},
    SLOT(Py_tp_new, create),
    SLOT(Py_tp_dealloc, destroy),
    SLOT(Py_tp_repr, represent),
    {0},
};

static PyMethodDef functions[] = {
    {"devices", list_devices, METH_NOARGS,
     "devices()\n--\n\nThe OpenCL devices, best first, and then cpu and reference."},
    {"shared_device", shared_device, METH_O, NULL},
    {0},
};

bool add_devices(PyObject *module) {
    static PyType_Spec spec = {"dlprim.Device", sizeof(device_object), 0, TYPE_FLAGS, slots};
    static PyStructSequence_Desc info = {"dlprim.DeviceInfo", "What devices() lists.", info_fields,
                                         sizeof info_fields / sizeof *info_fields - 1};
    shared_devices = PyDict_New();
    host_name = shared_devices ? PyUnicode_InternFromString("cpu") : NULL;
    info_type = host_name ? PyStructSequence_NewType(&info) : NULL;
    return info_type && PyModule_AddType(module, info_type) == 0 && add_type(module, &spec, &device_type) &&
           PyModule_AddFunctions(module, functions) == 0;
}
