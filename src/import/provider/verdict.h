/* Whether dlprim can run one of ONNX Runtime's nodes. */
#ifndef DLPRIM_IMPORT_PROVIDER_VERDICT_H
#define DLPRIM_IMPORT_PROVIDER_VERDICT_H

#include "import/provider/ort.h"

/* Fails with the reason if it cannot. The node is inspected as a model of its own, so the verdict is the
 * loader's. */
dlp_status dlpi_try_node(const OrtGraph *graph, const OrtNode *node, const OrtSessionOptions *options);

#endif
