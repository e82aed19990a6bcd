#include "errors.h"

#include <string.h>

#define STATUS_COUNT (DLP_OVERFLOW + 1)

/* The place of DLP_OK holds the base of the others. */
static PyObject *classes[STATUS_COUNT];

bool add_errors(PyObject *module) {
    const struct {
        const char *name;
        PyObject *builtin;
    } kinds[STATUS_COUNT] = {
        [DLP_OK] = {"dlprim.Error", PyExc_Exception},
        [DLP_INVALID_ARGUMENT] = {"dlprim.InvalidArgumentError", PyExc_ValueError},
        [DLP_UNSUPPORTED] = {"dlprim.UnsupportedError", PyExc_NotImplementedError},
        [DLP_OUT_OF_MEMORY] = {"dlprim.OutOfMemoryError", PyExc_MemoryError},
        [DLP_NO_DEVICE] = {"dlprim.NoDeviceError", PyExc_RuntimeError},
        [DLP_DEVICE_ERROR] = {"dlprim.DeviceError", PyExc_RuntimeError},
        [DLP_CANCELLED] = {"dlprim.CancelledError", PyExc_RuntimeError},
        [DLP_OVERFLOW] = {"dlprim.Float16OverflowError", PyExc_OverflowError},
    };
    for (int32_t i = 0; i < STATUS_COUNT; i++) {
        PyObject *bases =
            i == DLP_OK ? Py_NewRef(kinds[i].builtin) : PyTuple_Pack(2, classes[DLP_OK], kinds[i].builtin);
        classes[i] = bases ? PyErr_NewException(kinds[i].name, bases, NULL) : NULL;
        Py_XDECREF(bases);
        if (PyModule_AddObjectRef(module, strchr(kinds[i].name, '.') + 1, classes[i]) != 0)
            return false;
    }
    return true;
}

PyObject *error_class(dlp_status status) {
    return classes[status < STATUS_COUNT ? status : DLP_OK];
}

/* A C message starts with its function. That is dropped unless Python has a call of the same name. */
static const char *without_c_function(const char *message) {
    static const char *const functions[] = {"buffer_wrap: ",
                                            "context_create: ",
                                            "finish: ",
                                            "list_devices: ",
                                            "model_load_memory: ",
                                            "preprocess_transform: ",
                                            "session_create: ",
                                            "session_run_and_wait: ",
                                            "slice_parse: ",
                                            "tensor_create: ",
                                            "tensor_download: ",
                                            "tensor_from_dlpack: ",
                                            "tensor_from_dlpack_versioned: ",
                                            "tensor_to_dlpack: ",
                                            "tensor_to_dlpack_versioned: ",
                                            "tensor_view: "};
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (strncmp(message, functions[i], strlen(functions[i])) == 0)
            return message + strlen(functions[i]);
    return message;
}

bool succeeded(dlp_status status) {
    if (status != DLP_OK)
        PyErr_Format(error_class(status), "%s", without_c_function(dlp_last_error()));
    return status == DLP_OK;
}
