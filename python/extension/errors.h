/* An exception class for each status. */
#ifndef DLPRIM_PYTHON_ERRORS_H
#define DLPRIM_PYTHON_ERRORS_H

#include "common.h"

bool add_errors(PyObject *module);

PyObject *error_class(dlp_status status);

/* Raises the library's last message unless the status is DLP_OK. */
bool succeeded(dlp_status status);

#endif
