/* ONNX models, as they were exported. This header belongs to the dlprim_onnx library, so dlprim.h leaves it
 * out.
 *
 * A model holds the graph and the weights, and never changes once it is loaded. A session holds what a run
 * needs: plans, the memory between layers, and a queue. Each model has a session of its own, on the context
 * that loaded it, which the dlp_model_ calls use. To run one model on several threads, give each thread a
 * session. */
#ifndef DLPRIM_MODEL_H
#define DLPRIM_MODEL_H

#include <dlprim/conv.h>
#include <dlprim/tune.h>

DLP_BEGIN_DECLS

typedef struct dlp_model dlp_model;
typedef struct dlp_session dlp_session;

/* Sums, norms, softmax and elementwise chains are computed in float32, in a float16 file too. A value is
 * stored in float16 only where the model's constants suggest that it fits, and kernels check that it does.
 * After an overflow the session is wide: its weights stay float16, and all that could overflow is float32.
 *
 * A call that waits for the device then runs again by itself, as does any call on "cpu". A run that was only
 * enqueued gives DLP_OVERFLOW when its outputs are read, or else in dlp_finish, and the next run is wide. */
typedef enum dlp_precision {
    DLP_PRECISION_FP32 = 0, /* the types that the file gives */
    /* Float32 weights and activations are stored as float16 too. The float32 ports stay so, but you may also
     * give them float16 tensors, which round as dlp_cast does. */
    DLP_PRECISION_FP16 = 1,
} dlp_precision;

/* Zero means default. */
typedef struct dlp_model_options {
    dlp_precision precision;
    dlp_conv_algorithm algorithm; /* for every convolution */
    /* With DLP_PRECISION_FP16: where the model computes an output in float16, a zeroed tensor becomes float16
     * too, and not float32. That saves a conversion and loses nothing. It becomes float32 if the session
     * widens. */
    bool narrow_outputs;
    /* A file may list a weight as an input too, which makes it a default. These names, up to a NULL, become
     * inputs that every run must give. Any that the file does not list in both ways is ignored. */
    const char *const *overridden_weights;
    /* On OpenCL, a model with open sizes builds some spare programs with its first plan, so that no later run
     * waits for a compiler. This builds each size's best programs instead, when that size comes. */
    bool compiles_each_size;
    /* For the random operators that have no seed of their own. Every run draws new numbers, and with a seed
     * every session draws the same series of them. By default each session has another. */
    uint64_t seed;
    DLP_RESERVED(13);
} dlp_model_options;

/* Reads the file and any external data beside it, checks it, and moves the weights to the device. A model
 * that uses something unsupported is refused with all of it listed, and dlp_model_inspect says where.
 * `options` may be NULL. On failure *model is NULL. */
DLP_API dlp_status dlp_model_load(dlp_context *context, const char *path, const dlp_model_options *options,
                                  dlp_model **model);

/* The same from a file's bytes, which may be freed afterwards. External data is read from `folder`, and is
 * refused if that is NULL. */
DLP_API dlp_status dlp_model_load_memory(dlp_context *context, const void *data, int64_t bytes,
                                         const char *folder, const dlp_model_options *options,
                                         dlp_model **model);

/* Releases the model's own session too. Its other sessions keep the weights alive. NULL is allowed. */
DLP_API void dlp_model_release(dlp_model *model);

/* An input or output, as the file declares it. Names are the file's own bytes. */
typedef struct dlp_port {
    const char *name;
    dlp_dtype dtype; /* DLP_DTYPE_COUNT for an output whose type the file does not declare */
    dlp_shape shape; /* -1 for a size that may vary; rank -1 if even that is not declared */
    const char *symbols[DLP_MAX_RANK]; /* the name of a size that may vary, such as "batch", or NULL */
    /* Of a float32 input: a layer with float16 weights reads it, so values that fit may as well come as
     * float16. */
    bool suits_float16;
    union {
        /* In an inspection: what the file declares if that is no dlp_dtype, such as "string" or "sequence".
         * Otherwise NULL. */
        const char *foreign_type;
        uint64_t foreign_type_room; /* keeps the layout where a pointer is shorter */
    };
    DLP_RESERVED(3);
} dlp_port;

typedef struct dlp_operator_count {
    const char *name;
    int32_t count;
} dlp_operator_count;

