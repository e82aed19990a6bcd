/* Scaled dot-product attention: softmax(scale * query * transposed key + mask) * value, on float32 or
 * float16, with float32 arithmetic. The scores are never stored, so it needs no workspace.
 *
 * `query` is (..., L, D), `key` is (..., S, D) and `value` is (..., S, W). The result is (..., L, W). The
 * leading axes broadcast. On the last of them, which counts the heads, `key` and `value` may also have a size
 * that divides the query's, and each of their heads then serves that many neighbours. For that, `key` and
 * `value` must broadcast with each other. With no keys, the result is zeros. `params` must not be NULL. */
#ifndef DLPRIM_ATTENTION_H
#define DLPRIM_ATTENTION_H

#include <dlprim/tensor.h>

DLP_BEGIN_DECLS

/* The most that D and W may be. */
#define DLP_MAX_HEAD_SIZE 512

typedef struct dlp_attention_params {
    double scale; /* by default 1 / sqrt(D) */
    /* NULL, or a tensor that broadcasts to (..., L, S). Floats of either type are added to the scores, and
     * bools are false where a key is hidden. A hidden key and its value must still be finite. */
    const dlp_tensor *mask;
    /* With `causal`, query i sees only the keys up to i + past. Those that no query sees are not read, so a
     * cache may have room to spare. */
    bool causal;
    int64_t past;
    bool nan_if_all_hidden; /* as a softmax gives; by default a query that sees no key gets zeros */
    DLP_RESERVED(8);
} dlp_attention_params;

DLP_API dlp_status dlp_attention_shape(dlp_shape query, dlp_shape key, dlp_shape value,
                                       const dlp_attention_params *params, dlp_shape *output);
DLP_API dlp_status dlp_attention(dlp_context *context, const dlp_tensor *query, const dlp_tensor *key,
                                 const dlp_tensor *value, const dlp_attention_params *params,
                                 dlp_tensor *output);

DLP_END_DECLS

#endif
