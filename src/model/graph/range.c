#include "model/graph/range.h"

#include "base/element.h"
#include "model/graph/layers.h"
#include "model/graph/maps.h"

#include <math.h>

#define LARGEST_EXACT_INTEGER 2048
/* Sizes within this factor of 1 say nothing about a layer's sums. */
#define TRAINED_SPREAD 128

#define UNIT_RANGE ((value_range){.size = 1, .spread = 1})

bool dlpi_range_is_huge(value_range range) {
    return !(range.size <= LARGEST_EXACT_INTEGER);
}

range_fit dlpi_range_fit(value_range range) {
    if (range.size == 0)
        return RANGE_FITS;
    if (dlpi_range_is_huge(range) || range.size < 1.0 / LARGEST_EXACT_INTEGER)
        return RANGE_OUTSIDE;
    return range.size * range.spread <= FLOAT16_LARGEST && range.size / range.spread >= 1 / 65536.0
               ? RANGE_FITS
               : RANGE_DOUBTFUL;
}

static value_range larger(value_range a, value_range b) {
    const double size = fmax(a.size, b.size);
    return (value_range){size, fmax(fmax(a.size * a.spread, b.size * b.spread) / size, 1),
                         .is_square = a.is_square && b.is_square};
}

/* For a sum or a maximum. */
static value_range with_floor(value_range a, value_range b) {
    value_range range = larger(a, b);
    range.floor = fmax(a.floor, b.floor);
    return range;
}

static value_range times(value_range a, value_range b) {
    return (value_range){a.size * b.size, .spread = a.spread * b.spread};
}

static value_range power(value_range a, double exponent) {
    return (value_range){pow(a.size, exponent), pow(a.spread, fabs(exponent)),
                         exponent > 0 ? pow(a.floor, exponent) : 0, exponent == 2};
}

static value_range at_most(value_range a, double limit) {
    return (value_range){fmin(a.size, limit), a.size < limit ? fmin(a.spread, limit / a.size) : 1,
                         .floor = a.floor};
}

static value_range of_number(double number) {
    return (value_range){isnan(number) ? INFINITY : fabs(number), 1, .floor = fmax(number, 0)};
}

static value_range activated(value_range x, dlp_activation activation) {
    switch (activation.kind) {
    case DLP_CLIP:
        return at_most(with_floor(x, of_number(fmaxf(fmaxf(activation.alpha, -activation.beta), 0))),
                       fmaxf(fabsf(activation.alpha), fabsf(activation.beta)));
    case DLP_TANH:
        return at_most(x, 1);
    case DLP_SIGMOID:
    case DLP_HARD_SIGMOID:
        return UNIT_RANGE;
    case DLP_SOFTPLUS:
        return larger(x, UNIT_RANGE);
    default:
        return x;
    }
}

static value_range term_range(const graph_node *map, const dlp_term_definition *term,
                              const value_range *ranges) {
    const dlp_term_definition *terms = ((const dlp_expression *)map->params)->terms;
    value_range operands[3] = {{0}};
    for (int32_t i = 0; i < dlpi_term_operand_count(term); i++)
        operands[i] = ranges[term->operands[i]];
    const value_range a = operands[0];
    const value_range b = operands[1];
    double exponent = 0;
    switch (term->op) {
    case DLP_OP_INPUT:
        return map->inputs[term->index]->range;
    case DLP_OP_CONSTANT:
        return of_number(dlpi_element_read(term->dtype, &term->bits));
    case DLP_OP_ACTIVATE:
        return activated(a, term->activation);
    case DLP_OP_CAST:
    case DLP_OP_NEG:
    case DLP_OP_ABS:
    case DLP_OP_FLOOR:
    case DLP_OP_CEIL:
    case DLP_OP_ROUND:
    case DLP_OP_PRELU:
    case DLP_OP_CLIP:
        return a;
    case DLP_OP_ADD:
    case DLP_OP_MAX:
        return with_floor(a, b);
    case DLP_OP_SUB:
    case DLP_OP_MIN:
        return larger(a, b);
    case DLP_OP_SELECT:
        return larger(b, operands[2]);
    case DLP_OP_MOD:
    case DLP_OP_FMOD:
        return b;
    case DLP_OP_MUL:
        return term->operands[0] == term->operands[1] ? power(a, 2) : times(a, b);
    case DLP_OP_DEQUANTIZE:
        return times((value_range){INT8_MAX, .spread = 2}, b);
    case DLP_OP_DIV:
        return times(a, power(b, -1));
    case DLP_OP_RECIPROCAL:
        return power(a, -1);
    case DLP_OP_SQRT:
        return power(a, 0.5);
    case DLP_OP_POW:
        return dlpi_term_number(&terms[term->operands[1]], &exponent) ? power(a, exponent)
                                                                      : (value_range){1, .spread = INFINITY};
    case DLP_OP_EXP:
        return (value_range){1, .spread = INFINITY};
    case DLP_OP_SIN:
    case DLP_OP_ERF:
        return at_most(a, 1);
    case DLP_OP_INDEX:
    case DLP_OP_LOG:
        return ORDINARY_RANGE;
    default:
        return UNIT_RANGE;
    }
}

void dlpi_term_ranges(const graph_node *map, value_range ranges[DLP_MAX_EXPRESSION_TERMS]) {
    const dlp_expression *expression = map->params;
    for (dlp_term term = 0; term < expression->count; term++)
        ranges[term] = term_range(map, &expression->terms[term], ranges);
}

