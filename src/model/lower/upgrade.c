/* Attributes that old opsets spell differently. The lowerings handle the old forms that depend on shapes. */
#include "model/lower/operator.h"

#include "base/integer.h"

#include <string.h>

static bool is(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

static ir_attribute *find(const ir_node *node, const char *name) {
    return (ir_attribute *)dlpi_ir_attribute(node, name);
}

static void add_default(ir_model *model, ir_node *node, ir_attribute attribute) {
    if (find(node, attribute.name))
        return;
    ir_attribute *grown =
        dlpi_region_keep(&model->memory, NULL, ((size_t)node->attribute_count + 1) * sizeof *grown);
    if (!grown)
        return;
    memcpy(grown, node->attributes, (size_t)node->attribute_count * sizeof *grown);
    grown[node->attribute_count++] = attribute;
    node->attributes = grown;
}

/* Hints for the old runtimes, and what some exporters write for a default. */
static bool says_nothing(const ir_model *model, const ir_node *node, const ir_attribute *attribute) {
    const char *name = attribute->name;
    if (attribute->type == ATTRIBUTE_STRING)
        return is(name, "auto_pad") && !attribute->s[0];
    if (model->opset >= 7 || attribute->tensor || attribute->graph)
        return false;
    return is(name, "consumed_inputs") || is(name, "is_test") || is(name, "broadcast") ||
           (is(node->type, "Upsample") && (is(name, "height_scale") || is(name, "width_scale")));
}

static void upgrade_cast(ir_attribute *to) {
    static const char *const names[] = {"",      "FLOAT",  "UINT8", "INT8",    "UINT16", "INT16",  "INT32",
                                        "INT64", "STRING", "BOOL",  "FLOAT16", "DOUBLE", "UINT32", "UINT64"};
    for (int32_t i = 0; to && to->type == ATTRIBUTE_STRING && i < COUNT_OF(names); i++)
        if (is(to->s, names[i]))
            *to = (ir_attribute){"to", ATTRIBUTE_INT, .i = i};
}

static void upgrade_upsample(ir_model *model, ir_node *node) {
    ir_attribute *mode = find(node, "mode");
    if (mode && is(mode->s, "bilinear"))
        mode->s = "linear";
    const ir_attribute *height = find(node, "height_scale");
    const ir_attribute *width = find(node, "width_scale");
    if (height && width) {
        const float scales[] = {1, 1, height->f, width->f};
        add_default(model, node,
                    (ir_attribute){"scales", ATTRIBUTE_FLOATS, .count = COUNT_OF(scales),
                                   .floats = dlpi_region_keep(&model->memory, scales, sizeof scales)});
    }
}

void dlpi_upgrade_node(ir_model *model, ir_node *node) {
    const int64_t opset = model->opset;
    const char *type = node->type;
    if (is(type, "Cast") && opset < 6)
        upgrade_cast(find(node, "to"));
    if (is(type, "Concat") && opset < 4)
        add_default(model, node, (ir_attribute){"axis", ATTRIBUTE_INT, .i = 1});
    if (is(type, "Pad") && opset < 2 && find(node, "paddings"))
        find(node, "paddings")->name = "pads";
    if (is(type, "Selu") && opset < 6) {
        add_default(model, node, (ir_attribute){"alpha", ATTRIBUTE_FLOAT, .f = 1.6732F});
        add_default(model, node, (ir_attribute){"gamma", ATTRIBUTE_FLOAT, .f = 1.0507F});
    }
    if (is(type, "Upsample"))
        upgrade_upsample(model, node);
    int32_t kept = 0;
    for (int32_t i = 0; i < node->attribute_count; i++)
        if (!says_nothing(model, node, &node->attributes[i]))
            node->attributes[kept++] = node->attributes[i];
    node->attribute_count = kept;
}
