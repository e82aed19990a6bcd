/* The operators, with every argument by position. dlprim/_operators.py names them and gives the defaults. */
#ifndef DLPRIM_PYTHON_OPERATORS_H
#define DLPRIM_PYTHON_OPERATORS_H

#include "common.h"

bool add_operators(PyObject *module);

#endif
