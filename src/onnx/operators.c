#include "onnx/operators.h"

#include "base/integer.h"

#include <stdlib.h>
#include <string.h>

#define MANY DLP_MAX_PIECES
#define INPUT(i) (1U << (i))

/* Choices are in the order of the library's enumerations. */
#define WINDOW "auto_pad:s=NOTSET|SAME_UPPER|SAME_LOWER|VALID dilations:I kernel_shape:I pads:I strides:I "
#define REDUCE "axes:I keepdims:i noop_with_empty_axes:i"
#define RESIZE                                                                                               \
    "antialias:i axes:I cubic_coeff_a:f exclude_outside:i extrapolation_value:f "                            \
    "mode:s=nearest|linear|cubic "                                                                           \
    "coordinate_transformation_mode:s=half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_corners|"     \
    "asymmetric|tf_crop_and_resize|tf_half_pixel_for_nn "                                                    \
    "keep_aspect_ratio_policy:s=stretch|not_larger|not_smaller "                                             \
    "nearest_mode:s=round_prefer_floor|round_prefer_ceil|floor|ceil"
/* The momentum only counts in training. */
#define BATCH_NORM "epsilon:f momentum:f spatial:i=1 training_mode:i=0"

/* By name. A cast's saturate and round_mode only count for the 8-bit floats, which are refused. */
static const onnx_operator operators[] = {
    {"Abs", dlpi_onnx_unary, DLP_OP_ABS, 1, 1, 1, "", 0, 0},
    {"Add", dlpi_onnx_fold_inputs, DLP_OP_ADD, 2, 2, 1, "", 0, 0},
    {"And", dlpi_onnx_fold_inputs, DLP_OP_AND, 2, 2, 1, "", 0, 0},
    {"ArgMax", dlpi_onnx_arg_max, false, 1, 1, 1, "axis:i keepdims:i select_last_index:i", 0, 0},
    {"ArgMin", dlpi_onnx_arg_max, true, 1, 1, 1, "axis:i keepdims:i select_last_index:i", 0, 0},
    {"AveragePool", dlpi_onnx_pool, DLP_POOL_AVERAGE, 1, 1, 1, WINDOW "ceil_mode:i count_include_pad:i", 0,
     0},
    {"BatchNormalization", dlpi_onnx_batch_norm, 0, 5, 5, 1, BATCH_NORM, 0, 0},
    {"BitwiseAnd", dlpi_onnx_fold_inputs, DLP_OP_AND, 2, 2, 1, "", 0, 0},
    {"BitwiseNot", dlpi_onnx_unary, DLP_OP_NOT, 1, 1, 1, "", 0, 0},
    {"BitwiseOr", dlpi_onnx_fold_inputs, DLP_OP_OR, 2, 2, 1, "", 0, 0},
    {"BitwiseXor", dlpi_onnx_fold_inputs, DLP_OP_XOR, 2, 2, 1, "", 0, 0},
    {"Cast", dlpi_onnx_cast, 0, 1, 1, 1, "to:i saturate:i round_mode:s", 0, 0},
    {"CastLike", dlpi_onnx_cast_like, 0, 2, 2, 1, "saturate:i round_mode:s", 0, INPUT(1)},
    {"Ceil", dlpi_onnx_unary, DLP_OP_CEIL, 1, 1, 1, "", 0, 0},
    {"CenterCropPad", dlpi_onnx_center_crop_pad, 0, 2, 2, 1, "axes:I", INPUT(1), 0},
    {"Clip", dlpi_onnx_clip, 0, 1, 3, 1, "min:f max:f", 0, 0},
    {"Concat", dlpi_onnx_concat, 0, 1, MANY, 1, "axis:i", 0, 0},
    {"Constant", dlpi_onnx_constant, 0, 0, 0, 1,
     "value:t value_float:f value_floats:F value_int:i value_ints:I", 0, 0},
    {"ConstantOfShape", dlpi_onnx_constant_of_shape, 0, 1, 1, 1, "value:t", INPUT(0), 0},
    {"Conv", dlpi_onnx_conv, false, 2, 3, 1, WINDOW "group:i", 0, 0},
    {"ConvTranspose", dlpi_onnx_conv, true, 2, 3, 1, WINDOW "group:i output_padding:I output_shape:I", 0, 0},
    {"Cos", dlpi_onnx_unary, DLP_OP_COS, 1, 1, 1, "", 0, 0},
    {"CumSum", dlpi_onnx_cumsum, 0, 2, 2, 1, "exclusive:i reverse:i", INPUT(1), 0},
    {"DepthToSpace", dlpi_onnx_blocks, true, 1, 1, 1, "blocksize:i mode:s=DCR|CRD", 0, 0},
    {"Div", dlpi_onnx_fold_inputs, DLP_OP_DIV, 2, 2, 1, "", 0, 0},
    {"Dropout", dlpi_onnx_dropout, 0, 1, 3, 2, "ratio:f seed:i", INPUT(1) | INPUT(2), 0},
    {"Elu", dlpi_onnx_activation, DLP_ELU, 1, 1, 1, "alpha:f", 0, 0},
    {"Equal", dlpi_onnx_fold_inputs, DLP_OP_EQUAL, 2, 2, 1, "", 0, 0},
    {"Erf", dlpi_onnx_unary, DLP_OP_ERF, 1, 1, 1, "", 0, 0},
    {"Exp", dlpi_onnx_unary, DLP_OP_EXP, 1, 1, 1, "", 0, 0},
    {"Expand", dlpi_onnx_expand, 0, 2, 2, 1, "", INPUT(1), 0},
    {"Flatten", dlpi_onnx_flatten, 0, 1, 1, 1, "axis:i", 0, 0},
    {"Floor", dlpi_onnx_unary, DLP_OP_FLOOR, 1, 1, 1, "", 0, 0},
    {"Gather", dlpi_onnx_gather, 0, 2, 2, 1, "axis:i", 0, 0},
    {"GatherElements", dlpi_onnx_gather_elements, 0, 2, 2, 1, "axis:i", 0, 0},
    {"GatherND", dlpi_onnx_gather_nd, 0, 2, 2, 1, "batch_dims:i", 0, 0},
    {"Gelu", dlpi_onnx_gelu, 0, 1, 1, 1, "approximate:s=none|tanh", 0, 0},
    {"Gemm", dlpi_onnx_matmul, true, 2, 3, 1, "alpha:f beta:f transA:i transB:i", 0, 0},
    {"GlobalAveragePool", dlpi_onnx_pool, DLP_POOL_AVERAGE, 1, 1, 1, "", 0, 0},
    {"GlobalMaxPool", dlpi_onnx_pool, DLP_POOL_MAX, 1, 1, 1, "", 0, 0},
    {"Greater", dlpi_onnx_fold_inputs, DLP_OP_GREATER, 2, 2, 1, "", 0, 0},
    {"GreaterOrEqual", dlpi_onnx_fold_inputs, DLP_OP_GREATER_EQUAL, 2, 2, 1, "", 0, 0},
    {"GroupNormalization", dlpi_onnx_group_norm, true, 3, 3, 1, "epsilon:f num_groups:i stash_type:i=1", 0,
     0},
    {"HardSigmoid", dlpi_onnx_activation, DLP_HARD_SIGMOID, 1, 1, 1, "alpha:f beta:f", 0, 0},
    {"HardSwish", dlpi_onnx_activation, DLP_HARD_SWISH, 1, 1, 1, "", 0, 0},
    {"Identity", dlpi_onnx_identity, 0, 1, 1, 1, "", 0, 0},
    {"InstanceNormalization", dlpi_onnx_group_norm, false, 3, 3, 1, "epsilon:f", 0, 0},
    {"IsInf", dlpi_onnx_is_inf, 0, 1, 1, 1, "detect_negative:i detect_positive:i", 0, 0},
    {"IsNaN", dlpi_onnx_unary, DLP_OP_IS_NAN, 1, 1, 1, "", 0, 0},
    {"LayerNormalization", dlpi_onnx_layer_norm, 0, 2, 3, 3, "axis:i epsilon:f stash_type:i=1", 0, 0},
    {"LeakyRelu", dlpi_onnx_activation, DLP_LEAKY_RELU, 1, 1, 1, "alpha:f", 0, 0},
    {"Less", dlpi_onnx_fold_inputs, DLP_OP_LESS, 2, 2, 1, "", 0, 0},
    {"LessOrEqual", dlpi_onnx_fold_inputs, DLP_OP_LESS_EQUAL, 2, 2, 1, "", 0, 0},
    {"Log", dlpi_onnx_unary, DLP_OP_LOG, 1, 1, 1, "", 0, 0},
    {"LogSoftmax", dlpi_onnx_softmax, true, 1, 1, 1, "axis:i", 0, 0},
    {"MatMul", dlpi_onnx_matmul, false, 2, 2, 1, "", 0, 0},
    {"Max", dlpi_onnx_fold_inputs, DLP_OP_MAX, 1, MANY, 1, "", 0, 0},
    {"MaxPool", dlpi_onnx_pool, DLP_POOL_MAX, 1, 1, 2, WINDOW "ceil_mode:i storage_order:i=0|1", 0, 0},
    {"Mean", dlpi_onnx_mean, DLP_OP_ADD, 1, MANY, 1, "", 0, 0},
    {"Min", dlpi_onnx_fold_inputs, DLP_OP_MIN, 1, MANY, 1, "", 0, 0},
    {"Mish", dlpi_onnx_activation, DLP_MISH, 1, 1, 1, "", 0, 0},
    {"Mod", dlpi_onnx_mod, 0, 2, 2, 1, "fmod:i=0|1", 0, 0},
    {"Mul", dlpi_onnx_fold_inputs, DLP_OP_MUL, 2, 2, 1, "", 0, 0},
    {"Neg", dlpi_onnx_unary, DLP_OP_NEG, 1, 1, 1, "", 0, 0},
    {"Not", dlpi_onnx_unary, DLP_OP_NOT, 1, 1, 1, "", 0, 0},
    {"Or", dlpi_onnx_fold_inputs, DLP_OP_OR, 2, 2, 1, "", 0, 0},
    {"PRelu", dlpi_onnx_fold_inputs, DLP_OP_PRELU, 2, 2, 1, "", 0, 0},
    {"Pad", dlpi_onnx_pad, 0, 1, 4, 1, "mode:s=constant|edge|reflect|wrap pads:I value:f",
     INPUT(1) | INPUT(2) | INPUT(3), 0},
    {"Pow", dlpi_onnx_pow, 0, 2, 2, 1, "", 0, 0},
    {"RMSNormalization", dlpi_onnx_rms_norm, 0, 2, 2, 1, "axis:i epsilon:f stash_type:i=1", 0, 0},
    {"Range", dlpi_onnx_range, 0, 3, 3, 1, "", INPUT(0) | INPUT(1) | INPUT(2), 0},
    {"Reciprocal", dlpi_onnx_unary, DLP_OP_RECIPROCAL, 1, 1, 1, "", 0, 0},
    {"ReduceL1", dlpi_onnx_reduce, DLP_REDUCE_L1, 1, 2, 1, REDUCE, INPUT(1), 0},
    {"ReduceL2", dlpi_onnx_reduce, DLP_REDUCE_L2, 1, 2, 1, REDUCE, INPUT(1), 0},
    {"ReduceMax", dlpi_onnx_reduce, DLP_REDUCE_MAX, 1, 2, 1, REDUCE, INPUT(1), 0},
    {"ReduceMean", dlpi_onnx_reduce, DLP_REDUCE_MEAN, 1, 2, 1, REDUCE, INPUT(1), 0},
    {"ReduceMin", dlpi_onnx_reduce, DLP_REDUCE_MIN, 1, 2, 1, REDUCE, INPUT(1), 0},
    {"ReduceProd", dlpi_onnx_reduce, DLP_REDUCE_PRODUCT, 1, 2, 1, REDUCE, INPUT(1), 0},
    {"ReduceSum", dlpi_onnx_reduce, DLP_REDUCE_SUM, 1, 2, 1, REDUCE, INPUT(1), 0},
    {"ReduceSumSquare", dlpi_onnx_reduce, DLP_REDUCE_SUM_SQUARE, 1, 2, 1, REDUCE, INPUT(1), 0},
    {"Relu", dlpi_onnx_activation, DLP_RELU, 1, 1, 1, "", 0, 0},
    {"Reshape", dlpi_onnx_reshape, 0, 2, 2, 1, "allowzero:i", INPUT(1), 0},
    {"Resize", dlpi_onnx_resize, 0, 1, 4, 1, RESIZE, INPUT(1) | INPUT(2) | INPUT(3), 0},
    {"Round", dlpi_onnx_unary, DLP_OP_ROUND, 1, 1, 1, "", 0, 0},
    {"ScatterND", dlpi_onnx_scatter_nd, 0, 3, 3, 1, "reduction:s=none|add|mul|max|min", 0, 0},
    {"Selu", dlpi_onnx_activation, DLP_SELU, 1, 1, 1, "alpha:f gamma:f", 0, 0},
    {"Shape", dlpi_onnx_shape, 0, 1, 1, 1, "start:i end:i", 0, INPUT(0)},
    {"Sigmoid", dlpi_onnx_activation, DLP_SIGMOID, 1, 1, 1, "", 0, 0},
    {"Sign", dlpi_onnx_unary, DLP_OP_SIGN, 1, 1, 1, "", 0, 0},
    {"Sin", dlpi_onnx_unary, DLP_OP_SIN, 1, 1, 1, "", 0, 0},
    {"Size", dlpi_onnx_size, 0, 1, 1, 1, "", 0, INPUT(0)},
    {"Slice", dlpi_onnx_slice, 0, 1, 5, 1, "starts:I ends:I axes:I",
     INPUT(1) | INPUT(2) | INPUT(3) | INPUT(4), 0},
    {"Softmax", dlpi_onnx_softmax, false, 1, 1, 1, "axis:i", 0, 0},
    {"Softplus", dlpi_onnx_activation, DLP_SOFTPLUS, 1, 1, 1, "", 0, 0},
    {"SpaceToDepth", dlpi_onnx_blocks, false, 1, 1, 1, "blocksize:i", 0, 0},
    {"Split", dlpi_onnx_split, 0, 1, 2, MANY, "axis:i split:I num_outputs:i", INPUT(1), 0},
    {"Sqrt", dlpi_onnx_unary, DLP_OP_SQRT, 1, 1, 1, "", 0, 0},
    {"Squeeze", dlpi_onnx_squeeze, 0, 1, 2, 1, "axes:I", INPUT(1), 0},
    {"Sub", dlpi_onnx_fold_inputs, DLP_OP_SUB, 2, 2, 1, "", 0, 0},
    {"Sum", dlpi_onnx_fold_inputs, DLP_OP_ADD, 1, MANY, 1, "", 0, 0},
    {"Swish", dlpi_onnx_swish, 0, 1, 1, 1, "alpha:f", 0, 0},
    {"Tanh", dlpi_onnx_activation, DLP_TANH, 1, 1, 1, "", 0, 0},
    {"Tile", dlpi_onnx_tile, 0, 2, 2, 1, "", INPUT(1), 0},
    {"TopK", dlpi_onnx_top_k, 0, 1, 2, 2, "axis:i k:i largest:i sorted:i", INPUT(1), 0},
    {"Transpose", dlpi_onnx_transpose, 0, 1, 1, 1, "perm:I", 0, 0},
    {"Trilu", dlpi_onnx_trilu, 0, 1, 2, 1, "upper:i", 0, 0},
    {"Unsqueeze", dlpi_onnx_unsqueeze, 0, 1, 2, 1, "axes:I", INPUT(1), 0},
    {"Upsample", dlpi_onnx_resize, 0, 1, 2, 1, "mode:s=nearest|linear scales:F", INPUT(1), 0},
    {"Where", dlpi_onnx_where, 0, 3, 3, 1, "", 0, 0},
    {"Xor", dlpi_onnx_fold_inputs, DLP_OP_XOR, 2, 2, 1, "", 0, 0},
};