typedef struct dlp_model_info {
    const char *producer;
    int64_t opset;
    int32_t input_count, output_count, operator_count;
    const dlp_port *inputs, *outputs;    /* a weight is not an input, unless it is overridden */
    const dlp_operator_count *operators; /* by name */
    int64_t weight_bytes;
    /* These describe the last run of the model's own session, as dlp_session_stats does, and are 0 until
     * then. */
    int64_t arena_bytes, live_bytes;
    int32_t step_count;
    double flops;
} dlp_model_info;

/* The pointer lasts as long as the model. Any thread may call this, and the two below. The fields that
 * describe the last run change while the model's own session runs. */
DLP_API const dlp_model_info *dlp_model_describe(const dlp_model *model);

/* The place of a port among the inputs or the outputs, or -1. */
DLP_API int32_t dlp_model_find_input(const dlp_model *model, const char *name);
DLP_API int32_t dlp_model_find_output(const dlp_model *model, const char *name);

/* One place where a file uses something that dlprim cannot run. A name that does not apply is NULL. */
typedef struct dlp_unsupported {
    const char *reason; /* as loading would list it, such as "operator com.example.Magic" */
    const char
        *subgraph; /* such as "then_branch of If check, in body of Loop decode"; NULL in the main graph */
    /* These names are the file's own bytes. */
    const char *tensor;    /* a port or a weight */
    const char *node;      /* its name, or else that of its first output */
    const char *op_type;   /* the node's operator */
    const char *domain;    /* the operator's: "ai.onnx" for ONNX's own */
    const char *attribute; /* of the node */
    int64_t version;       /* of the domain, as the file imports it; otherwise 0 */
    DLP_RESERVED(4);
} dlp_unsupported;

/* What a file holds, whether or not dlprim can run it. */
typedef struct dlp_inspection {
    /* Its `weight_bytes` are those in the file and its external data, without strings. Its `opset` is 0 if a
     * file that cannot be run does not import ONNX's own. */
    const dlp_model_info *info;
    int64_t weight_count, weight_elements;
    int32_t unsupported_count; /* 0 if the model can be loaded */
    const dlp_unsupported *unsupported;
    DLP_RESERVED(8);
} dlp_inspection;

/* Describes a model without loading it, and needs no device. What is unsupported is no failure here, but a
 * damaged file is. Nodes that no output needs are left out. On failure *inspection is NULL. */
DLP_API dlp_status dlp_model_inspect(const char *path, dlp_inspection **inspection);

/* The same from a file's bytes, on the terms of dlp_model_load_memory. */
DLP_API dlp_status dlp_model_inspect_memory(const void *data, int64_t bytes, const char *folder,
                                            dlp_inspection **inspection);

/* Frees all that it points to as well. NULL is allowed. */
DLP_API void dlp_inspection_release(dlp_inspection *inspection);

/* Enqueues the model as one operator, with the tensors in the order of its ports. They follow the rules of
 * tensor.h, and none of their buffers is held after the call. It cannot be recorded in a dlp_plan.
 *
 * An output that the library created may be an input of the same call, which carries state from run to run.
 * Where the model only appends to that input or overwrites parts of it, the result stays in its buffer, and
 * may have gaps to grow into. Otherwise it gets a new one. Take the input from the output again after each
 * run.
 *
 * New shapes or strides make a new plan, which never repacks weights, and recent plans are kept. A call that
 * finds its plan allocates, compiles and transfers nothing, and does not wait, whichever buffers it is given.
 * The exception is a model in which a branch, a loop or a size depends on data: it waits for each such value,
 * and allocates the tensors that are alive at that point. State that moves to a new buffer allocates that. */
DLP_API dlp_status dlp_model_run(dlp_model *model, const dlp_tensor *inputs, dlp_tensor *outputs);

/* Plans, compiles and creates the outputs, so that the first run is as quick as the rest. It always builds
 * the best programs for these sizes. It runs nothing, unless the model has a branch, a loop or a size that
 * depends on data. Then it runs everything up to the last of those. */
DLP_API dlp_status dlp_model_prepare(dlp_model *model, const dlp_tensor *inputs, dlp_tensor *outputs);

/* dlp_tune for the model's layers at the sizes of these inputs, whose values matter only where a shape
 * depends on them. It drops the model's plans, so that the next run, or dlp_model_prepare, makes one with the
 * winners. */
DLP_API dlp_status dlp_model_tune(dlp_model *model, const dlp_tensor *inputs, const dlp_tune_params *params);

