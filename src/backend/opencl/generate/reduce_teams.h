/* Shares a reduction out among a GPU's work-items. */
#ifndef DLPRIM_BACKEND_OPENCL_GENERATE_REDUCE_TEAMS_H
#define DLPRIM_BACKEND_OPENCL_GENERATE_REDUCE_TEAMS_H

#include "backend/opencl/driver/device.h"
#include "schedule/reduce/plan.h"

/* dlpi_reduce_plan for the device's schedule and its choice of programs. */
void dlpi_plan_reduce_teams(const opencl_device *device, const reduce_job *job, reduce_plan *plan);

/* Whether a top-k is for kernels/reduce/top_k_select.cl, which has a work-group for each row or piece. */
bool dlpi_selects_by_groups(const opencl_device *device, const reduce_grid *grid);

#endif
