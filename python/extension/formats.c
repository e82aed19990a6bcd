#include "formats.h"

#include <string.h>

#define HAS_WIDE_LONG (sizeof(long) == sizeof(int64_t))

/* NumPy's own letter for each. */
static const char *const formats[DLP_DTYPE_COUNT] = {
    [DLP_FLOAT32] = "f", [DLP_FLOAT16] = "e", [DLP_FLOAT64] = "d", [DLP_BOOL] = "?",
    [DLP_INT8] = "b",    [DLP_INT16] = "h",   [DLP_INT32] = "i",   [DLP_INT64] = HAS_WIDE_LONG ? "l" : "q",
    [DLP_UINT8] = "B",   [DLP_UINT16] = "H",  [DLP_UINT32] = "I",  [DLP_UINT64] = HAS_WIDE_LONG ? "L" : "Q",
};

const char *format_of(dlp_dtype dtype) {
    return formats[dtype];
}

/* Integers of one size have several letters. */
static int32_t kind_of(char letter) {
    return strchr("bhilqn", letter) ? 'i' : strchr("BHILQN", letter) ? 'I' : letter;
}

bool find_dtype(const Py_buffer *view, dlp_dtype *dtype) {
    const char *format = view->format ? view->format : "B";
    format += strspn(format, PY_LITTLE_ENDIAN ? "@=<" : "@=>");
    for (int32_t i = 0; i < DLP_DTYPE_COUNT && strlen(format) == 1; i++) {
        *dtype = (dlp_dtype)i;
        if (formats[i] && dlp_dtype_size(*dtype) == view->itemsize &&
            kind_of(*formats[i]) == kind_of(*format))
            return true;
    }
    return false;
}
