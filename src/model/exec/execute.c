#include "model/exec/execute.h"

#include "base/float_mode.h"
#include "base/integer.h"
#include "model/exec/ports.h"
#include "runtime/sharing.h"

#include <stdatomic.h>

dlp_status dlpi_check_cancelled(dlp_session *session) {
    return session->is_cancelled && atomic_exchange(&session->is_cancelled, false)
               ? FAIL(DLP_CANCELLED, "cancelled")
               : DLP_OK;
}

/* Puts each input where the plan needs it. This is where the host waits for the device. */
static dlp_status fetch_inputs(dlp_session *session, const model_step *step) {
    for (int32_t i = 0; i < step->inputs.count; i++) {
        const ir_value *input = step->inputs.values[i];
        TRY((input->is_read_on_host ? dlpi_slot_to_host : dlpi_slot_to_device)(&session->devices,
                                                                               &session->slots[input->slot]));
    }
    return DLP_OK;
}

/* In the input's buffer if the plan leaves it there, and otherwise in a new one. */
static dlp_status make_state(dlp_context *context, const plan_port *port, dlp_buffer *fed,
                             dlp_tensor *result) {
    dlp_tensor made = port->placeholder;
    made.buffer = fed;
    made.is_result = true;
    if (stays_in_place(&port->state))
        dlp_buffer_retain(fed);
    else
        TRY(dlp_buffer_create(context, max_i64(port->state.capacity_bytes, dlp_tensor_bytes(&made)),
                              &made.buffer));
    *result = made;
    return DLP_OK;
}

/* Fills the plan's `results`, which own all but the outputs that are kept as they were given. */
static dlp_status make_results(const execution *run, segment_plan *plan) {
    dlp_context *context = run->session->devices.device;
    const model_step *step = plan->step;
    for (int32_t i = 0; i < step->outputs.count; i++) {
        const dlp_tensor *planned = &plan->outputs[i].placeholder;
        const dlp_tensor *given = step->is_last && run->outputs ? &run->outputs[i] : NULL;
        dlp_tensor *result = &plan->results[i];
        if (given && plan->outputs[i].fed_input >= 0) {
            TRY(make_state(context, &plan->outputs[i], given->buffer, result));
            continue;
        }
        if (given && !given->buffer && run->place_output)
            TRY(run->place_output(run->user, i, planned, &run->outputs[i]));
        if (given)
            TRY(dlpi_check_model_output(run->session->model, context, i, given, planned));
        if (given && dlpi_keeps_output(given, planned)) {
            *result = *given;
            result->owns_buffer = false;
        } else if (planned->buffer) {
            TRY(dlp_tensor_create(context, planned->dtype, planned->shape, NULL, result));
            result->is_result = true;
        }
    }
    return DLP_OK;
}

static dlp_status bind_ports(const dlp_session *session, const segment_plan *plan) {
    const model_step *step = plan->step;
    for (int32_t i = 0; i < step->inputs.count; i++) {
        const ir_value *input = step->inputs.values[i];
        if (!plan->inputs[i].known)
            TRY(dlpi_name_port("input", input->name,
                               dlp_private_placeholder_bind(&plan->inputs[i].placeholder,
                                                            &session->slots[input->slot].tensor, false)));
    }
    for (int32_t i = 0; i < step->outputs.count; i++) {
        const plan_port *port = &plan->outputs[i];
        if (!port->known)
            TRY(dlpi_name_port("output", step->outputs.values[i]->name,
                               dlp_private_placeholder_bind(&port->placeholder, &plan->results[i], true)));
        if (port->fed_input >= 0 && stays_in_place(&port->state))
            dlp_private_placeholder_extend(&port->placeholder, &plan->inputs[port->fed_input].placeholder);
    }
    return DLP_OK;
}

static dlp_status launch(const execution *run, const dlp_tensor *inputs, segment_plan *plan) {
    dlp_session *session = run->session;
    const bool is_last = plan->step->is_last;
    TRY(make_results(run, plan));
    if (is_last)
        TRY(dlpi_check_model_overlaps(session->model, inputs, plan->results));
    TRY(bind_ports(session, plan));
    TRY(dlpi_ready_plan(session, plan, run->goal == GOAL_RECORD, run->keeps_graphs));
    if (is_last && run->goal != GOAL_RUN)
        return DLP_OK;
    return run->run_plan ? run->run_plan(run->user, plan)
                         : dlp_private_plan_run(plan->launches, &session->is_cancelled);
}

