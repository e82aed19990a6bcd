#include <dlprim/attention.h>

#include "base/error.h"
#include "base/float_mode.h"
#include "base/integer.h"
#include "base/shape.h"
#include "runtime/operand.h"
#include "runtime/runtime.h"

#include <float.h>
#include <math.h>

_Static_assert(DLP_MAX_HEAD_SIZE == ATTENTION_MAX_HEAD, "kernels cannot read the public header");

static const char *const operand_names[ATTENTION_OPERANDS] = {"query", "key", "value", "mask", "output"};

/* 1 is the last axis. */
static int64_t size_from_end(const dlp_shape *shape, int32_t place) {
    return place <= shape->rank ? shape->dims[shape->rank - place] : 1;
}

static dlp_status check_matrices(const dlp_shape *shape) {
    TRY(dlpi_shape_check(shape));
    if (shape->rank < 2)
        return INVALID("its shape is %s, but it needs an axis of tokens and one of features",
                       SHAPE_TEXT(*shape));
    if (size_from_end(shape, 1) > DLP_MAX_HEAD_SIZE)
        return FAIL(DLP_UNSUPPORTED, "its heads have %" PRId64 " features, but the limit is %d",
                    size_from_end(shape, 1), DLP_MAX_HEAD_SIZE);
    return DLP_OK;
}

static dlp_status join_batches(const dlp_shape *shapes, dlp_shape *joint) {
    const int64_t heads = size_from_end(&shapes[ATTENTION_QUERY], 3);
    dlp_shape batches[ATTENTION_MASK];
    for (int32_t i = 0; i < ATTENTION_MASK; i++) {
        batches[i] = shapes[i];
        batches[i].rank -= 2;
    }
    bool fits = dlp_shape_broadcast(batches[ATTENTION_KEY], batches[ATTENTION_VALUE], joint) == DLP_OK;
    if (fits && size_from_end(joint, 1) > 1 && heads > 1 && heads % size_from_end(joint, 1) == 0)
        joint->dims[joint->rank - 1] = heads;
    fits = fits && dlp_shape_broadcast(batches[ATTENTION_QUERY], *joint, joint) == DLP_OK;
    return fits ? DLP_OK
                : INVALID("the leading axes of query %s, key %s and value %s do not broadcast",
                          SHAPE_TEXT(shapes[0]), SHAPE_TEXT(shapes[1]), SHAPE_TEXT(shapes[2]));
}

/* `shapes` are those of the query, the key and the value. */
static dlp_status attention_rule(const dlp_shape *shapes, const dlp_attention_params *params,
                                 dlp_shape *output) {
    REQUIRE_POINTER(params);
    TRY(CHECK_RESERVED(params));
    REQUIRE_POINTER(output);
    for (int32_t i = 0; i < ATTENTION_MASK; i++)
        TRY(dlpi_within(operand_names[i], check_matrices(&shapes[i])));
    const dlp_shape *query = &shapes[ATTENTION_QUERY];
    const dlp_shape *key = &shapes[ATTENTION_KEY];
    const dlp_shape *value = &shapes[ATTENTION_VALUE];
    if (size_from_end(query, 1) != size_from_end(key, 1))
        return INVALID("query %s and key %s differ in their last axis", SHAPE_TEXT(*query), SHAPE_TEXT(*key));
    if (size_from_end(key, 2) != size_from_end(value, 2))
        return INVALID("key %s and value %s differ in their number of tokens", SHAPE_TEXT(*key),
                       SHAPE_TEXT(*value));
    if (!(fabs(params->scale) <= FLT_MAX))
        return INVALID("scale %g is not a finite float32", params->scale);
    if (params->past != 0 && !params->causal)
        return INVALID("past is %" PRId64 ", but means nothing without causal", params->past);
    dlp_shape made;
    TRY(join_batches(shapes, &made));
    made.dims[made.rank++] = size_from_end(query, 2);
    made.dims[made.rank++] = size_from_end(key, 2);
    if (params->mask) {
        TRY(dlpi_within("mask", dlpi_shape_check(&params->mask->shape)));
        TRY(dlpi_within("mask", dlpi_check_stretch(&params->mask->shape, &made)));
    }
    made.dims[made.rank - 1] = size_from_end(value, 1);
    TRY(dlpi_shape_check(&made));
    *output = made;
    return DLP_OK;
}

static dlp_status accept(const dlp_context *context, const dlp_tensor *tensor, int32_t which,
                         operand *operands) {
    TRY(dlpi_accept_input(context, tensor, &operands[which]));
    const dlp_dtype dtype = tensor->dtype;
    const dlp_dtype wanted = operands[ATTENTION_QUERY].tensor.dtype;
    if (dtype != DLP_FLOAT32 && dtype != DLP_FLOAT16 && (which != ATTENTION_MASK || dtype != DLP_BOOL))
        return FAIL(DLP_UNSUPPORTED, "it is %s, but must be %sfloat32 or float16", dlp_dtype_name(dtype),
                    which == ATTENTION_MASK ? "bool, " : "");
    if (which != ATTENTION_MASK && dtype != wanted)
        return INVALID("it is %s, but the query is %s", dlp_dtype_name(dtype), dlp_dtype_name(wanted));
    return DLP_OK;
}

/* In bytes, and 0 where the operand is broadcast, absent or empty. */
static int64_t stride_from_end(const dlp_tensor *tensor, int32_t place) {
    return size_from_end(&tensor->shape, place) > 1 && dlpi_shape_elements(&tensor->shape) > 0
               ? tensor->strides[tensor->shape.rank - place] * dlp_dtype_size(tensor->dtype)
               : 0;
}

