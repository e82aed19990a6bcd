#include "model/exec/tiling/cuts.h"

#include "base/integer.h"

#include <math.h>
#include <stdio.h>

/* Several devices get about this many pieces each, so that they finish together, unless overlap grows past
 * this. */
#define PIECES_PER_DEVICE 6
#define SHARING_OVERHEAD 1.25

/* Turns what the outputs need into overlap at the input. */
static void find_overlap(const segment_graph *whole, int32_t outputs, axis_cut *cut) {
    const int64_t period = cut->halo.period;
    for (int32_t port = 0; port < outputs; port++) {
        const value_halo *halo = &cut->halo.values[whole->outputs[port]->number];
        if (!halo->is_cut)
            continue;
        /* An output may be shorter or longer than the input times its scale. */
        const int64_t surplus =
            whole->outputs[port]->tensor.shape.dims[halo->axis] * halo->down - cut->length * halo->up;
        cut->before = max_i64(cut->before, round_up(ceil_div(halo->before * halo->down, halo->up), period));
        cut->after = max_i64(cut->after, ceil_div(max_i64(halo->after * halo->down - surplus, 0), halo->up));
    }
}

static dlp_status study_axes(const dlp_model *model, const dlp_tensor *inputs, job_cuts *cuts) {
    graph *g = &cuts->whole.g;
    dlpi_lower_model(model->session, inputs, &cuts->whole);
    cuts->piece_inputs = dlpi_graph_keep(g, NULL, (size_t)model->info.input_count * sizeof(dlp_tensor));
    cuts->rank = model->info.input_count > 0 ? inputs[0].shape.rank : 0;
    cuts->pieces = 1;
    for (int32_t axis = 0; axis < cuts->rank; axis++) {
        axis_cut *cut = &cuts->axes[axis];
        cut->length = inputs[0].shape.dims[axis];
        cut->inputs = dlpi_graph_keep(g, NULL, (size_t)model->info.input_count * sizeof(bool));
        TRY(dlpi_graph_status(g));
        for (int32_t port = 0; port < model->info.input_count; port++)
            cut->inputs[port] = inputs[port].shape.rank == cuts->rank &&
                                inputs[port].shape.dims[axis] == cut->length &&
                                !model->ir.main->inputs[port]->is_read_on_host;
        cut->halo = dlpi_graph_halo(g, cut->inputs, axis);
        TRY(dlpi_graph_status(g));
        if (!cut->halo.obstacle)
            find_overlap(&cuts->whole, model->info.output_count, cut);
        dlpi_cut_axis(cut, cut->length);
    }
    return dlpi_graph_status(g);
}

static double piece_volume(const job_cuts *cuts) {
    double volume = 1;
    for (int32_t axis = 0; axis < cuts->rank; axis++)
        volume *= (double)cuts->axes[axis].piece_length;
    return volume;
}

static double total_work(const job_cuts *cuts) {
    return piece_volume(cuts) * (double)cuts->pieces;
}

/* Shortens pieces along the axis where that adds the least work for the memory that it saves. False if none
 * can be. */
static bool cut_finer(job_cuts *cuts) {
    axis_cut best = {0};
    int32_t best_axis = -1;
    double least = INFINITY;
    for (int32_t axis = 0; axis < cuts->rank; axis++) {
        const axis_cut *cut = &cuts->axes[axis];
        axis_cut finer = *cut;
        if (!dlpi_cut_axis(
                &finer, max_i64(cut->piece_length - 1 - cut->piece_length / 64, dlpi_shortest_piece(cut))) ||
            finer.piece_length == cut->piece_length)
            continue;
        const double saved = log((double)cut->piece_length / (double)finer.piece_length);
        const double price = log((double)finer.count / (double)cut->count) / saved;
        if (price < least - 1e-9) {
            least = price;
            best = finer;
            best_axis = axis;
        }
    }
    if (best_axis < 0)
        return false;
    cuts->pieces = cuts->pieces / cuts->axes[best_axis].count * best.count;
    cuts->axes[best_axis] = best;
    return true;
}

/* Of the axes that cannot be cut, the one that got furthest through the graph says most. */
static const graph_node *find_obstacle(const job_cuts *cuts) {
    const graph_node *furthest = NULL;
    for (int32_t axis = 0; axis < cuts->rank; axis++) {
        const graph_node *obstacle = cuts->axes[axis].length > 1 ? cuts->axes[axis].halo.obstacle : NULL;
        if (obstacle && (!furthest || obstacle->outputs[0]->number > furthest->outputs[0]->number))
            furthest = obstacle;
    }
    return furthest;
}

typedef struct memory_need {
    double excess; /* the worst ratio of need to room; 1 or less fits */
    int64_t bytes; /* on the device that needs most, weights included */
} memory_need;

static dlp_status find_need(dlp_model *const *models, int32_t count, const dlp_tensor *inputs,
                            int64_t max_bytes, job_cuts *cuts, memory_need *need) {
    *need = (memory_need){0};
    for (int32_t i = 0; i < count; i++) {
        const dlp_context *context = models[i]->session->devices.device;
        const dlp_device_info *device = dlp_context_device(context);
        const int64_t held = dlp_context_stats(context).device_bytes;
        const int64_t room =
            (max_bytes > 0 ? min_i64(max_bytes, device->memory_bytes) : device->memory_bytes) - held;
        int64_t bytes = 0;
        int64_t largest = 0;
        TRY(dlpi_measure_piece(models[i], inputs, cuts, &bytes, &largest));
        need->excess = fmax(need->excess, fmax((double)bytes / fmax((double)room, 0.5),
                                               (double)largest / (double)device->max_buffer_bytes));
        need->bytes = max_i64(need->bytes, saturating_add(held, bytes));
    }
    return DLP_OK;
}

