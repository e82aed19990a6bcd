/* One value of any type, held exactly, and casts between types. For the few places that need no speed. */
#ifndef DLPRIM_BASE_SCALAR_H
#define DLPRIM_BASE_SCALAR_H

#include <dlprim/dtype.h>

typedef struct scalar {
    dlp_dtype dtype;
    union {
        double real;    /* a float32, unless the type is float64 */
        uint64_t whole; /* extended by its sign, if the type has one */
    };
} scalar;

scalar dlpi_scalar_read(dlp_dtype dtype, const void *element);
void dlpi_scalar_write(scalar value, void *element);
scalar dlpi_scalar_cast(scalar value, dlp_dtype dtype);

/* `value` in the type's arithmetic: float16 and bfloat16 keep the precision of float32. */
scalar dlpi_scalar_real(dlp_dtype dtype, double value);

/* `value` wrapped into the type's range. */
scalar dlpi_scalar_whole(dlp_dtype dtype, uint64_t value);

/* The type that values of `dtype` are computed in. */
static inline dlp_dtype dlpi_arithmetic_dtype(dlp_dtype dtype) {
    if (dtype == DLP_FLOAT16 || dtype == DLP_BFLOAT16)
        return DLP_FLOAT32;
    return dtype == DLP_BOOL ? DLP_UINT8 : dtype;
}

#endif
