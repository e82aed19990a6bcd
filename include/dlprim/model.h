/* ONNX models, as they were exported. This header belongs to the dlprim_onnx library, so dlprim.h leaves
 * it out. A model is used by one thread at a time, together with its context, which it keeps alive. */
#ifndef DLPRIM_MODEL_H
#define DLPRIM_MODEL_H

#include <dlprim/conv.h>
#include <dlprim/tune.h>

DLP_BEGIN_DECLS

typedef struct dlp_model dlp_model;

typedef enum dlp_precision {
    DLP_PRECISION_FP32 = 0, /* the types that the file gives */
    /* Weights and activations are stored as float16, and sums, norms and softmax computed in float32. The
     * float32 ports stay so, but you may also give them float16 tensors. */
    DLP_PRECISION_FP16 = 1,
} dlp_precision;

/* Zero means default. */
typedef struct dlp_model_options {
    dlp_precision precision;
    dlp_conv_algorithm algorithm; /* for every convolution */
    /* In float16: a zeroed float32 output that is computed in float16 is created so, which loses nothing. */
    bool narrow_outputs;
    DLP_RESERVED(16);
} dlp_model_options;

/* Reads the file and any external data beside it, checks it, and moves the weights to the device. A model
 * that uses something unsupported is refused with all of it listed. `options` may be NULL. On failure *model
 * is NULL. */
DLP_API dlp_status dlp_model_load(dlp_context *context, const char *path, const dlp_model_options *options,
                                  dlp_model **model);

/* The same from a file's bytes, which may be freed afterwards. External data is read from `folder`, and is
 * refused if that is NULL. */
DLP_API dlp_status dlp_model_load_memory(dlp_context *context, const void *data, int64_t bytes,
                                         const char *folder, const dlp_model_options *options,
                                         dlp_model **model);

/* NULL is allowed. */
DLP_API void dlp_model_release(dlp_model *model);

/* An input or output, as the file declares it. Names are the file's own bytes. */
typedef struct dlp_port {
    const char *name;
    dlp_dtype dtype;
    dlp_shape shape;                   /* -1 for a size that may vary; rank -1 if even that is not declared */
    const char *symbols[DLP_MAX_RANK]; /* the name of a size that may vary, such as "batch", or NULL */
    bool suits_float16; /* of a float32 input: a float16 layer reads it, and so rounds it anyway */
    DLP_RESERVED(4);
} dlp_port;

typedef struct dlp_operator_count {
    const char *name;
    int32_t count;
} dlp_operator_count;

typedef struct dlp_model_info {
    const char *producer;
    int64_t opset;
    int32_t input_count, output_count, operator_count;
    const dlp_port *inputs, *outputs;    /* weights are not inputs, even if the file lists them so */
    const dlp_operator_count *operators; /* by name */
    int64_t weight_bytes;
    /* These describe the plan for the last inputs, and are 0 until there is one. */
    int64_t arena_bytes; /* the one buffer that holds everything between inputs and outputs */
    int64_t live_bytes;  /* the most of it that is needed at any one step */
    int32_t step_count;
    double flops;
} dlp_model_info;

/* The pointer lasts as long as the model. */
DLP_API const dlp_model_info *dlp_model_describe(const dlp_model *model);

/* The place of a port among the inputs or the outputs, or -1. */
DLP_API int32_t dlp_model_find_input(const dlp_model *model, const char *name);
DLP_API int32_t dlp_model_find_output(const dlp_model *model, const char *name);

/* Enqueues the model as one operator, with the tensors in the order of its ports. Inputs are any views;
 * outputs are zeroed, and are then created, or views of the right shape. Tensors over the caller's cl_mem
 * will do for both.
 *
 * New input shapes or strides make a new plan, which never repacks weights. New buffers only record it again,
 * and the last four sets of buffers are remembered and kept alive. A call that repeats one of them allocates,
 * compiles and transfers nothing, unless a shape depends on an input's values: that input is read on every
 * call. */
DLP_API dlp_status dlp_model_run(dlp_model *model, const dlp_tensor *inputs, dlp_tensor *outputs);

/* All that dlp_model_run does but the run itself, so that the first run is as quick as the rest. */
DLP_API dlp_status dlp_model_prepare(dlp_model *model, const dlp_tensor *inputs, dlp_tensor *outputs);

/* dlp_tune for the model's layers at the sizes of these inputs, whose values matter only where a shape
 * depends on them. It drops the model's plan, so that the next run, or dlp_model_prepare, makes one with the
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

DLP_END_DECLS

#endif
