#include "model/lower/operator.h"

#include "base/integer.h"

#include <stdio.h>
#include <string.h>

const model_operator *dlpi_find_operator(const ir_node *node) {
    static const model_operator *const tables[] = {
        dlpi_view_operators,           dlpi_source_operators,    dlpi_elementwise_operators,
        dlpi_layer_operators,          dlpi_indexing_operators,  dlpi_movement_operators,
        dlpi_reduction_operators,      dlpi_control_operators,   dlpi_compaction_operators,
        dlpi_function_operators,       dlpi_attention_operators, dlpi_fused_operators,
        dlpi_einsum_operators,         dlpi_random_operators,    dlpi_recurrent_operators,
        dlpi_sampling_operators,       dlpi_signal_operators,    dlpi_quantization_operators,
        dlpi_quantized_layer_operators};
    char name[64];
    if (strchr(node->type, '.') || snprintf(name, sizeof name, "%s%s%s", node->domain,
                                            node->domain[0] ? "." : "", node->type) >= (int32_t)sizeof name)
        return NULL;
    for (int32_t i = 0; i < COUNT_OF(tables); i++)
        for (const model_operator *op = tables[i]; op->name; op++)
            if (op->name[0] == name[0] && strcmp(op->name, name) == 0)
                return op;
    return NULL;
}

attribute_rule dlpi_attribute_rule(const model_operator *op, const char *name) {
    static const char letters[] = " fistgFIS    y";
    const size_t length = strlen(name);
    for (const char *at = op->attributes; at && *at; at += strcspn(at, " "), at += *at == ' ')
        if (strcspn(at, ":") == length && strncmp(at, name, length) == 0)
            return (attribute_rule){(attribute_type)(strchr(letters, at[length + 1]) - letters),
                                    at[length + 2] == '=' ? at + length + 3 : NULL};
    return (attribute_rule){ATTRIBUTE_NONE, NULL};
}

int32_t dlpi_attribute_choice(attribute_rule rule, const char *value) {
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
