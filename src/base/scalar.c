#include "base/scalar.h"

#include "base/element.h"

#include <math.h>
#include <string.h>

scalar dlpi_scalar_real(dlp_dtype dtype, double value) {
    return (scalar){dtype, .real = dtype == DLP_FLOAT64 ? value : (float)value};
}

scalar dlpi_scalar_whole(dlp_dtype dtype, uint64_t value) {
    const uint64_t top = UINT64_C(1) << (8 * dlp_dtype_size(dtype) - 1);
    const uint64_t low = value & (2 * top - 1);
    return (scalar){dtype, .whole = dlpi_dtype_is_signed_integer(dtype) ? (low ^ top) - top : low};
}

scalar dlpi_scalar_read(dlp_dtype dtype, const void *element) {
    if (dlpi_dtype_is_float(dtype))
        return (scalar){dtype, .real = dlpi_element_read(dtype, element)};
    uint64_t bits = 0;
    memcpy(&bits, element, (size_t)dlp_dtype_size(dtype));
    return dlpi_scalar_whole(dtype, bits);
}

void dlpi_scalar_write(scalar value, void *element) {
    if (dlpi_dtype_is_float(value.dtype))
        dlpi_element_write(value.dtype, value.real, element);
    else
        memcpy(element, &value.whole, (size_t)dlp_dtype_size(value.dtype));
}

static uint64_t saturate(double value, dlp_dtype dtype) {
    const bool is_signed = dlpi_dtype_is_signed_integer(dtype);
    const int32_t bits = 8 * dlp_dtype_size(dtype) - is_signed;
    const uint64_t most = UINT64_MAX >> (64 - bits);
    if (isnan(value))
        return 0;
    if (value >= ldexp(1, bits))
        return most;
    if (!is_signed)
        return value > 0 ? (uint64_t)value : 0;
    return value > -ldexp(1, bits) ? (uint64_t)(int64_t)value : ~most;
}

/* An integer goes straight to float32, because going through double would round it twice. */
static double to_real(scalar value, dlp_dtype dtype) {
    if (dlpi_dtype_is_float(value.dtype))
        return value.real;
    if (dlpi_dtype_is_signed_integer(value.dtype))
        return dtype == DLP_FLOAT64 ? (double)(int64_t)value.whole : (float)(int64_t)value.whole;
    return dtype == DLP_FLOAT64 ? (double)value.whole : (float)value.whole;
}

scalar dlpi_scalar_cast(scalar value, dlp_dtype dtype) {
    const bool from_float = dlpi_dtype_is_float(value.dtype);
    if (dtype == DLP_BOOL)
        return dlpi_scalar_whole(dtype, from_float ? value.real != 0 : value.whole != 0);
    if (!dlpi_dtype_is_float(dtype))
        return dlpi_scalar_whole(dtype, from_float ? saturate(value.real, dtype) : value.whole);
    uint64_t element = 0;
    dlpi_scalar_write(dlpi_scalar_real(dtype, to_real(value, dtype)), &element);
    return dlpi_scalar_read(dtype, &element);
}