static void add_batch_axis(attention_job *job, attention_axis axis) {
    attention_shape *shape = &job->shape;
    /* One token's heads that share their keys are the rows of one matrix, so the keys are read once. */
    if (shape->queries == 1 && axis.strides[ATTENTION_KEY] == 0 && axis.strides[ATTENTION_VALUE] == 0) {
        shape->queries = axis.size;
        for (int32_t i = 0; i < ATTENTION_OPERANDS; i++)
            if (i != ATTENTION_KEY && i != ATTENTION_VALUE)
                shape->row_strides[i] = axis.strides[i];
    } else if (axis.size > 1) {
        job->batches[job->batch_rank++] = axis;
        shape->batch_count *= axis.size;
    }
}

static void add_batches(const operand *operands, attention_job *job) {
    const dlp_shape *output = &operands[ATTENTION_OUTPUT].tensor.shape;
    for (int32_t place = 3; place <= output->rank; place++) {
        const int64_t size = size_from_end(output, place);
        attention_axis groups = {.size =
                                     max_i64(size_from_end(&operands[ATTENTION_KEY].tensor.shape, place),
                                             size_from_end(&operands[ATTENTION_VALUE].tensor.shape, place))};
        attention_axis members = {.size = size / groups.size};
        for (int32_t i = 0; i < ATTENTION_OPERANDS; i++) {
            const int64_t stride = stride_from_end(&operands[i].tensor, place);
            const bool is_shared = i == ATTENTION_KEY || i == ATTENTION_VALUE;
            members.strides[i] = is_shared ? 0 : stride;
            groups.strides[i] = is_shared ? stride : stride * members.size;
        }
        add_batch_axis(job, members);
        add_batch_axis(job, groups);
    }
}

static attention_job lower(const operand *operands, const dlp_attention_params *params) {
    const dlp_tensor *query = &operands[ATTENTION_QUERY].tensor;
    const dlp_tensor *output = &operands[ATTENTION_OUTPUT].tensor;
    const int64_t queries = size_from_end(&query->shape, 2);
    const int64_t keys = size_from_end(&operands[ATTENTION_KEY].tensor.shape, 2);
    const int64_t depth = size_from_end(&query->shape, 1);
    const int64_t sight = params->causal ? clamp_i64(params->past, -queries, keys) + 1 : keys;
    attention_job job = {
        .shape = {queries, min_i64(keys, sight + queries - 1), depth, size_from_end(&output->shape, 1), sight,
                  .element_bytes = dlp_dtype_size(query->dtype),
                  .mask_bytes = params->mask ? dlp_dtype_size(params->mask->dtype) : 0, .batch_count = 1},
        .numbers = {(float)(params->scale != 0 ? params->scale : 1 / sqrt((double)max_i64(depth, 1))),
                    params->nan_if_all_hidden && keys > 0 ? 0 : FLT_MIN}};
    for (int32_t i = 0; i < ATTENTION_OPERANDS; i++) {
        const dlp_tensor *tensor = &operands[i].tensor;
        const dlp_tensor *place = tensor->buffer && dlpi_shape_elements(&tensor->shape) > 0 ? tensor : output;
        job.memory[i] = place->buffer->memory;
        job.offsets[i] = place->offset;
        job.shape.row_strides[i] = stride_from_end(tensor, 2);
        job.shape.column_strides[i] = stride_from_end(tensor, 1);
    }
    add_batches(operands, &job);
    return job;
}

static dlp_status submit(dlp_context *context, const operand *operands, const dlp_attention_params *params) {
    const operand *output = &operands[ATTENTION_OUTPUT];
    buffer_use uses[ATTENTION_OPERANDS];
    int32_t count = 0;
    for (int32_t i = 0; i < ATTENTION_MASK + (params->mask != NULL); i++) {
        if (!output->created && dlpi_operands_meet(&operands[i], output))
            return INVALID("the output overlaps the %s", operand_names[i]);
        uses[count++] = dlpi_reading(&operands[i].tensor);
    }
    uses[count++] = dlpi_writing(&output->tensor);
    if (dlpi_shape_elements(&output->tensor.shape) == 0)
        return DLP_OK;
    const attention_job job = lower(operands, params);
    dlpi_launch *launch = NULL;
    TRY(context->device->backend->prepare_attention(context->device, &job, &launch));
    return dlpi_submit(context, launch, uses, count);
}

static dlp_status attention(dlp_context *context, const dlp_tensor *query, const dlp_tensor *key,
                            const dlp_tensor *value, const dlp_attention_params *params, dlp_tensor *output) {
    REQUIRE_POINTER(context);
    REQUIRE_POINTER(params);
    const dlp_tensor *const inputs[] = {query, key, value, params->mask};
    operand operands[ATTENTION_OPERANDS] = {0};
    for (int32_t i = 0; i < ATTENTION_MASK + (params->mask != NULL); i++)
        TRY(dlpi_within(operand_names[i], accept(context, inputs[i], i, operands)));
    dlp_shape shape;
    TRY(attention_rule((dlp_shape[]){query->shape, key->shape, value->shape}, params, &shape));
    TRY(dlpi_within("output",
                    dlpi_accept_output(context, output, query->dtype, &shape, &operands[ATTENTION_OUTPUT])));
    const dlp_status status = submit(context, operands, params);
    dlpi_settle_output(&operands[ATTENTION_OUTPUT], status, output);
    return status;
}

dlp_status dlp_attention_shape(dlp_shape query, dlp_shape key, dlp_shape value,
                               const dlp_attention_params *params, dlp_shape *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("attention", attention_rule((dlp_shape[]){query, key, value}, params, output));
}

dlp_status dlp_attention(dlp_context *context, const dlp_tensor *query, const dlp_tensor *key,
                         const dlp_tensor *value, const dlp_attention_params *params, dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("attention", attention(context, query, key, value, params, output));
}