bool dlpi_onnx_is_standard(const char *domain) {
    return !domain || !*domain || strcmp(domain, "ai.onnx") == 0;
}

static int has_name(const void *name, const void *op) {
    return strcmp(name, ((const onnx_operator *)op)->name);
}

const onnx_operator *dlpi_onnx_operator(const Dlpi__Node *node) {
    if (!node->op_type || !dlpi_onnx_is_standard(node->domain))
        return NULL;
    return bsearch(node->op_type, operators, COUNT_OF(operators), sizeof operators[0], has_name);
}

attribute_rule dlpi_onnx_attribute_rule(const onnx_operator *op, const char *name) {
    static const char letters[] = " fist FI";
    const size_t length = strlen(name);
    for (const char *at = op->attributes; *at; at += strcspn(at, " "), at += *at == ' ')
        if (strcspn(at, ":") == length && strncmp(at, name, length) == 0)
            return (attribute_rule){(attribute_type)(strchr(letters, at[length + 1]) - letters),
                                    at[length + 2] == '=' ? at + length + 3 : NULL};
    return (attribute_rule){ATTRIBUTE_NONE, NULL};
}

int32_t dlpi_onnx_choice(attribute_rule rule, const char *value) {
    const char *at = rule.choices;
    for (int32_t place = 0; value; place++) {
        const size_t length = strcspn(at, "| ");
        if (strlen(value) == length && strncmp(at, value, length) == 0)
            return place;
        if (at[length] != '|')
            break;
        at += length + 1;
    }
    return -1;
}

const Dlpi__Attribute *dlpi_onnx_attribute(const Dlpi__Node *node, const char *name) {
    for (size_t i = 0; i < node->n_attributes; i++)
        if (strcmp(node->attributes[i]->name, name) == 0)
            return node->attributes[i];
    return NULL;
}
