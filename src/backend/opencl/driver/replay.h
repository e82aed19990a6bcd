/* Runs a plan's launches as one command buffer of cl_khr_command_buffer, once it has met the same buffers
 * twice in a row. Any other run queues them one by one. */
#ifndef DLPRIM_BACKEND_OPENCL_DRIVER_REPLAY_H
#define DLPRIM_BACKEND_OPENCL_DRIVER_REPLAY_H

#include "backend/opencl/driver/device.h"

/* See replay_table. */
dlp_status dlpi_opencl_replay(dlpi_device *base, dlpi_launch *first, void **state, bool *has_run);
void dlpi_opencl_release_replay(dlpi_device *base, void *state);

#endif
