/* One element of any type, as a double. */
#ifndef DLPRIM_BASE_ELEMENT_H
#define DLPRIM_BASE_ELEMENT_H

#include <dlprim/dtype.h>

double dlpi_element_read(dlp_dtype dtype, const void *element);

/* Floats round to the nearest. False, with nothing written, if an integer type or bool cannot hold the value.
 */
bool dlpi_element_write(dlp_dtype dtype, double value, void *element);

bool dlpi_dtype_is_float(dlp_dtype dtype);
bool dlpi_dtype_is_signed_integer(dlp_dtype dtype);

static inline bool dlpi_dtype_is_byte(dlp_dtype dtype) {
    return dtype == DLP_INT8 || dtype == DLP_UINT8;
}

#endif
