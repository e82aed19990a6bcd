/* Python values as the fields of parameter structs. `name` is the argument's, for messages. */
#ifndef DLPRIM_PYTHON_ARGUMENTS_H
#define DLPRIM_PYTHON_ARGUMENTS_H

#include "common.h"

/* The items in a tuple, which no other code can change meanwhile. */
PyObject *read_items(PyObject *sequence, const char *name);

/* Exactly `count` integers. */
bool read_integers(PyObject *sequence, const char *name, Py_ssize_t count, int64_t *values);

/* None gives an empty list. */
bool read_ints(PyObject *sequence, const char *name, dlp_ints *list);

/* One number for all three channels, or one for each. */
bool read_channels(PyObject *given, const char *name, float values[3]);

/* The place of `word` among `choices`, which have ", " between them. */
bool read_choice(const char *word, const char *name, const char *choices, int32_t *place);

bool read_layout(const char *word, dlp_layout *layout);

/* A NumPy index, or its text. */
bool read_index(PyObject *index, dlp_slice_params *params);

#endif
