/* Chooses the nodes that dlprim runs, and the parts that they are fused into. */
#ifndef DLPRIM_IMPORT_PROVIDER_CLAIM_H
#define DLPRIM_IMPORT_PROVIDER_CLAIM_H

#include "import/provider/ort.h"

/* For a main graph. `left_out` has the operators not to claim, with commas between. The log says why each
 * node is left. */
dlp_status dlpi_claim_nodes(const OrtGraph *graph, const OrtSessionOptions *options, const char *left_out,
                            const OrtLogger *logger, OrtEpGraphSupportInfo *claims, bool *claims_all);

#endif