typedef struct dlp_step_profile {
    const char *operation; /* such as "conv" */
    const char *sources;   /* the file's nodes that it stands for, such as "Conv conv1 + Relu relu1" */
    const char *kernel;
    dlp_shape shape; /* of its first output */
    int64_t launches;
    double milliseconds;        /* from enqueue to completion: the least of a few runs */
    double flops;               /* of a convolution or a matrix product; otherwise 0 */
    int64_t bytes;              /* of its operands and results */
    const char *refused_kernel; /* what `kernel` stands in for, because it did not build; usually NULL */
} dlp_step_profile;

/* The profile lasts until the callback returns. */
typedef void dlp_profile_callback(void *user, const dlp_step_profile *step);

/* Runs the model one step at a time, waiting for each, and reports them in order. */
DLP_API dlp_status dlp_model_profile(dlp_model *model, const dlp_tensor *inputs, dlp_tensor *outputs,
                                     dlp_profile_callback *report, void *user);

/* Zero means default. */
typedef struct dlp_session_options {
    int32_t threads; /* for "cpu"; by default as many as the model's context has */
    /* The most plans to keep; by default 32. A model with branches, loops or computed sizes keeps that many
     * for each straight run of layers. The least recently used goes first, and sooner if the plans' own
     * tables and constants take over 256 MiB. */
    int32_t max_plans;
    DLP_RESERVED(16);
} dlp_session_options;

/* A session that shares the model's weights and compiled programs, and has a context of its own on the same
 * device. Any thread may create one at any time, and one thread at a time may use it. It calls the log and
 * trace callbacks of the model's context. `options` may be NULL. On failure *session is NULL. */
DLP_API dlp_status dlp_session_create(dlp_model *model, const dlp_session_options *options,
                                      dlp_session **session);

/* Waits for its queued work. NULL is allowed. A model's own session is left to dlp_model_release. */
DLP_API void dlp_session_release(dlp_session *session);

/* The session that dlp_model_run uses. It lasts until dlp_model_release. */
DLP_API dlp_session *dlp_model_session(dlp_model *model);

/* The context that the session's tensors must belong to. Do not release it. */
DLP_API dlp_context *dlp_session_context(const dlp_session *session);

/* As the dlp_model_ calls of the same names. */
DLP_API dlp_status dlp_session_run(dlp_session *session, const dlp_tensor *inputs, dlp_tensor *outputs);
DLP_API dlp_status dlp_session_prepare(dlp_session *session, const dlp_tensor *inputs, dlp_tensor *outputs);
DLP_API dlp_status dlp_session_profile(dlp_session *session, const dlp_tensor *inputs, dlp_tensor *outputs,
                                       dlp_profile_callback *report, void *user);

/* dlp_session_run, but it waits for the device. So it reports its own bad index, and an overflow only makes
 * it run again. */
DLP_API dlp_status dlp_session_run_and_wait(dlp_session *session, const dlp_tensor *inputs,
                                            dlp_tensor *outputs);

/* Makes the session wide, as an overflow would. It spares a model that is known to overflow its failed run.
 */
DLP_API void dlp_session_widen(dlp_session *session);

/* Makes the run in progress, or else the next, give DLP_CANCELLED before it enqueues another branch, trip of
 * a loop or straight run of layers. Without OpenCL it also stops between layers. Any thread may call this,
 * and so may a signal handler. */
DLP_API void dlp_session_cancel(dlp_session *session);

/* Makes a run give DLP_OUT_OF_MEMORY before it takes the session's context past so many `device_bytes`, as a
 * loop or a computed size could. The weights count only in the model's own session. 0 ends the limit. */
DLP_API void dlp_session_set_budget(dlp_session *session, int64_t max_bytes);

/* Frees the plans, and the arena, which otherwise stays as large as the largest inputs have needed. */
DLP_API void dlp_session_trim(dlp_session *session);

typedef struct dlp_session_stats {
    int64_t plans_made; /* since the session was created */
    int64_t plans_kept;
    /* The rest describes the last run. */
    int64_t arena_bytes; /* what it needed of the buffer for values between inputs and outputs */
    int64_t live_bytes;  /* the most of that at any one step */
    int64_t step_count;
    double flops;
    bool is_wide; /* see dlp_precision */
    DLP_RESERVED(7);
} dlp_session_stats;

DLP_API dlp_session_stats dlp_session_describe(const dlp_session *session);

DLP_END_DECLS

#endif
