/* What every file of the extension starts with. A function that returns false or NULL has set an exception,
 * and one that returns a dlp_status has not. */
#ifndef DLPRIM_PYTHON_COMMON_H
#define DLPRIM_PYTHON_COMMON_H

#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <dlprim/dlprim.h>
#include <dlprim/model.h>

/* Python's tables hold functions as object pointers, which POSIX allows and ISO C does not. */
#define SLOT(name, function)                                                                                 \
    { name, __extension__(void *)(function) }
#define WITH_KEYWORDS(function) (PyCFunction)(void (*)(void))(function), METH_VARARGS | METH_KEYWORDS

#define TYPE_FLAGS (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE)

static inline bool add_type(PyObject *module, PyType_Spec *spec, PyTypeObject **type) {
    *type = (PyTypeObject *)PyType_FromSpec(spec);
    return *type && PyModule_AddType(module, *type) == 0;
}

static inline void free_object(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    PyObject_Free(object);
    Py_DECREF((PyObject *)type);
}

/* Takes over `item`, which is NULL after a failure. Then *list is released and becomes NULL too. */
static inline void put_in_list(PyObject **list, Py_ssize_t place, PyObject *item) {
    if (!item || PyList_SetItem(*list, place, item) != 0)
        Py_CLEAR(*list);
}

#endif
