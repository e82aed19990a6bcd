/* Elementwise operators, with NumPy's broadcasting and ONNX's rules. expression.h runs several as one pass.
 *
 * Operands have the same type, unless an operation says otherwise; nothing is promoted. float16 and bfloat16
 * are computed in float32. Integers are exact and wrap around. An OpenCL device without doubles refuses
 * float64 with DLP_UNSUPPORTED. The output may be the very same view as an input. NEON on ARMv7 and some GPUs
 * flush denormals to 0. */
#ifndef DLPRIM_ELEMENTWISE_H
#define DLPRIM_ELEMENTWISE_H

#include <dlprim/activation.h>

DLP_BEGIN_DECLS

typedef enum dlp_op {
    /* Only in expressions. */
    DLP_OP_INPUT = 0,
    DLP_OP_CONSTANT = 1,
    DLP_OP_INDEX = 2,
    DLP_OP_CAST = 3,
    DLP_OP_ACTIVATE = 4,

    /* One number. */
    DLP_OP_NEG = 5,
    DLP_OP_ABS = 6,
    DLP_OP_SIGN = 7, /* -1, 0 or 1; a NaN stays */
    /* One float. */
    DLP_OP_SQRT = 8,
    DLP_OP_RECIPROCAL = 9,
    DLP_OP_EXP = 10,
    DLP_OP_LOG = 11,
    DLP_OP_SIN = 12,
    DLP_OP_COS = 13,
    DLP_OP_ERF = 14,
    DLP_OP_FLOOR = 15,
    DLP_OP_CEIL = 16,
    DLP_OP_ROUND = 17, /* ties to even */
    /* One float, giving bool. */
    DLP_OP_IS_NAN = 18,
    DLP_OP_IS_INF = 19,
    DLP_OP_IS_POSITIVE_INF = 20,
    DLP_OP_IS_NEGATIVE_INF = 21,
    /* One bool, or the bits of one integer. */
    DLP_OP_NOT = 22,

    /* Two numbers. An integer quotient or remainder by 0 is 0. An integer to a whole power is exact, and a
     * negative power gives 0 unless the base is 1 or -1. An integer to a fractional power is computed in the
     * exponent's type. */
    DLP_OP_ADD = 23,
    DLP_OP_SUB = 24,
    DLP_OP_MUL = 25,
    DLP_OP_DIV = 26,   /* integers round towards 0 */
    DLP_OP_MOD = 27,   /* with the divisor's sign */
    DLP_OP_FMOD = 28,  /* with the dividend's sign */
    DLP_OP_POW = 29,   /* the exponent may have another type; the result has the base's */
    DLP_OP_MIN = 30,   /* NaN if either is */
    DLP_OP_MAX = 31,   /* likewise */
    DLP_OP_PRELU = 32, /* a < 0 ? a * b : a */
    /* Two of any type, giving bool. */
    DLP_OP_EQUAL = 33,
    DLP_OP_NOT_EQUAL = 34,
    DLP_OP_LESS = 35,
    DLP_OP_LESS_EQUAL = 36,
    DLP_OP_GREATER = 37,
    DLP_OP_GREATER_EQUAL = 38,
    /* Two bools, or the bits of two integers. */
    DLP_OP_AND = 39,
    DLP_OP_OR = 40,
    DLP_OP_XOR = 41,

    /* Three operands. */
    DLP_OP_SELECT = 42, /* a ? b : c, for a bool a */
    DLP_OP_CLIP = 43,   /* min(max(a, b), c); only in expressions */
    /* A value, a float scale and an integer zero point, as quantize.h defines them; only in expressions. */
    DLP_OP_QUANTIZE = 44,   /* from the scale's type to the zero point's, of 8 or 16 bits */
    DLP_OP_DEQUANTIZE = 45, /* the other way, from up to 32 bits */
} dlp_op;

#define DLP_OP_COUNT 46

/* Such as "less_equal", or "unknown". */
DLP_API const char *dlp_op_name(dlp_op op);

/* The output's shape is dlp_shape_broadcast of the inputs' shapes. */
DLP_API dlp_status dlp_unary(dlp_context *context, const dlp_tensor *input, dlp_op op, dlp_tensor *output);
DLP_API dlp_status dlp_binary(dlp_context *context, const dlp_tensor *a, const dlp_tensor *b, dlp_op op,
                              dlp_tensor *output);
DLP_API dlp_status dlp_select(dlp_context *context, const dlp_tensor *condition, const dlp_tensor *chosen,
                              const dlp_tensor *otherwise, dlp_tensor *output);

/* For floats; DLP_IDENTITY and DLP_RELU also take integers. */
DLP_API dlp_status dlp_activate(dlp_context *context, const dlp_tensor *input, dlp_activation activation,
                                dlp_tensor *output);

/* Between any two types. A float result rounds to the nearest, and float16 and bfloat16 do so by way of
 * float32. A float becomes an integer by rounding towards 0 and saturating, with 0 for NaN; an integer
 * becomes a narrower one by dropping high bits. Anything but 0 is true, NaN included. */
DLP_API dlp_status dlp_cast(dlp_context *context, const dlp_tensor *input, dlp_dtype dtype,
                            dlp_tensor *output);

DLP_END_DECLS

#endif
