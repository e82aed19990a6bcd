#include "primitive/map.h"

static const char *const op_names[DLP_OP_COUNT] = {
    "input", "constant", "index", "cast", "activate", "neg", "abs", "sign", "sqrt", "reciprocal", "exp", "log",
    "sin", "cos", "erf", "floor", "ceil", "round", "is_nan", "is_inf", "is_positive_inf", "is_negative_inf",
    "not", "add", "sub", "mul", "div", "mod", "fmod", "pow", "min", "max", "prelu", "equal", "not_equal",
    "less", "less_equal", "greater", "greater_equal", "and", "or", "xor", "select", "clip",
};

const char *dlp_op_name(dlp_op op) {
    return (uint32_t)op < DLP_OP_COUNT ? op_names[op] : "unknown";
}
