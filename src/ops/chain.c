#include <dlprim/chain.h>

#include "base/error.h"
#include "base/float_mode.h"
#include "base/integer.h"
#include "ops/movement.h"

static dlp_status apply_step(mapped_view *view, const dlp_chain_step *step) {
    const struct {
        const char *name;
        movement *move;
        const void *params;
    } kinds[] = {
        {"slice", dlpi_slice, step->slice},
        {"crop", dlpi_crop_by_lists, step->crop},
        {"resize", dlpi_resize_nearest, step->resize},
        {"permute", dlpi_permute, step->permute},
        {"flip", dlpi_flip, step->flip},
        {"broadcast", dlpi_broadcast, step->broadcast},
        {"tile", dlpi_tile, step->tile},
        {"pad", dlpi_pad, step->pad},
        {"depth_to_space", dlpi_depth_to_space, step->depth_to_space},
        {"space_to_depth", dlpi_space_to_depth, step->space_to_depth},
    };
    int32_t chosen = 0;
    int32_t set = 0;
    for (int32_t i = 0; i < COUNT_OF(kinds); i++) {
        set += kinds[i].params != NULL;
        chosen = kinds[i].params ? i : chosen;
    }
    if (set != 1)
        return INVALID("it sets %" PRId32 " fields, not one", set);
    return dlpi_within(kinds[chosen].name, kinds[chosen].move(view, kinds[chosen].params));
}

static dlp_status apply_steps(mapped_view *view, const void *untyped) {
    const dlp_chain_params *params = untyped;
    if (params->count < 0)
        return INVALID("count %" PRId32 " is negative", params->count);
    if (params->count > 0)
        REQUIRE_POINTER(params->steps);
    for (int32_t i = 0; i < params->count; i++) {
        const dlp_status status = apply_step(view, &params->steps[i]);
        if (status != DLP_OK) {
            dlp_private_prefix_error("step %" PRId32, i);
            return status;
        }
    }
    return DLP_OK;
}

/* How many of the steps, which are valid, compose into one pass over `input`. */
static int32_t steps_in_pass(const dlp_tensor *input, const dlp_chain_params *params) {
    mapped_view view;
    dlpi_view_rehearse(input, &view);
    int32_t count = 0;
    while (count < params->count && apply_step(&view, &params->steps[count]) == DLP_OK && !view.inexact)
        count++;
    return count;
}

static dlp_status run_passes(dlp_context *context, const operand *input, dlp_chain_params rest,
                             operand *output) {
    dlp_tensor current = input->tensor;
    current.owns_buffer = false;
    dlp_status status = DLP_OK;
    do {
        const dlp_chain_params pass = {rest.steps, steps_in_pass(&current, &rest)};
        rest.count -= pass.count;
        rest.steps = rest.count > 0 ? rest.steps + pass.count : NULL;
        dlp_tensor next = {0};
        status = dlpi_move(apply_steps, context, &current, &pass, rest.count > 0 ? &next : &output->tensor);
        dlp_tensor_release(&current);
        current = next;
    } while (status == DLP_OK && rest.count > 0);
    return status;
}

static dlp_status chain(dlp_context *context, const dlp_tensor *input, const dlp_chain_params *params,
                        dlp_tensor *output) {
    operand from;
    operand to;
    TRY(dlpi_move_accept(apply_steps, context, input, params, output, &from, &to));
    const dlp_status status = run_passes(context, &from, *params, &to);
    dlpi_settle_output(&to, status, output);
    return status;
}

dlp_status dlp_chain_shape(dlp_shape input, const dlp_chain_params *params, dlp_shape *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("chain", dlpi_move_shape(apply_steps, &input, params, output));
}

dlp_status dlp_chain(dlp_context *context, const dlp_tensor *input, const dlp_chain_params *params,
                     dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("chain", chain(context, input, params, output));
}
