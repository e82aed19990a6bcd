#include "model/passes/load/segments.h"

#include "model/passes/load/prepare.h"

#include <stdlib.h>

typedef struct value_notes {
    model_step *maker;        /* NULL for a graph's input */
    const model_step *reader; /* the last segment that has listed it as an input */
    model_step *last_step;    /* of its own graph, that needs it; NULL if the graph's end does */
} value_notes;

typedef struct cutter {
    ir_model *model;
    value_notes *notes; /* by the values' numbers */
    model_step *steps;  /* in the order of the model's nodes; room for one a node, and the last */
    int32_t step_count;
} cutter;

static model_step *add_step(cutter *c, model_step made) {
    made.segment = made.control ? -1 : c->model->segment_count++;
    c->steps[c->step_count] = made;
    return &c->steps[c->step_count++];
}

static bool must_wait(const cutter *c, const model_step *open, const ir_node *node) {
    for (int32_t i = 0; i < node->input_count; i++) {
        const ir_value *input = node->inputs[i];
        if (input && dlpi_has_input_bit(node->op->known_inputs, i) && input->origin == FROM_DEVICE &&
            c->notes[input->number].maker == open)
            return true;
    }
    return false;
}

static void make_steps(cutter *c) {
    ir_model *model = c->model;
    model_step *open = NULL;
    for (int32_t place = 0; place < model->node_count; place++) {
        const ir_node *node = model->nodes[place];
        if (dlpi_is_control(node))
            open = add_step(c, (model_step){.control = node});
        else if (!open || open->control || open->nodes[0]->graph != node->graph || must_wait(c, open, node))
            open = add_step(c, (model_step){.nodes = &model->nodes[place]});
        open->node_count += !open->control;
        for (int32_t i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                c->notes[node->outputs[i]->number].maker = open;
    }
    if (!open || open->control)
        open = add_step(c, (model_step){.nodes = model->nodes});
    open->is_last = true;
}

static void give_slot(cutter *c, ir_value *value) {
    if (value->slot < 0)
        value->slot = c->model->slot_count++;
}

/* With no room yet, it only counts. */
static void append(value_list *list, ir_value *value) {
    if (list->values)
        list->values[list->count] = value;
    list->count++;
}

/* The step of a node with a subgraph, one of whose outputs is used. */
static model_step *step_of(const cutter *c, const ir_node *control) {
    ir_value *const *output = control->outputs;
    while (!*output)
        output++;
    return c->notes[(*output)->number].maker;
}

/* A value of an outer graph is needed until the If or Loop in that graph is done. `step` is NULL at a graph's
 * end. */
static void note_use(cutter *c, const ir_graph *scope, model_step *step, ir_value *value) {
    if (!value || value->constant || (step && c->notes[value->number].maker == step))
        return;
    value_notes *notes = &c->notes[value->number];
    give_slot(c, value);
    if (step && !step->control && notes->reader != step) {
        notes->reader = step;
        append(&step->inputs, value);
    }
    for (; scope != value->graph; scope = scope->owner->graph)
        step = step_of(c, scope->owner);
    notes->last_step = step;
}

static void note_control(cutter *c, model_step *step) {
    const ir_node *node = step->control;
    for (int32_t i = 0; i < node->input_count; i++)
        note_use(c, node->graph, step, node->inputs[i]);
    for (int32_t i = 0; i < node->output_count; i++) {
        if (node->outputs[i]) {
            give_slot(c, node->outputs[i]);
            c->notes[node->outputs[i]->number].last_step = step;
        }
    }
    for (const ir_attribute *attribute = node->attributes;
         attribute < node->attributes + node->attribute_count; attribute++) {
        const ir_graph *inner = attribute->graph;
        for (int32_t i = 0; inner && i < inner->input_count; i++)
            give_slot(c, inner->inputs[i]);
        for (int32_t i = 0; inner && i < inner->output_count; i++)
            note_use(c, inner, NULL, inner->outputs[i]);
    }
}

static void note_segment(cutter *c, model_step *step) {
    const ir_graph *outermost = c->model->main;
    for (int32_t i = 0; step->is_last && i < outermost->input_count; i++)
        note_use(c, outermost, step, outermost->inputs[i]);
    for (ir_node *const *node = step->nodes; node < step->nodes + step->node_count; node++)
        for (int32_t i = 0; i < (*node)->input_count; i++)
            note_use(c, (*node)->graph, step, (*node)->inputs[i]);
    for (int32_t i = 0; step->is_last && i < outermost->output_count; i++) {
        note_use(c, outermost, step, outermost->outputs[i]);
        append(&step->outputs, outermost->outputs[i]);
    }
}

static void fill_lists(cutter *c) {
    for (int32_t i = 0; i < c->model->value_count; i++)
        c->notes[i].reader = NULL;
    for (model_step *step = c->steps; step < c->steps + c->step_count; step++)
        (step->control ? note_control : note_segment)(c, step);
    for (ir_value *value = c->model->values; value; value = value->next) {
        const value_notes *notes = &c->notes[value->number];
        if (value->slot >= 0 && notes->maker && !notes->maker->control)
            append(&notes->maker->outputs, value);
        if (value->slot >= 0 && notes->last_step)
            append(&notes->last_step->spent, value);
    }
}

static void make_room(region *memory, value_list *list) {
    *list = (value_list){dlpi_region_keep(memory, NULL, (size_t)list->count * sizeof(ir_value *)), 0};
}

static dlp_status cut(cutter *c) {
    region *memory = &c->model->memory;
    make_steps(c);
    fill_lists(c);
    for (model_step *step = c->steps + c->step_count; step-- > c->steps;) {
        ir_graph *scope = step->control   ? step->control->graph
                          : step->is_last ? c->model->main
                                          : step->nodes[0]->graph;
        step->next = (model_step *)scope->first_step;
        scope->first_step = step;
        make_room(memory, &step->inputs);
        make_room(memory, &step->outputs);
        make_room(memory, &step->spent);
    }
    TRY(dlpi_region_status(memory));
    fill_lists(c);
    return DLP_OK;
}

dlp_status dlpi_cut_segments(ir_model *model) {
    cutter c = {model, calloc((size_t)model->value_count + 1, sizeof(value_notes)),
                .steps = dlpi_region_keep(&model->memory, NULL,
                                          ((size_t)model->node_count + 1) * sizeof(model_step))};
    const dlp_status status = c.notes && c.steps ? cut(&c) : NO_HOST_MEMORY("the model");
    free(c.notes);
    return status;
}
