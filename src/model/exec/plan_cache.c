#include "model/exec/plan_cache.h"

#include "model/exec/spares.h"
#include "runtime/sharing.h"

#define MOST_PLAN_BYTES (256 << 20)

static void forget(dlp_session *session, segment_plan **link) {
    segment_plan *plan = *link;
    *link = plan->next;
    session->plan_bytes -= plan->held_bytes;
    session->stats.plans_kept--;
    dlpi_plan_release(plan);
}

void dlpi_trim_devices(const model_devices *devices) {
    dlp_private_trim(devices->device);
    dlp_private_trim(devices->host);
}

void dlp_session_trim(dlp_session *session) {
    if (!session)
        return;
    for (int32_t i = 0; i < session->model->ir.segment_count; i++)
        while (session->plans[i])
            forget(session, &session->plans[i]);
    dlp_buffer_release(session->arena);
    session->arena = NULL;
    dlpi_region_pool_free(&session->graph_memory);
    dlpi_trim_devices(&session->devices);
}

/* Leaves room for one more in a segment's list. If this run has used them all, it is a loop that the next run
 * will start from the oldest, so the newest goes instead. */
static void evict(dlp_session *session, segment_plan **list) {
    while (*list) {
        int32_t count = 1;
        segment_plan **oldest = list;
        for (; (*oldest)->next; count++)
            oldest = &(*oldest)->next;
        if (count < session->max_plans && session->plan_bytes <= MOST_PLAN_BYTES)
            return;
        forget(session, (*oldest)->last_run == session->runs ? list : oldest);
    }
}

static int64_t known_bytes(const plan_port *ports, int32_t count) {
    int64_t bytes = 0;
    for (int32_t i = 0; i < count; i++)
        bytes += ports[i].known ? dlpi_constant_bytes(ports[i].known) : 0;
    return bytes;
}

static int64_t device_bytes(const dlp_session *session) {
    return dlp_context_stats(session->devices.device).device_bytes;
}

static void charge(dlp_session *session, segment_plan *plan, int64_t bytes) {
    plan->held_bytes += bytes;
    session->plan_bytes += bytes;
}

dlp_status dlpi_find_plan(dlp_session *session, const model_step *step, output_request outputs,
                          bool wants_best, segment_plan **plan) {
    segment_plan **list = &session->plans[step->segment];
    segment_plan **link = list;
    while (*link && !dlpi_plan_fits(session, *link, outputs))
        link = &(*link)->next;
    const bool is_outdone = *link && wants_best && (*link)->may_use_spares;
    if (is_outdone)
        forget(session, link);
    if (*link && !is_outdone) {
        *plan = *link;
        *link = (*plan)->next;
    } else {
        evict(session, list);
        const int64_t bytes_before = device_bytes(session);
        TRY(dlpi_plan_create(session, step, outputs, plan));
        charge(session, *plan, device_bytes(session) - bytes_before);
        charge(session, *plan,
               known_bytes((*plan)->inputs, step->inputs.count) +
                   known_bytes((*plan)->outputs, step->outputs.count));
        session->stats.plans_made++;
        session->stats.plans_kept++;
    }
    (*plan)->last_run = session->runs;
    (*plan)->next = *list;
    *list = *plan;
    return DLP_OK;
}

static dlp_status bind_arena(dlp_session *session, const segment_plan *plan) {
    const int64_t bytes = plan->arena.shape.dims[0];
    if (!session->arena || dlp_buffer_size(session->arena) < bytes) {
        dlp_buffer_release(session->arena);
        TRY(dlp_buffer_create_for_kernels(session->devices.device, bytes, &session->arena));
    }
    dlp_tensor arena = plan->arena;
    arena.buffer = session->arena;
    return dlp_private_placeholder_bind(&plan->arena, &arena, true);
}

dlp_status dlpi_ready_plan(dlp_session *session, segment_plan *plan, bool wants_best, bool keeps_graph) {
    TRY(dlpi_within("the arena", bind_arena(session, plan)));
    if (plan->launches)
        return DLP_OK;
    plan->may_use_spares = session->has_spares[plan->step->segment] && !wants_best;
    const int64_t bytes_before = device_bytes(session);
    const dlp_status status = dlpi_record_with_spares(session, plan, wants_best, keeps_graph);
    charge(session, plan, device_bytes(session) - bytes_before);
    dlpi_trim_devices(&session->devices);
    return status;
}
