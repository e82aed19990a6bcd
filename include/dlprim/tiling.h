/* Running a model in pieces: on inputs that are too large for the device, or on several devices at once.
 * The overlap between pieces is derived from the graph, so the result is that of one whole run. This header
 * belongs to the dlprim_onnx library. */
#ifndef DLPRIM_TILING_H
#define DLPRIM_TILING_H

#include <dlprim/model.h>

DLP_BEGIN_DECLS

#define DLP_MAX_SHARING_DEVICES 16

/* Runs on the caller's thread, before the first piece and as pieces are done. Returning false cancels the
 * job. */
typedef bool dlp_progress_callback(void *user, int64_t done, int64_t pieces);

typedef struct dlp_tiling_params {
    /* The most that each device may hold, weights included. By default only its own limits count. */
    int64_t max_bytes;
    dlp_progress_callback *progress;
    void *progress_user;
    DLP_RESERVED(8);
} dlp_tiling_params;

typedef struct dlp_tiling_report {
    dlp_shape piece; /* of the first input, overlap included */
    int64_t pieces;
    int64_t pieces_by_device[DLP_MAX_SHARING_DEVICES];
    DLP_RESERVED(8);
} dlp_tiling_report;

/* `models` are the same file, each loaded on a context of its own; faster devices get more of the pieces. The
 * tensors belong to `host`, a further context on "cpu", and are as for dlp_model_run. `params` and `report`
 * may be NULL. It returns when the outputs are complete, and until then keeps the tensors' buffers mapped.
 *
 * The first input is cut along any axes that the graph treats locally, the batch among them, and so is every
 * input of its rank that has the same size there. If what is asked needs a cut that would change the result,
 * it gives DLP_UNSUPPORTED and names the node. A budget that is too small gives DLP_OUT_OF_MEMORY and names
 * the smallest that would do. After DLP_CANCELLED, outputs that the caller gave are partly written.
 *
 * On one device, a model with a branch, a loop, a random operator or a computed size runs whole, and stops
 * with DLP_OUT_OF_MEMORY before it would pass the budget. */
DLP_API dlp_status dlp_model_run_tiled(dlp_model *const *models, int32_t count, dlp_context *host,
                                       const dlp_tensor *inputs, const dlp_tiling_params *params,
                                       dlp_tensor *outputs, dlp_tiling_report *report);

DLP_END_DECLS

#endif
