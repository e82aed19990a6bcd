/* A GEMM that is ready to run on the processor, alone or in a chain. */
#ifndef DLPRIM_BACKEND_CPU_GEMM_LAUNCH_H
#define DLPRIM_BACKEND_CPU_GEMM_LAUNCH_H

#include "backend/cpu/device.h"

typedef struct gemm_launch {
    dlpi_launch base;
    cpu_device *device;
    gemm_path path;
    gemm_loop loop;
    host_operand operands[GEMM_OPERANDS], input_quantization[2];
    gemm_work work;
    int64_t blocks, tasks;
    void *table; /* the plan's */
    _Atomic bool has_overflowed;
    bool checks_overflow;
} gemm_launch;

/* NULL for any other launch. */
gemm_launch *dlpi_as_gemm(dlpi_launch *launch);

/* Gives the work this run's addresses and quantisation. */
void dlpi_gemm_bind(gemm_launch *launch);

#endif