static dlp_status refuse_budget(const job_cuts *cuts, int64_t max_bytes, int64_t smallest) {
    const graph_node *obstacle = cuts->pieces == 1 ? find_obstacle(cuts) : NULL;
    if (obstacle)
        return FAIL(
            DLP_UNSUPPORTED,
            "the model cannot be tiled exactly, because %s is not local; in one piece it takes %" PRId64
            " bytes",
            dlpi_node_name(obstacle), smallest);
    if (max_bytes > 0 && max_bytes < smallest)
        return FAIL(DLP_OUT_OF_MEMORY,
                    "a budget of %" PRId64 " bytes is too small; the smallest that works is %" PRId64,
                    max_bytes, smallest);
    return FAIL(DLP_OUT_OF_MEMORY,
                "even the smallest pieces take %" PRId64 " bytes, which the device cannot give", smallest);
}

static dlp_status share_out(job_cuts *cuts, int32_t devices) {
    const double whole = total_work(cuts);
    for (job_cuts finer = *cuts; cuts->pieces < (int64_t)devices * PIECES_PER_DEVICE && cut_finer(&finer);
         *cuts = finer)
        if (cuts->pieces >= devices && total_work(&finer) > SHARING_OVERHEAD * whole)
            break;
    const graph_node *obstacle = cuts->pieces == 1 ? find_obstacle(cuts) : NULL;
    bool is_local = false;
    for (int32_t axis = 0; axis < cuts->rank; axis++)
        is_local |= cuts->axes[axis].length > 1 && !cuts->axes[axis].halo.obstacle;
    if (obstacle && !is_local)
        return FAIL(DLP_UNSUPPORTED, "the job cannot be shared exactly, because %s is not local",
                    dlpi_node_name(obstacle));
    return DLP_OK;
}

/* Starts from uncut axes. */
static dlp_status fit_budget(dlp_model *const *models, int32_t count, const dlp_tensor *inputs,
                             int64_t max_bytes, job_cuts *cuts) {
    memory_need need;
    TRY(find_need(models, count, inputs, max_bytes, cuts, &need));
    int64_t smallest = need.bytes;
    if (count > 1)
        TRY(share_out(cuts, count));
    /* Memory goes with a piece's volume, nearly: aim by that, then measure again. */
    for (bool changed = count > 1; changed || need.excess > 1;) {
        const double aim = changed ? INFINITY : piece_volume(cuts) / need.excess;
        while (piece_volume(cuts) > aim && cut_finer(cuts))
            changed = true;
        if (!changed)
            return refuse_budget(cuts, max_bytes, smallest);
        TRY(dlpi_within("the model cannot be tiled exactly",
                        find_need(models, count, inputs, max_bytes, cuts, &need)));
        smallest = min_i64(smallest, need.bytes);
        changed = false;
    }
    return DLP_OK;
}

static void uncut(job_cuts *cuts) {
    for (int32_t axis = 0; axis < cuts->rank; axis++)
        dlpi_cut_axis(&cuts->axes[axis], cuts->axes[axis].length);
    cuts->pieces = 1;
}

/* After a piece turned out to differ from the whole: rules out each axis whose cut does that alone, and
 * undoes all cuts. Returns whether another try can cut anything. */
static bool rule_out_axes(const dlp_model *model, const dlp_tensor *inputs, job_cuts *cuts) {
    const job_cuts tried = *cuts;
    bool any_ruled_out = false;
    bool any_left = false;
    for (int32_t axis = 0; axis < cuts->rank; axis++) {
        axis_cut *cut = &cuts->axes[axis];
        int64_t bytes = 0;
        int64_t largest = 0;
        uncut(cuts);
        *cut = tried.axes[axis];
        if (cut->count > 1 && dlpi_measure_piece(model, inputs, cuts, &bytes, &largest) == DLP_UNSUPPORTED)
            any_ruled_out = cut->ruled_out = true;
        any_left |= dlpi_shortest_piece(cut) < cut->length;
    }
    uncut(cuts);
    return any_ruled_out && any_left;
}

dlp_status dlpi_choose_cuts(dlp_model *const *models, int32_t count, const dlp_tensor *inputs,
                            int64_t max_bytes, job_cuts *cuts) {
    TRY(study_axes(models[0], inputs, cuts));
    for (dlp_status status; (status = fit_budget(models, count, inputs, max_bytes, cuts)) != DLP_OK;) {
        char reason[DLPI_MESSAGE_BYTES];
        (void)snprintf(reason, sizeof reason, "%s", dlp_last_error());
        if (status != DLP_UNSUPPORTED || !rule_out_axes(models[0], inputs, cuts))
            return FAIL(status, "%s", reason);
    }
    for (int32_t axis = 0; axis < cuts->rank; axis++)
        dlpi_place_pieces(&cuts->whole.g, &cuts->axes[axis]);
    return dlpi_graph_status(&cuts->whole.g);
}
