#include "base/element.h"

#include "base/half.h"

#include <math.h>
#include <string.h>

/* Every supported processor is little-endian, so an integer's low bytes come first. */
typedef union element_bits {
    uint64_t integer;
    double float64;
    float float32;
    uint32_t word;
    uint16_t half;
} element_bits;

bool dlpi_dtype_is_float(dlp_dtype dtype) {
    return dtype <= DLP_FLOAT64;
}

bool dlpi_dtype_is_signed_integer(dlp_dtype dtype) {
    return dtype >= DLP_INT8 && dtype <= DLP_INT64;
}

double dlpi_element_read(dlp_dtype dtype, const void *element) {
    element_bits bits = {0};
    /* A copy of a constant size is not a call. */
    switch (dtype) {
    case DLP_FLOAT64:
        memcpy(&bits, element, sizeof bits.float64);
        return bits.float64;
    case DLP_FLOAT32:
        memcpy(&bits, element, sizeof bits.float32);
        return bits.float32;
    case DLP_FLOAT16:
        memcpy(&bits, element, sizeof bits.half);
        return dlpi_half_to_float(bits.half);
    case DLP_BFLOAT16:
        memcpy(&bits, element, sizeof bits.half);
        bits.word <<= 16;
        return bits.float32;
    default: {
        const int32_t width = dlp_dtype_size(dtype);
        memcpy(&bits, element, (size_t)width);
        const uint64_t sign = UINT64_C(1) << (8 * width - 1);
        return dlpi_dtype_is_signed_integer(dtype) ? (double)(int64_t)((bits.integer ^ sign) - sign)
                                                   : (double)bits.integer;
    }
    }
}

static bool integer_bits(dlp_dtype dtype, double value, uint64_t *bits) {
    const bool is_signed = dlpi_dtype_is_signed_integer(dtype);
    const double end = dtype == DLP_BOOL ? 2 : ldexp(1, 8 * dlp_dtype_size(dtype) - is_signed);
    if (!(value >= (is_signed ? -end : 0) && value < end) || value != floor(value))
        return false;
    *bits = is_signed ? (uint64_t)(int64_t)value : (uint64_t)value;
    return true;
}

bool dlpi_element_write(dlp_dtype dtype, double value, void *element) {
    element_bits bits = {0};
    if (dtype == DLP_FLOAT64)
        bits.float64 = value;
    else if (dtype == DLP_FLOAT16)
        bits.half = dlpi_half_from_double(value);
    else if (dlpi_dtype_is_float(dtype))
        bits.float32 = (float)value;
    else if (!integer_bits(dtype, value, &bits.integer))
        return false;
    if (dtype == DLP_BFLOAT16)
        bits.word = isnan(value) ? 0x7fc0 : (bits.word + 0x7fff + (bits.word >> 16 & 1)) >> 16;
    memcpy(element, &bits, (size_t)dlp_dtype_size(dtype));
    return true;
}
