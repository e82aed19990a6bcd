/* What the model library needs of the runtime besides the public API. The shared core exports these, for that
 * library alone. */
#ifndef DLPRIM_RUNTIME_SHARING_H
#define DLPRIM_RUNTIME_SHARING_H

#include "base/build_policy.h"
#include "base/error.h"

#include <dlprim/plan.h>
#include <dlprim/tensor.h>

/* A context for another thread on the same device, with a queue, scratch and statistics of its own. It shares
 * the original's programs, and takes its packed weights. `threads` is for "cpu", and 0 means the original's
 * number. The original may be in use meanwhile. */
DLPI_SHARED dlp_status dlp_private_context_fork(dlp_context *original, int32_t threads, dlp_context **fork);

DLPI_SHARED bool dlp_private_is_recording(const dlp_context *context);

/* dlp_finish, but the faults of earlier runs are left to those who wait for them. */
DLPI_SHARED dlp_status dlp_private_wait(dlp_context *context);

/* Fails as a download would, if the tensor comes from a run that failed. */
DLPI_SHARED dlp_status dlp_private_check_result(const dlp_tensor *tensor);

/* Makes all of its buffer readable again. */
DLPI_SHARED void dlp_private_forgive(const dlp_tensor *tensor);

/* While this is positive, an allocation that would take the context's device past it is refused. */
DLPI_SHARED void dlp_private_set_budget(dlp_context *context, int64_t max_bytes);

/* Gives the system the freed blocks that a host context keeps for its next buffers. */
DLPI_SHARED void dlp_private_trim(dlp_context *context);

/* dlp_plan_run. A host device looks at the flag before each launch, and if it is set, clears it and stops. */
DLPI_SHARED dlp_status dlp_private_plan_run(dlp_plan *plan, _Atomic bool *is_cancelled);

/* Names the node that the calls which follow stand for, in the errors of their runs. NULL ends that. The name
 * must outlast a plan that records them. */
DLPI_SHARED void dlp_private_name_calls(dlp_context *context, const char *node);

/* While a plan is recorded, these go around `count` calls of which each reads the output of the one before.
 * Nothing else may need those outputs, and the last must overlap none of the calls' other inputs. The device
 * may run them as one. */
DLPI_SHARED void dlp_private_begin_chain(dlp_context *context);
DLPI_SHARED void dlp_private_end_chain(dlp_context *context, int32_t count);

DLPI_SHARED void dlp_private_set_build_policy(dlp_context *context, build_policy policy);

/* While this is set, the products, convolutions and expressions that are recorded check their float16
 * results. */
DLPI_SHARED void dlp_private_check_overflow(dlp_context *context, bool checks);

/* The flag, or NULL, that is set when the host learns of an overflow in any of the runs that follow. Before
 * the flag goes, the earlier runs must forget it. */
DLPI_SHARED void dlp_private_watch_overflow(dlp_context *context, bool *has_overflowed);
DLPI_SHARED void dlp_private_forget_watcher(dlp_context *context, const bool *has_overflowed);

/* A read-only tensor of `context` over that of its original, or of itself. Nothing may write it any more. */
DLPI_SHARED dlp_status dlp_private_tensor_share(dlp_context *context, const dlp_tensor *tensor,
                                                dlp_tensor *shared);

/* Packing calls this after each few megabytes that it reads of a wrapped buffer, so that a mapped file's
 * pages can go. */
typedef void reading_callback(void *user);
DLPI_SHARED void dlp_private_watch_reading(dlp_buffer *buffer, reading_callback *on_read, void *user);

/* A placeholder stands for a tensor in a plan, and is bound to a real one before each run. It holds nothing.
 *
 * Kernels are chosen by where a tensor lies as well as by its layout, so a placeholder serves one binding
 * class. That of a tensor which the library has just created is 0. */
DLPI_SHARED int32_t dlp_private_binding_class(const dlp_tensor *tensor);

/* False for a zeroed tensor. */
DLPI_SHARED bool dlp_private_is_write_only(const dlp_tensor *tensor);

/* Takes the type, shape and strides of `like`, which needs no buffer. Release it as any tensor. */
DLPI_SHARED dlp_status dlp_private_placeholder_create(dlp_context *context, const dlp_tensor *like,
                                                      int32_t binding_class, dlp_tensor *placeholder);

/* Checks `tensor` as an operator would. The caller has matched its layout and its class. */
DLPI_SHARED dlp_status dlp_private_placeholder_bind(const dlp_tensor *placeholder, const dlp_tensor *tensor,
                                                    bool is_written);

/* For a bound output that starts with the elements of a bound input, so that a failure in those reaches it.
 */
DLPI_SHARED void dlp_private_placeholder_extend(const dlp_tensor *output, const dlp_tensor *input);

/* dlpi_find_overlap on valid inputs and then outputs, but for the outputs that own their buffers. */
DLPI_SHARED dlp_status dlp_private_find_overlap(const dlp_tensor *inputs, int32_t input_count,
                                                const dlp_tensor *outputs, int32_t output_count,
                                                int32_t places[2]);

#define ZEROED_OUTPUT_HINT "; an output that starts zeroed follows the result"

/* Whether an output gives way to a result of another type or shape. */
static inline bool dlpi_follows_result(const dlp_tensor *output) {
    return output->owns_buffer && output->is_result;
}

#endif
