#include "session.h"

#include "arguments.h"
#include "errors.h"
#include "job.h"
#include "process.h"

#include <string.h>

typedef struct session_object {
    PyObject head;
    device_object *device;
    dlp_model *model;
    PyObject *original; /* of a clone: the session that owns the model */
    stoppable runner;
} session_object;

static PyTypeObject *session_type;

static void release_model(device_object *device, dlp_model *model) {
    /* At exit a daemon thread may never give the device up. */
    if (!Py_IsInitialized() || !device_is_usable(device))
        return;
    PyThreadState *thread = begin_cleanup(device);
    dlp_model_release(model);
    end_call(device, thread, DLP_OK);
}

static PyObject *make_session(device_object *device, dlp_model *model, PyObject *original) {
    session_object *session = (session_object *)PyType_GenericAlloc(session_type, 0);
    if (!session) {
        if (!original)
            release_model(device, model);
        return NULL;
    }
    session->device = (device_object *)Py_NewRef(&device->head);
    session->model = model;
    session->original = Py_XNewRef(original);
    session->runner.session = original ? device->owner : dlp_model_session(model);
    list_stoppable(&session->runner);
    return &session->head;
}

static void destroy(PyObject *self) {
    session_object *session = (session_object *)self;
    unlist_stoppable(&session->runner);
    if (!session->original)
        release_model(session->device, session->model);
    Py_DECREF(&session->device->head);
    Py_XDECREF(session->original);
    free_object(self);
}

/* They point into the tuple's bytes, and end in NULL. */
static const char **read_names(PyObject *tuple) {
    const Py_ssize_t count = PyTuple_Size(tuple);
    const char **names = PyMem_Calloc((size_t)count + 1, sizeof *names);
    if (!names)
        PyErr_NoMemory();
    for (Py_ssize_t i = 0; names && i < count; i++) {
        names[i] = PyBytes_AsString(PyTuple_GetItem(tuple, i));
        if (!names[i]) {
            PyMem_Free(names);
            return NULL;
        }
    }
    return names;
}

/* From `content` if there is no path. */
static PyObject *load_on(device_object *device, const char *path, const Py_buffer *content,
                         const dlp_model_options *options) {
    dlp_context *context = device->context;
    dlp_model *model = NULL;
    PyThreadState *thread = begin_call(device);
    if (!thread)
        return NULL;
    const dlp_status status =
        path ? dlp_model_load(context, path, options, &model)
             : dlp_model_load_memory(context, content->buf, content->len, NULL, options, &model);
    return end_call(device, thread, status) ? make_session(device, model, NULL) : NULL;
}

static PyObject *load(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *name = NULL;
    PyObject *given_path = NULL;
    Py_buffer content;
    const char *word = NULL;
    PyObject *overridden = NULL;
    unsigned long long seed = 0;
    int compiles_each_size = 0;
    if (!PyArg_ParseTuple(args, "OOy*sO!Kp", &name, &given_path, &content, &word, &PyTuple_Type, &overridden,
                          &seed, &compiles_each_size))
        return NULL;
    int32_t precision = 0;
    PyObject *path = NULL;
    const bool is_read = read_choice(word, "precision", "fp32, fp16", &precision) &&
                         (given_path == Py_None || PyUnicode_FSConverter(given_path, &path));
    const dlp_model_options options = {.precision = (dlp_precision)precision,
                                       .overridden_weights = is_read ? read_names(overridden) : NULL,
                                       .compiles_each_size = compiles_each_size,
                                       .seed = seed};
    device_object *device = options.overridden_weights ? find_device(name) : NULL;
    PyObject *session =
        device ? load_on(device, path ? PyBytes_AsString(path) : NULL, &content, &options) : NULL;
    Py_XDECREF((PyObject *)device);
    PyMem_Free((void *)options.overridden_weights);
    Py_XDECREF(path);
    PyBuffer_Release(&content);
    return session;
}

static PyObject *clone_session(PyObject *self, PyObject *args) {
    session_object *session = (session_object *)self;
    dlp_session_options options = {0};
    if (!PyArg_ParseTuple(args, "i", &options.threads))
        return NULL;
    dlp_session *made = NULL;
    PyThreadState *thread = begin_call(session->device);
    if (!thread || !end_call(session->device, thread, dlp_session_create(session->model, &options, &made)))
        return NULL;
    device_object *device = adopt_context(dlp_session_context(made), made);
    PyObject *original = session->original ? session->original : self;
    PyObject *twin = device ? make_session(device, session->model, original) : NULL;
    Py_XDECREF((PyObject *)device);
    return twin;
}

typedef struct run_call {
    session_object *session;
    const dlp_tensor **carried; /* for each output, the input that it may take the place of */
    bool got_signal;
} run_call;

static dlp_status run_work(dlp_context *Py_UNUSED(context), const dlp_tensor *inputs, void *untyped,
                           dlp_tensor *outputs) {
    run_call *call = untyped;
    for (int32_t i = 0; i < dlp_model_describe(call->session->model)->output_count; i++) {
        if (call->carried[i]) {
            outputs[i] = *call->carried[i];
            dlp_buffer_retain(outputs[i].buffer);
        }
    }
    return run_stoppably(&call->session->runner, inputs, outputs, &call->got_signal);
}

