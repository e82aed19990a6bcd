#include "arguments.h"

#include "errors.h"

#include <string.h>

PyObject *read_items(PyObject *sequence, const char *name) {
    if (!PySequence_Check(sequence) || PyUnicode_Check(sequence))
        return PyErr_Format(PyExc_TypeError, "%s must be a sequence, not %R", name, sequence);
    return PySequence_Tuple(sequence);
}

static bool has_length(PyObject *items, const char *name, Py_ssize_t least, Py_ssize_t most) {
    const Py_ssize_t length = PyTuple_Size(items);
    if (length >= least && length <= most)
        return true;
    PyErr_Format(error_class(DLP_INVALID_ARGUMENT), "%s has %zd entries, but takes %s%zd", name, length,
                 least < most ? "at most " : "", most);
    return false;
}

/* Gives how many there are, or -1. */
static Py_ssize_t read_some(PyObject *sequence, const char *name, Py_ssize_t least, Py_ssize_t most,
                            int64_t *values) {
    PyObject *items = read_items(sequence, name);
    Py_ssize_t count = items && has_length(items, name, least, most) ? PyTuple_Size(items) : -1;
    for (Py_ssize_t i = 0; i < count; i++) {
        values[i] = PyLong_AsLongLong(PyTuple_GetItem(items, i));
        if (PyErr_Occurred())
            count = -1;
    }
    Py_XDECREF(items);
    return count;
}

bool read_integers(PyObject *sequence, const char *name, Py_ssize_t count, int64_t *values) {
    return read_some(sequence, name, count, count, values) >= 0;
}

bool read_ints(PyObject *sequence, const char *name, dlp_ints *list) {
    list->count = sequence == Py_None ? 0 : (int32_t)read_some(sequence, name, 0, DLP_MAX_INTS, list->values);
    return list->count >= 0;
}

bool read_channels(PyObject *given, const char *name, float values[3]) {
    PyObject *items =
        PySequence_Check(given) ? read_items(given, name) : PyTuple_Pack(3, given, given, given);
    const bool is_read = items && has_length(items, name, 3, 3) &&
                         PyArg_ParseTuple(items, "fff", &values[0], &values[1], &values[2]);
    Py_XDECREF(items);
    return is_read;
}

bool read_choice(const char *word, const char *name, const char *choices, int32_t *place) {
    *place = 0;
    for (const char *choice = choices; *choice; ++*place) {
        const size_t length = strcspn(choice, ",");
        if (strlen(word) == length && strncmp(word, choice, length) == 0)
            return true;
        choice += length + strspn(choice + length, ", ");
    }
    PyErr_Format(error_class(DLP_INVALID_ARGUMENT), "%s '%s' is not one of %s", name, word, choices);
    return false;
}

bool read_layout(const char *word, dlp_layout *layout) {
    int32_t place = 0;
    if (!read_choice(word, "layout", "nhwc, nchw", &place))
        return false;
    *layout = place == 0 ? DLP_NHWC : DLP_NCHW;
    return true;
}

static bool read_index_entry(PyObject *entry, int32_t place, dlp_slice_params *params) {
    const uint32_t bit = UINT32_C(1) << place;
    Py_ssize_t begin = 0;
    Py_ssize_t end = 0;
    Py_ssize_t stride = 1;
    if (entry == Py_Ellipsis) {
        params->ellipsis_mask |= bit;
    } else if (entry == Py_None) {
        params->new_axis_mask |= bit;
    } else if (PySlice_Check(entry)) {
        PySlice_Unpack(entry, &begin, &end, &stride);
    } else if (PyIndex_Check(entry) && !PyBool_Check(entry)) {
        params->shrink_mask |= bit;
        begin = PyNumber_AsSsize_t(entry, NULL);
    } else {
        PyErr_Format(PyExc_TypeError, "an index holds integers, slices, None and ..., not %R", entry);
    }
    params->begin.values[place] = begin;
    params->end.values[place] = end;
    params->stride.values[place] = stride;
    params->begin.count = params->end.count = params->stride.count = place + 1;
    return !PyErr_Occurred();
}

bool read_index(PyObject *index, dlp_slice_params *params) {
    *params = (dlp_slice_params){0};
    const char *text = NULL;
    if (PyUnicode_Check(index))
        return PyArg_Parse(index, "s", &text) && succeeded(dlp_slice_parse(text, params));
    if (!PyTuple_Check(index))
        return read_index_entry(index, 0, params);
    bool is_read = has_length(index, "index", 0, DLP_MAX_INTS);
    for (int32_t i = 0; is_read && i < PyTuple_Size(index); i++)
        is_read = read_index_entry(PyTuple_GetItem(index, i), i, params);
    return is_read;
}
