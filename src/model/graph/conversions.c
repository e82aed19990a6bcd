#include "model/graph/conversions.h"

#include "base/element.h"
#include "model/graph/maps.h"

graph_value *dlpi_graph_conversion(graph *g, dlp_op op, graph_value *x, const dlp_quantization *numbers) {
    map_builder map = {0};
    const dlp_term value = dlpi_map_operand(g, &map, x);
    const dlp_term scale = dlp_term_float(&map.expression, DLP_FLOAT32, numbers->scale);
    dlp_term_ternary(&map.expression, op, value, scale,
                     dlp_term_integer(&map.expression, numbers->dtype, numbers->zero_point));
    return dlpi_graph_map(g, &map);
}

bool dlpi_is_conversion_term(const dlp_expression *expression, dlp_term term, dlp_op op,
                             dlp_quantization *numbers) {
    const dlp_term_definition *terms = expression->terms;
    if (terms[term].op != op)
        return false;
    const dlp_term_definition *scale = &terms[terms[term].operands[1]];
    const dlp_term_definition *zero_point = &terms[terms[term].operands[2]];
    if (scale->op != DLP_OP_CONSTANT || scale->dtype != DLP_FLOAT32 || zero_point->op != DLP_OP_CONSTANT ||
        !dlpi_dtype_is_byte(zero_point->dtype))
        return false;
    *numbers =
        (dlp_quantization){.dtype = zero_point->dtype,
                           .scale = (float)dlpi_element_read(DLP_FLOAT32, &scale->bits),
                           .zero_point = (int32_t)dlpi_element_read(zero_point->dtype, &zero_point->bits)};
    return true;
}

bool dlpi_is_conversion(const graph_value *value, dlp_op op, dlp_quantization *numbers) {
    const graph_node *map = value->producer;
    if (!map || map->kind != NODE_MAP || map->input_count != 1)
        return false;
    const dlp_expression *expression = map->params;
    const dlp_term last = expression->count - 1;
    return dlpi_is_conversion_term(expression, last, op, numbers) &&
           expression->terms[expression->terms[last].operands[0]].op == DLP_OP_INPUT &&
           dlp_shape_equal(map->inputs[0]->tensor.shape, value->tensor.shape);
}
