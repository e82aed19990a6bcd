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

bool succeeded(dlp_status status) {
    if (status != DLP_OK)
        PyErr_Format(error_class(status), "%s", dlp_last_error());
    return status == DLP_OK;
}
