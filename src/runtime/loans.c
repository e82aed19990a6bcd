/* Borrowed memory goes back to its owner only when the work that was queued on it is done. A driver's
 * callback may not release a context, which an owner might do, so the context asks whenever it is called
 * anyway. */
#include "runtime/runtime.h"

#include <stdlib.h>

struct pending_loan {
    pending_loan *next;
    void *mark;
    void (*give_back)(void *owner);
    void *owner;
};

static void add_pending(dlp_context *context, pending_loan *loan) {
    loan->next = context->loans;
    while (!atomic_compare_exchange_weak(&context->loans, &loan->next, loan)) {
    }
}

static bool try_to_end(const dlp_context *context, const pending_loan *loan, bool waits) {
    const fence_table *fences = context->device->backend->fences;
    if (loan->mark && !fences->is_done(context->device, loan->mark, waits))
        return false;
    if (loan->mark)
        fences->release(context->device, loan->mark);
    loan->give_back(loan->owner);
    return true;
}

void dlpi_poll_loans(dlp_context *context, bool waits) {
    for (pending_loan *loan = context->loans ? atomic_exchange(&context->loans, NULL) : NULL; loan;) {
        pending_loan *next = loan->next;
        if (try_to_end(context, loan, waits))
            free(loan);
        else
            add_pending(context, loan);
        loan = next;
    }
}

dlp_status dlpi_note_wait(dlp_context *context, dlp_status status) {
    if (status == DLP_OK)
        context->has_queued_work = false;
    dlpi_poll_loans(context, false);
    return status;
}

void dlpi_end_loan(const dlp_buffer *buffer) {
    dlp_context *context = buffer->context;
    const fence_table *fences = context->device->backend->fences;
    /* A window holds a buffer of the library's own, which the driver keeps for queued work. */
    const bool may_be_in_use = fences && !buffer->is_window && context->has_queued_work;
    const pending_loan loan = {NULL, may_be_in_use ? fences->mark_for_asking(context->device) : NULL,
                               buffer->on_release, buffer->owner};
    pending_loan *kept = loan.mark ? malloc(sizeof *kept) : NULL;
    if (!kept) {
        try_to_end(context, &loan, true);
        return;
    }
    *kept = loan;
    add_pending(context, kept);
    /* Then no later call is sure to come. */
    if (context->is_released)
        dlpi_poll_loans(context, true);
}
