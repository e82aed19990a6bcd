#include "model/exec/plan_cache.h"

#include "runtime/sharing.h"

#define MOST_PLAN_BYTES (256 << 20)

/* Releases the plans from *link on. */
static void forget_from(dlp_session *session, segment_plan **link) {
    while (*link) {
        segment_plan *plan = *link;
        *link = plan->next;
        session->plan_bytes -= plan->held_bytes;
        session->stats.plans_kept--;
        dlpi_plan_release(plan);
    }
}

void dlp_session_trim(dlp_session *session) {
    if (!session)
        return;
    for (int32_t i = 0; i < session->model->ir.segment_count; i++)
        forget_from(session, &session->plans[i]);
    dlp_buffer_release(session->arena);
    session->arena = NULL;
}

/* Leaves room for one more in a segment's list. */
static void evict(dlp_session *session, segment_plan **list) {
    int64_t bytes = session->plan_bytes;
    for (const segment_plan *plan = *list; plan; plan = plan->next)
        bytes -= plan->held_bytes;
    for (int32_t kept = 1;
         *list && kept < session->max_plans && (bytes += (*list)->held_bytes) <= MOST_PLAN_BYTES; kept++)
        list = &(*list)->next;
    forget_from(session, list);
}

static int64_t device_bytes(const dlp_session *session) {
    return dlp_context_stats(session->devices.device).device_bytes;
}

static void charge(dlp_session *session, segment_plan *plan, int64_t bytes_before) {
    const int64_t bytes = device_bytes(session) - bytes_before;
    plan->held_bytes += bytes;
    session->plan_bytes += bytes;
}

dlp_status dlpi_find_plan(dlp_session *session, const model_step *step, output_request outputs,
                          segment_plan **plan) {
    segment_plan **list = &session->plans[step->segment];
    segment_plan **link = list;
    while (*link && !dlpi_plan_fits(session, *link, outputs))
        link = &(*link)->next;
    if (*link) {
        *plan = *link;
        *link = (*plan)->next;
    } else {
        evict(session, list);
        const int64_t bytes_before = device_bytes(session);
        TRY(dlpi_plan_create(session, step, outputs, plan));
        charge(session, *plan, bytes_before);
        session->stats.plans_made++;
        session->stats.plans_kept++;
    }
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

dlp_status dlpi_ready_plan(dlp_session *session, segment_plan *plan, bool keeps_graph) {
    TRY(dlpi_within("the arena", bind_arena(session, plan)));
    if (plan->launches)
        return DLP_OK;
    const int64_t bytes_before = device_bytes(session);
    const dlp_status status = dlpi_plan_record(plan, keeps_graph);
    charge(session, plan, bytes_before);
    return status;
}