/* A signal whose handler raises nothing must not cost the result, so the run then starts again. */
static PyObject *run_until_done(const job *call, run_call *run) {
    for (;;) {
        run->got_signal = false;
        PyObject *results = perform(call);
        if (results || !run->got_signal || !PyErr_ExceptionMatches(error_class(DLP_CANCELLED)))
            return results;
        PyErr_Clear();
        if (PyErr_CheckSignals() != 0)
            return NULL;
    }
}

static PyObject *run(PyObject *self, PyObject *args) {
    session_object *session = (session_object *)self;
    const dlp_model_info *info = dlp_model_describe(session->model);
    PyObject *inputs = NULL;
    PyObject *carried = NULL;
    int gives_numpy = 0;
    if (!PyArg_ParseTuple(args, "O!O!p", &PyTuple_Type, &inputs, &PyTuple_Type, &carried, &gives_numpy))
        return NULL;
    if (PyTuple_Size(inputs) != info->input_count || PyTuple_Size(carried) > info->output_count)
        return PyErr_Format(PyExc_TypeError, "the arrays do not match the model's ports");
    run_call call = {session, PyMem_Calloc((size_t)info->output_count, sizeof(dlp_tensor *)), false};
    if (!call.carried)
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < PyTuple_Size(carried); i++) {
        tensor_object *tensor = as_tensor(PyTuple_GetItem(carried, i));
        if (tensor && tensor->device == session->device && tensor->view.is_result && !tensor->was_carried) {
            call.carried[i] = &tensor->view;
            tensor->was_carried = true;
        }
    }
    PyObject *results = run_until_done(
        &(job){session->device, run_work, &call, inputs, info->output_count, .gives_numpy = gives_numpy},
        &call);
    PyMem_Free(call.carried);
    return results;
}

static PyObject *cancel(PyObject *self, PyObject *Py_UNUSED(none)) {
    request_stop(&((session_object *)self)->runner);
    Py_RETURN_NONE;
}

static PyObject *set_budget(PyObject *self, PyObject *given) {
    session_object *session = (session_object *)self;
    const int64_t bytes = PyLong_AsLongLong(given);
    PyThreadState *thread = PyErr_Occurred() ? NULL : begin_call(session->device);
    if (!thread)
        return NULL;
    dlp_session_set_budget(session->runner.session, bytes);
    end_call(session->device, thread, DLP_OK);
    Py_RETURN_NONE;
}

/* Names are the file's own bytes. */
static PyObject *decode(const char *name) {
    return PyUnicode_DecodeUTF8(name, (Py_ssize_t)strlen(name), "surrogateescape");
}

static PyObject *describe_shape(const dlp_port *port) {
    PyObject *dims = port->shape.rank < 0 ? Py_NewRef(Py_None) : PyList_New(port->shape.rank);
    for (int32_t axis = 0; dims && axis < port->shape.rank; axis++)
        put_in_list(&dims, axis,
                    port->shape.dims[axis] >= 0 ? PyLong_FromLongLong(port->shape.dims[axis])
                    : port->symbols[axis]       ? decode(port->symbols[axis])
                                                : Py_NewRef(Py_None));
    return dims;
}

static PyObject *describe_ports(const dlp_port *ports, int32_t count) {
    PyObject *list = PyList_New(count);
    for (int32_t i = 0; list && i < count; i++) {
        const char *dtype = ports[i].dtype == DLP_DTYPE_COUNT ? NULL : dlp_dtype_name(ports[i].dtype);
        put_in_list(&list, i,
                    Py_BuildValue("(NNz)", decode(ports[i].name), describe_shape(&ports[i]), dtype));
    }
    return list;
}

static PyObject *get_ports(PyObject *self, PyObject *Py_UNUSED(none)) {
    const dlp_model_info *info = dlp_model_describe(((session_object *)self)->model);
    return Py_BuildValue("(NN)", describe_ports(info->inputs, info->input_count),
                         describe_ports(info->outputs, info->output_count));
}

static PyObject *get_device(PyObject *self, void *Py_UNUSED(closure)) {
    return Py_NewRef(&((session_object *)self)->device->head);
}

static PyGetSetDef properties[] = {{"device", get_device, NULL, NULL, NULL}, {0}};

static PyMethodDef methods[] = {
    {"run", run, METH_VARARGS, NULL},        {"clone", clone_session, METH_VARARGS, NULL},
    {"cancel", cancel, METH_NOARGS, NULL},   {"set_budget", set_budget, METH_O, NULL},
    {"ports", get_ports, METH_NOARGS, NULL}, {0},
};

bool add_sessions(PyObject *module) {
    static PyType_Slot slots[] = {
        {Py_tp_getset, properties}, {Py_tp_methods, methods}, SLOT(Py_tp_dealloc, destroy), {0}};
    static PyType_Spec spec = {"dlprim._core.Session", sizeof(session_object), 0,
                               TYPE_FLAGS | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    static PyMethodDef functions[] = {{"load", load, METH_VARARGS, NULL}, {0}};
    return add_type(module, &spec, &session_type) && PyModule_AddFunctions(module, functions) == 0;
}
