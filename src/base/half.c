#include "base/half.h"

#include <math.h>

enum {
    SIGN = 0x8000,
    INFINITE = 0x7c00,
    QUIET_NAN = 0x7e00,
    FRACTION_BITS = 10,
    LEAST_EXPONENT = -14,
};

float dlpi_half_to_float(uint16_t half) {
    const int32_t exponent = (half & INFINITE) >> FRACTION_BITS;
    const int32_t fraction = half & ((1 << FRACTION_BITS) - 1);
    /* Every factor and product is exact. */
    const int32_t units = exponent > 0 ? fraction + (1 << FRACTION_BITS) : fraction;
    float size = (float)units * (float)(exponent > 0 ? 1 << (exponent - 1) : 1) * 0x1p-24F;
    if ((half & INFINITE) == INFINITE)
        size = fraction ? NAN : INFINITY;
    return half & SIGN ? -size : size;
}

uint16_t dlpi_half_from_double(double value) {
    const int32_t sign = signbit(value) ? SIGN : 0;
    const double size = fabs(value);
    if (!(size < 65520.0))
        return (uint16_t)(sign | (isnan(value) ? QUIET_NAN : INFINITE));
    const int32_t exponent = size < ldexp(1, LEAST_EXPONENT) ? LEAST_EXPONENT : ilogb(size);
    /* The leading 1, and any carry from rounding, add into the exponent's field. */
    const int32_t units = (int32_t)nearbyint(ldexp(size, FRACTION_BITS - exponent));
    return (uint16_t)(sign | (((exponent - LEAST_EXPONENT) << FRACTION_BITS) + units));
}