bool dlpi_map_range(const graph_node *node, value_range *range) {
    value_range ranges[DLP_MAX_EXPRESSION_TERMS] = {{0}};
    dlpi_term_ranges(node, ranges);
    *range = ranges[((const dlp_expression *)node->params)->count - 1];
    return false;
}

static double unless_ordinary(double size) {
    return size >= 1.0 / TRAINED_SPREAD && size <= TRAINED_SPREAD ? 1 : size;
}

double dlpi_layer_gain(const graph_node *layer) {
    const layer_params *params = layer->params;
    const double weights =
        params->weights.packed ? params->weights.magnitude : layer->inputs[LAYER_WEIGHTS]->range.size;
    return unless_ordinary(weights * (params->matmul.scaled ? fabsf(params->matmul.alpha) : 1));
}

bool dlpi_layer_range(const graph_node *node, value_range *range) {
    const layer_params *params = node->params;
    *range = ORDINARY_RANGE;
    range->size = unless_ordinary(node->inputs[LAYER_INPUT]->range.size * dlpi_layer_gain(node));
    for (int32_t i = LAYER_BIAS; i <= LAYER_RESIDUAL; i++)
        if (node->inputs[i])
            range->size = unless_ordinary(fmax(range->size, node->inputs[i]->range.size));
    if (!params->residual_last)
        *range = activated(*range, params->activation);
    return false;
}

bool dlpi_range_of_first(const graph_node *node, value_range *range) {
    *range = node->inputs[0]->range;
    return true;
}

bool dlpi_unit_range(const graph_node *node, value_range *range) {
    (void)node;
    *range = UNIT_RANGE;
    return true;
}

bool dlpi_range_of_all(const graph_node *node, value_range *range) {
    *range = node->inputs[0]->range;
    for (int32_t i = 1; i < node->input_count; i++)
        *range = larger(*range, node->inputs[i]->range);
    return true;
}

bool dlpi_range_of_sums(const graph_node *node, value_range *range) {
    *range = node->inputs[0]->range;
    range->spread = INFINITY;
    return false;
}

static bool with_filler(const graph_node *node, double filler, value_range *range) {
    *range = larger(node->inputs[0]->range, of_number(filler));
    return !dlpi_range_is_huge(of_number(filler));
}

bool dlpi_pad_range(const graph_node *node, value_range *range) {
    const dlp_pad_params *params = node->params;
    return with_filler(node,
                       params->element ? dlpi_element_read(node->outputs[0]->tensor.dtype, params->element)
                                       : params->value,
                       range);
}

/* A cubic overshoots. */
bool dlpi_resize_range(const graph_node *node, value_range *range) {
    const dlp_resize_axes_params *params = node->params;
    return with_filler(node, params->extrapolation_value, range) && params->mode != DLP_RESIZE_CUBIC;
}

bool dlpi_scatter_range(const graph_node *node, value_range *range) {
    const dlp_scatter_op op = ((const dlp_scatter_nd_params *)node->params)->op;
    *range = larger(node->inputs[0]->range, node->inputs[2]->range);
    return op != DLP_SCATTER_ADD && op != DLP_SCATTER_MUL;
}

bool dlpi_reduce_range(const graph_node *node, value_range *range) {
    const dlp_reduce_op op = ((const dlp_reduce_params *)node->params)->op;
    if (op == DLP_REDUCE_MEAN || op == DLP_REDUCE_MAX || op == DLP_REDUCE_MIN)
        return dlpi_range_of_first(node, range);
    dlpi_range_of_sums(node, range);
    *range = op == DLP_REDUCE_SUM_SQUARE ? power(*range, 2) : *range;
    return false;
}

/* A log-softmax spans the difference between two inputs. */
bool dlpi_softmax_range(const graph_node *node, value_range *range) {
    const bool is_log = ((const dlp_softmax_params *)node->params)->log;
    *range = is_log ? larger(node->inputs[0]->range, UNIT_RANGE) : UNIT_RANGE;
    return !is_log;
}

/* It takes means of the values. */
bool dlpi_attention_range(const graph_node *node, value_range *range) {
    *range = node->inputs[2]->range;
    return true;
}

static double normalised_elements(const graph_node *norm) {
    const dlp_shape *shape = &norm->inputs[0]->tensor.shape;
    if (norm->kind == NODE_GROUP_NORM) {
        const int64_t groups = ((const dlp_group_norm_params *)norm->params)->groups;
        return (double)dlp_shape_size_no_batch(*shape) / fmax((double)(groups ? groups : shape->dims[1]), 1);
    }
    const dlp_ints *axes = norm->kind == NODE_LAYER_NORM
                               ? &((const dlp_layer_norm_params *)norm->params)->axes
                               : &((const dlp_rms_norm_params *)norm->params)->axes;
    double elements = axes->count == 0 && shape->rank > 0 ? (double)shape->dims[shape->rank - 1] : 1;
    for (int32_t i = 0; i < axes->count; i++)
        elements *= (double)shape->dims[(axes->values[i] + shape->rank) % shape->rank];
    return elements;
}

/* No normalised element is larger than the root of their number. */
bool dlpi_norm_range(const graph_node *node, value_range *range) {
    const graph_value *scale = node->inputs[1];
    const graph_value *bias = node->input_count > 2 ? node->inputs[2] : NULL;
    const value_range normalised = {1, .spread = sqrt(fmax(normalised_elements(node), 1))};
    *range = larger(times(normalised, scale ? scale->range : UNIT_RANGE), bias ? bias->range : of_number(0));
    return (!scale || scale->range.spread == 1) && (!bias || bias->range.spread == 1) &&
           2 * range->size * range->spread <= FLOAT16_LARGEST;
}
