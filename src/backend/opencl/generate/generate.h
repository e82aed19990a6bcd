/* The OpenCL back end's entries in backend_table for each primitive. */
#ifndef DLPRIM_BACKEND_OPENCL_GENERATE_GENERATE_H
#define DLPRIM_BACKEND_OPENCL_GENERATE_GENERATE_H

#include "primitive/backend.h"

dlp_status dlpi_opencl_remap(dlpi_device *base, const remap_job *jobs, int32_t count, dlpi_launch **launch);
dlp_status dlpi_opencl_resample(dlpi_device *base, const resample_job *job, dlpi_launch **launch);
dlp_status dlpi_opencl_map(dlpi_device *base, const map_job *job, dlpi_launch **launch);
dlp_status dlpi_opencl_reduce(dlpi_device *base, const reduce_job *job, dlpi_launch **launch);
dlp_status dlpi_opencl_pool(dlpi_device *base, const pool_job *job, dlpi_launch **launch);
dlp_status dlpi_opencl_indexing(dlpi_device *base, const indexing_job *job, dlpi_launch **launch);
dlp_status dlpi_opencl_gemm(dlpi_device *base, const gemm_job *job, dlpi_launch **launch);
int32_t dlpi_opencl_gemm_variants(const dlpi_device *base, const gemm_job *job,
                                  gemm_variant variants[GEMM_MAX_VARIANTS]);
dlp_status dlpi_opencl_packing(dlpi_device *base, const packing_job *job, dlpi_launch **launch);
dlp_status dlpi_opencl_attention(dlpi_device *base, const attention_job *job, dlpi_launch **launch);
dense_preparer dlpi_opencl_gather_sum, dlpi_opencl_suppression, dlpi_opencl_compaction, dlpi_opencl_wide_gemm,
    dlpi_opencl_recurrence;
dlp_status dlpi_opencl_ceiling(dlpi_device *base, const ceiling_job *job, int64_t *lanes,
                               dlpi_launch **launch);

#endif
