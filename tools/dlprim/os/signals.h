/* Signals that would end the tool wait while it has temporary files. */
#ifndef TOOL_OS_SIGNALS_H
#define TOOL_OS_SIGNALS_H

#include <stdbool.h>

void hold_signals(void);
bool signal_is_waiting(void);

/* Does not return if one is waiting. */
void release_signals(void);

#endif
