/* The scan outputs of a Loop or a Scan, which gain a row on each trip. */
#ifndef DLPRIM_MODEL_EXEC_STACK_H
#define DLPRIM_MODEL_EXEC_STACK_H

#include "model/exec/session.h"

/* If the number of `trips` is not known, it is 0. The stack's room then doubles, so each row is copied about
 * twice. */
dlp_status dlpi_push_row(const dlp_session *session, value_slot *row, int64_t trip, int64_t trips,
                         value_slot *stack);

/* With no trip, only the body's declaration says what a row would have been. */
dlp_status dlpi_make_empty_stack(const dlp_session *session, const dlp_port *port, value_slot *stack);

#endif
