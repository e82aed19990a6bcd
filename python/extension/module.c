#include "errors.h"
#include "operators.h"
#include "process.h"
#include "session.h"
#include "tensor.h"

PyMODINIT_FUNC PyInit__core(void); /* NOLINT(readability-identifier-naming): Python looks for this name */

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "dlprim._core", .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (module && !(add_errors(module) && add_devices(module) && add_tensors(module) &&
                    add_operators(module) && add_sessions(module) && watch_process() &&
                    PyModule_AddStringConstant(module, "__version__", dlp_version()) == 0))
        Py_CLEAR(module);
    return module;
}
