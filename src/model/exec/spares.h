/* Keeps a model whose sizes vary from waiting for a compiler. A segment's first plan builds spare programs
 * beside its best ones, and the later plans take what is built. */
#ifndef DLPRIM_MODEL_EXEC_SPARES_H
#define DLPRIM_MODEL_EXEC_SPARES_H

#include "model/exec/plan.h"

/* dlpi_plan_record under that policy. `wants_best` builds this plan's best programs in any case. */
dlp_status dlpi_record_with_spares(dlp_session *session, segment_plan *plan, bool wants_best,
                                   bool keeps_graph);

#endif
