/* The session that dlprim.Session holds. It takes and gives arrays in the order of the model's ports. */
#ifndef DLPRIM_PYTHON_SESSION_H
#define DLPRIM_PYTHON_SESSION_H

#include "common.h"

bool add_sessions(PyObject *module);

#endif