static void hand_over(const execution *run, const segment_plan *plan, int32_t port) {
    dlp_tensor *result = &plan->results[port];
    if (!plan->step->is_last) {
        model_constant *known = plan->outputs[port].known;
        value_slot value = known ? dlpi_slot_of_known(known) : dlpi_slot_of_tensor(result);
        value.dtype = known ? known->dtype : plan->outputs[port].dtype;
        dlpi_slot_put(&run->session->slots[plan->step->outputs.values[port]->slot], value);
    } else if (result->owns_buffer) {
        dlp_tensor_release(&run->outputs[port]);
        run->outputs[port] = *result;
        result->owns_buffer = false;
    }
}

static void add_to_stats(const segment_plan *plan, dlp_session_stats *stats) {
    stats->arena_bytes = max_i64(stats->arena_bytes, plan->arena.shape.dims[0]);
    stats->live_bytes = max_i64(stats->live_bytes, plan->live_bytes);
    stats->step_count += plan->step_count;
    stats->flops += plan->flops;
}

/* `inputs` are the model's, for the last segment. */
static dlp_status run_segment(const execution *run, const dlp_tensor *inputs, const model_step *step) {
    dlp_session *session = run->session;
    output_request outputs = {0};
    if (step->is_last && run->goal != GOAL_PLAN)
        outputs = (output_request){run->outputs, session->model->ir.options.narrow_outputs && !run->is_piece,
                                   session->loops.outputs};
    segment_plan *plan = NULL;
    TRY(fetch_inputs(session, step));
    /* After the model's own inputs come the results of earlier steps, which may be those inputs handed on. */
    for (int32_t i = session->loops.input_count; outputs.given && i < step->inputs.count; i++)
        dlpi_feedback_protect(&session->loops, session->slots[step->inputs.values[i]->slot].tensor.buffer);
    TRY(dlpi_find_plan(session, step, outputs, run->goal == GOAL_RECORD, &plan));
    add_to_stats(plan, &session->stats);
    if (step->is_last && run->goal == GOAL_PLAN)
        return DLP_OK;
    const dlp_status status = launch(run, inputs, plan);
    for (int32_t i = 0; i < step->outputs.count; i++) {
        if (status == DLP_OK)
            hand_over(run, plan, i);
        dlp_tensor_release(&plan->results[i]);
    }
    return status;
}

static dlp_status run_steps(const execution *run, const dlp_tensor *inputs, const model_step *step) {
    for (; step; step = step->next) {
        TRY(dlpi_check_cancelled(run->session));
        TRY(step->control ? dlpi_within(step->control->label, dlpi_run_control(run, step->control))
                          : run_segment(run, inputs, step));
        for (int32_t i = 0; i < step->spent.count; i++)
            dlpi_slot_clear(&run->session->slots[step->spent.values[i]->slot]);
    }
    return DLP_OK;
}

dlp_status dlpi_run_graph(const execution *run, const ir_graph *subgraph) {
    return run_steps(run, NULL, subgraph->first_step);
}

static void fill_slots(dlp_session *session, const dlp_tensor *inputs) {
    const ir_graph *ports = session->model->ir.main;
    for (int32_t i = 0; i < ports->input_count; i++) {
        value_slot *slot = &session->slots[ports->inputs[i]->slot];
        *slot = dlpi_slot_of_tensor(&inputs[i]);
        slot->dtype = ports->input_ports[i].dtype;
    }
}

static void clear_slots(dlp_session *session) {
    for (int32_t i = 0; i < session->model->ir.slot_count; i++)
        dlpi_slot_clear(&session->slots[i]);
}

/* Another run's fault is not this one's to report. */
static dlp_status wait_for_outputs(const execution *run) {
    TRY(dlp_private_wait(run->session->devices.device));
    for (int32_t i = 0; i < run->session->model->info.output_count; i++)
        TRY(dlp_private_check_result(&run->outputs[i]));
    return DLP_OK;
}

