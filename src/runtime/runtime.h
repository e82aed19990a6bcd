/* Contexts and buffers, as the rest of the library sees them. */
#ifndef DLPRIM_RUNTIME_RUNTIME_H
#define DLPRIM_RUNTIME_RUNTIME_H

#include "runtime/faults.h"
#include "runtime/sharing.h"
#include "runtime/tunings.h"

#include <dlprim/plan.h>

typedef struct pending_loan pending_loan;
typedef struct cached_launch cached_launch;

struct dlp_context {
    dlpi_device *device;
    dlp_context *original;   /* of a fork, which holds it; otherwise NULL */
    _Atomic int64_t holders; /* the caller, and each buffer, plan and fork */
    _Atomic int64_t mapped_buffers;
    _Atomic bool has_queued_work; /* since the host last waited */
    _Atomic bool is_released;     /* by the caller */
    bool has_imported;
    pending_loan *_Atomic loans;
    fault_log faults;
    dlp_plan *recording;
    cached_launch *cached_launches; /* the latest first */
    tuning_table tunings;
    /* While the tuner looks for GEMMs, it is shown each instead of the back end. */
    dlp_status (*take_gemm)(void *tuner, const gemm_job *job);
    void *tuner;
    char fallback_reason[sizeof((dlp_device_list *)0)->note + 256];
};

struct dlp_buffer {
    dlp_context *context;
    dlpi_memory *memory;
    _Atomic int64_t holders;         /* the caller, and each use in a plan */
    bool is_constant;                /* not even the host may write it */
    bool is_window;                  /* it owns only the struct of its memory */
    bool is_imported;                /* its owner is an os_external */
    bool awaits_acquire;             /* it is imported, and its producer has it */
    void *mapping;                   /* NULL unless mapped */
    void (*on_release)(void *owner); /* gives borrowed memory back; may be NULL */
    reading_callback *on_read;
    void *owner;
    suspect_list suspects;
    buffer_use bound_to; /* what a placeholder stands for in the next run */
    buffer_use extends;  /* the input that it builds on in that run, if any */
};

/* Checks the options, and fills unset strings from the environment; those that stay unset are NULL. */
dlp_status dlpi_resolve_options(const dlp_context_options *given, dlp_context_options *options);

/* Both take over what they are given, even when they fail. */
dlp_status dlpi_context_adopt(const dlp_context_options *options, dlpi_device *device, dlp_context **context);
dlp_status dlpi_buffer_adopt(dlp_context *context, dlpi_memory *memory, dlp_buffer **buffer);

/* `memory` is the caller's OpenCL buffer. */
dlp_status dlpi_buffer_wrap_opencl(dlp_context *context, void *memory, dlp_buffer **buffer);

/* Clears *buffer too. */
dlp_status dlpi_check_new_buffer(const dlp_context *context, int64_t bytes, dlp_buffer **buffer);

/* Only an imported buffer can fail this. */
dlp_status dlpi_check_acquired(const dlp_buffer *buffer);

/* Acquires an imported buffer or hands it back, with no checks and no wait. */
dlp_status dlpi_take_turn(dlp_buffer *buffer, bool acquires);

/* The bytes lie inside the buffer, which the host can reach and has not mapped. */
dlp_status dlpi_check_transfer(const dlp_buffer *buffer, int64_t offset, const void *data, int64_t bytes);

/* Whether the launches of one may use the memory of the other. */
static inline bool dlpi_contexts_share_memory(const dlp_context *a, const dlp_context *b) {
    return (a->original ? a->original : a) == (b->original ? b->original : b);
}

void dlpi_context_drop(dlp_context *context);

/* Calls a released buffer's on_release, now or in a later dlpi_poll_loans. Any thread may do both. */
void dlpi_end_loan(const dlp_buffer *buffer);
void dlpi_poll_loans(dlp_context *context, bool waits);

/* After a call that waits for the whole queue. Returns that call's status. */
dlp_status dlpi_note_wait(dlp_context *context, dlp_status status);

/* Records the work without compiling. After a success, *plan is NULL if it would have needed new programs. */
dlp_status dlpi_rehearse(dlp_context *context, dlp_work_callback *work, void *user, dlp_plan **plan);

const dlpi_launch *dlpi_first_launch(const dlp_plan *plan);

/* Runs a launch that stays the caller's. The uses that read come first. */
dlp_status dlpi_run_now(dlp_context *context, dlpi_launch *launch, const buffer_use *uses, int32_t count);

/* Runs the launch, or records it with the buffers that it uses. Takes it over, even when it fails. */
dlp_status dlpi_submit(dlp_context *context, dlpi_launch *launch, buffer_use *uses, int32_t count);

#endif
