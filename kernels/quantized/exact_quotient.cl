/* Division that always rounds as C's does, if its operands and its result are normal numbers. The
 * significands are divided as integers, so the remainder is exact however the device rounds. All that depends
 * on `b` alone is shared by a quad. */

INLINE int significand_of(float value) {
    return as_int(value) & 0x7FFFFF | 0x800000;
}

INLINE int exponent_of(float value) {
    return as_int(value) >> 23 & 255;
}

INLINE float exact_quotient(float a, float b) {
    const int bottom = significand_of(b);
    const int is_less = significand_of(a) < bottom;
    const int top = significand_of(a) << is_less;
    const float inverse = 1.0F / bottom;
    /* This is a few units out, so its remainder fits 32 bits. A quotient is never midway between two floats.
     */
    const int estimate = (int)(top * (inverse * 0x1p23F));
    const int remainder = as_int(((uint)top << 23) - (uint)estimate * (uint)bottom);
    const int step = (int)(remainder * inverse);
    const int twice_left = 2 * (remainder - step * bottom);
    const int significand = estimate + step + (twice_left > bottom) - (twice_left < -bottom);
    const int exponent = exponent_of(a) - exponent_of(b) - is_less + 127;
    const bool is_normal =
        ((uint)exponent_of(a) - 1 < 254) & ((uint)exponent_of(b) - 1 < 254) & ((uint)exponent - 1 < 254);
    const uint sign = (as_uint(a) ^ as_uint(b)) & 0x80000000U;
    return is_normal ? as_float(((uint)(exponent - 1) << 23) + significand | sign) : a * (1.0F / b);
}