static dlp_status attempt(const execution *run, const dlp_tensor *inputs) {
    dlp_session *session = run->session;
    dlp_context *context = session->devices.device;
    /* The pieces of a job were sized for one kind of plan. */
    if (session->has_overflowed && !run->is_piece)
        dlp_session_widen(session);
    session->stats = (dlp_session_stats){session->stats.plans_made, session->stats.plans_kept,
                                         .is_wide = session->stats.is_wide};
    dlp_private_watch_overflow(context, &session->has_overflowed);
    session->runs++;
    fill_slots(session, inputs);
    if (run->outputs)
        dlpi_feedback_begin(&session->loops, inputs, run->outputs, run->waits);
    const uint64_t draws = session->draws;
    dlp_private_set_budget(context, session->max_bytes);
    dlp_status status = run_steps(run, inputs, session->model->ir.main->first_step);
    dlp_private_set_budget(context, 0);
    dlp_private_watch_overflow(context, NULL);
    clear_slots(session);
    if (status == DLP_OK && run->waits)
        status = wait_for_outputs(run);
    const bool counts = status == DLP_OK && run->goal == GOAL_RUN && !run->is_rehearsal;
    session->draws = counts ? session->draws : draws;
    if (run->outputs)
        dlpi_feedback_end(&session->loops, !counts, run->outputs);
    return status;
}

bool dlpi_must_redo_wider(dlp_session *session) {
    if (!session->has_overflowed || session->stats.is_wide)
        return false;
    /* What else the failed run has enqueued is then never reported. */
    dlp_finish(session->devices.device);
    dlp_session_widen(session);
    return true;
}

dlp_status dlpi_execute(const execution *run, const dlp_tensor *inputs) {
    dlp_session *session = run->session;
    dlp_model *model = session->model;
    TRY(dlpi_refuse_recording(session->devices.device));
    if (!run->is_piece && !run->trusts_inputs)
        TRY(dlpi_check_model_inputs(model, session->devices.device, inputs));
    const bool has_older_plans = session->stats.plans_kept > model->ir.segment_count;
    dlp_status status = attempt(run, inputs);
    /* What was kept for other shapes must not be the reason why these do not fit. */
    if (status == DLP_OUT_OF_MEMORY && has_older_plans) {
        dlp_session_trim(session);
        status = attempt(run, inputs);
    }
    if (status != DLP_OK && status != DLP_CANCELLED && !run->is_piece && dlpi_must_redo_wider(session))
        status = attempt(run, inputs);
    if (session->is_models_own && status == DLP_OK) {
        model->info.arena_bytes = session->stats.arena_bytes;
        model->info.live_bytes = session->stats.live_bytes;
        model->info.step_count = (int32_t)min_i64(session->stats.step_count, INT32_MAX);
        model->info.flops = session->stats.flops;
    }
    return status;
}

void dlpi_lower_model(dlp_session *session, const dlp_tensor *inputs, segment_graph *lowered) {
    const model_step *step = session->model->ir.main->first_step;
    fill_slots(session, inputs);
    const dlp_status status = fetch_inputs(session, step);
    if (status == DLP_OK) {
        dlpi_lower_segment(session, step, (output_request){0}, lowered);
    } else {
        dlpi_graph_start(&session->devices, &lowered->g);
        dlpi_graph_check(&lowered->g, status);
    }
    clear_slots(session);
}

static dlp_status execute(dlp_session *session, const dlp_tensor *inputs, dlp_tensor *outputs,
                          execution run) {
    REQUIRE_POINTER(session);
    REQUIRE_POINTER(outputs);
    run.session = session;
    run.outputs = outputs;
    return dlpi_execute(&run, inputs);
}

dlp_status dlp_session_run(dlp_session *session, const dlp_tensor *inputs, dlp_tensor *outputs) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("session_run", execute(session, inputs, outputs, (execution){.goal = GOAL_RUN}));
}

dlp_status dlp_session_run_and_wait(dlp_session *session, const dlp_tensor *inputs, dlp_tensor *outputs) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("session_run_and_wait",
                       execute(session, inputs, outputs, (execution){.goal = GOAL_RUN, .waits = true}));
}

dlp_status dlp_session_prepare(dlp_session *session, const dlp_tensor *inputs, dlp_tensor *outputs) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("session_prepare",
                       execute(session, inputs, outputs, (execution){.goal = GOAL_RECORD}));
}

dlp_status dlp_model_run(dlp_model *model, const dlp_tensor *inputs, dlp_tensor *outputs) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("model_run",
                       model ? execute(model->session, inputs, outputs, (execution){.goal = GOAL_RUN})
                             : INVALID("model is NULL"));
}

dlp_status dlp_model_prepare(dlp_model *model, const dlp_tensor *inputs, dlp_tensor *outputs) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("model_prepare",
                       model ? execute(model->session, inputs, outputs, (execution){.goal = GOAL_RECORD})
                             : INVALID("model is NULL"));
}
