/* Any bytes load as a model or are refused with a reason. A model with small inputs is then run on cpu and on
 * the reference, which fuses and rewrites nothing. Where both succeed, the types and shapes must agree. */
#include "fuzz.h"

#include <dlprim/model.h>

#include <signal.h>
#include <sys/time.h>

#define MAX_PORTS 8
#define MAX_INPUT_BYTES (1 << 14)
#define MAX_WORK 1e7 /* in FLOPs or bytes */
#define OPEN_SIZE 4  /* for a size that may vary */

typedef struct trial {
    dlp_context *context;
    dlp_model *model;
    dlp_tensor inputs[MAX_PORTS], outputs[MAX_PORTS];
} trial;

/* The elements are 0 and 1, which are valid as indices, sizes and conditions. */
static bool make_input(dlp_context *context, const dlp_port *port, dlp_tensor *input) {
    static uint8_t flags[MAX_INPUT_BYTES];
    dlp_shape shape = port->shape.rank < 0 ? DLP_SHAPE(OPEN_SIZE) : port->shape;
    REQUIRE(port->name && dlp_dtype_size(port->dtype) > 0 && shape.rank <= DLP_MAX_RANK);
    for (int32_t axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = shape.dims[axis] < 0 ? OPEN_SIZE : shape.dims[axis];
    const int64_t bytes = dlp_tensor_bytes(&(dlp_tensor){.dtype = port->dtype, .shape = shape});
    if (bytes < 0 || bytes > MAX_INPUT_BYTES)
        return false;
    for (int64_t i = 0; i < bytes; i++)
        flags[i] = i % 3 != 1;
    dlp_tensor bools = {0};
    const bool is_made = !dlp_tensor_create(context, DLP_BOOL, shape, flags, &bools) &&
                         !dlp_cast(context, &bools, port->dtype, input);
    dlp_tensor_release(&bools);
    return is_made;
}

static dlp_session *_Atomic running;

static void cancel(int signal_number) {
    (void)signal_number;
    dlp_session_cancel(running); // NOLINT(bugprone-signal-handler,cert-sig30-c): model.h allows it
}

/* A valid model may loop for ever. libFuzzer's own timer is the real-time one. */
static void allow_microseconds(dlp_session *session, int32_t microseconds) {
    running = session;
    REQUIRE(sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = cancel}, NULL) == 0);
    REQUIRE(setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = microseconds}, NULL) == 0);
}

static bool is_quick(const trial *t, const dlp_model_info *info) {
    double bytes = (double)info->arena_bytes;
    for (int32_t i = 0; i < info->output_count; i++)
        bytes += (double)dlp_tensor_bytes(&t->outputs[i]);
    return info->flops < MAX_WORK && bytes < MAX_WORK / 100;
}

/* Whether the model has run. */
static bool run(trial *t, const uint8_t *data, size_t size) {
    if (dlp_model_load_memory(t->context, data, (int64_t)size, NULL, NULL, &t->model) != DLP_OK) {
        REQUIRE(dlp_last_error()[0] && !t->model);
        return false;
    }
    const dlp_model_info *info = dlp_model_describe(t->model);
    bool small = info->input_count <= MAX_PORTS && info->output_count <= MAX_PORTS;
    for (int32_t i = 0; small && i < info->input_count; i++)
        small = make_input(t->context, &info->inputs[i], &t->inputs[i]);
    if (!small)
        return false;
    allow_microseconds(dlp_model_session(t->model), 200000);
    dlp_status status = dlp_model_prepare(t->model, t->inputs, t->outputs);
    REQUIRE(status == DLP_OK || !t->outputs[0].buffer);
    const bool runs = status == DLP_OK && is_quick(t, info);
    if (runs)
        status = dlp_model_run(t->model, t->inputs, t->outputs);
    allow_microseconds(NULL, 0);
    /* No driver is involved, so a device error is the verifier's. */
    REQUIRE(status == DLP_OK || (status != DLP_DEVICE_ERROR && dlp_last_error()[0]));
    REQUIRE(info->arena_bytes >= info->live_bytes);
    for (int32_t i = 0; status == DLP_OK && i < info->output_count; i++)
        REQUIRE(t->outputs[i].buffer && dlp_tensor_is_dense(&t->outputs[i]));
    return runs && status == DLP_OK;
}

static void finish(trial *t) {
    for (int32_t i = 0; i < MAX_PORTS; i++) {
        dlp_tensor_release(&t->inputs[i]);
        dlp_tensor_release(&t->outputs[i]);
    }
    dlp_model_release(t->model);
    REQUIRE(dlp_context_stats(t->context).device_bytes == 0);
    dlp_context_release(t->context);
}

static trial start(const char *device) {
    trial t = {0};
    REQUIRE(!dlp_context_create(&(dlp_context_options){.device = device, .no_disk_cache = true}, &t.context));
    return t;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    trial fast = start("cpu");
    trial plain = start("reference");
    /* After a branch or a count, rounding may decide a shape. */
    if (run(&fast, data, size) && run(&plain, data, size) &&
        dlp_session_describe(dlp_model_session(fast.model)).plans_made == 1)
        for (int32_t i = 0; i < MAX_PORTS; i++)
            REQUIRE(fast.outputs[i].dtype == plain.outputs[i].dtype &&
                    dlp_shape_equal(fast.outputs[i].shape, plain.outputs[i].shape));
    finish(&fast);
    finish(&plain);
    return 0;
}
