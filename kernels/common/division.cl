/* Division and square root of m_floats whose results may become an index, a comparison or an integer. A
 * device may be 2.5 units in the last place out, so that 21 / 7 falls short of 3. One Newton step on an exact
 * remainder makes every exact result exact, and rounds the others correctly unless they lie all but midway
 * between floats.
 */
#include "kernels/common/activation.cl"

#if ROUNDS_DIVISION
#define rounded_quotient(a, b) ((a) / (b))
#define rounded_root sqrt
#else
/* `estimate` plus (a - estimate * b) / `slope`. Products of halves are exact without fma(), which some
 * devices emulate slowly. */
INLINE m_floats refined(m_floats estimate, m_floats a, m_floats b, m_floats slope) {
    const m_floats high = m_from_bits(m_bits(estimate) & ~0xfff);
    const m_floats b_high = m_from_bits(m_bits(b) & ~0xfff);
    const m_floats low = estimate - high;
    const m_floats b_low = b - b_high;
    const m_floats step = (a - high * b_high - high * b_low - low * b_high - low * b_low) / slope;
    /* Near the denormals the remainder is not exact, and with an infinity it is NaN. */
    const m_floats least = fmin(fabs(estimate), fmin(fabs(a), fabs(b)));
    return (least > 0x1p-100F) & (fabs(step) < fabs(estimate)) ? estimate + step : estimate;
}

INLINE m_floats rounded_quotient(m_floats a, m_floats b) {
    return refined(a / b, a, b, b);
}

INLINE m_floats rounded_root(m_floats a) {
    const m_floats estimate = sqrt(a);
    return refined(estimate, a, estimate, 2.0F * estimate);
}
#endif
