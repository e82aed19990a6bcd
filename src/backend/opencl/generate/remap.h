/* The generators for remaps. */
#ifndef DLPRIM_BACKEND_OPENCL_GENERATE_REMAP_H
#define DLPRIM_BACKEND_OPENCL_GENERATE_REMAP_H

#include "backend/opencl/generate/prepare.h"
#include "schedule/remap/pixel_concat.h"

/* Completes a request that has its tensors, for the desktop or mobile schedule, and adds it to the launch.
 */
dlp_status dlpi_remap_on_grid(const opencl_device *device, const remap_job *job, const remap_layout *layout,
                              kernel_request *request, dlpi_launch *launch);

/* Whether kernels/remap/pixels.cl can load whole vectors, which depends on no size or offset. */
bool dlpi_pixels_are_compact(const opencl_device *device, const remap_layout *layout,
                             const remap_pixel *pixel, int32_t width);

/* Whether nearly all of those loads, and its stores, would be aligned. */
bool dlpi_pixels_are_aligned(const opencl_device *device, const remap_layout *layout,
                             const remap_pixel *pixel, int32_t width);

/* Writes the definitions that kernels/remap/pixels.cl needs. Returns the pixels that one work-item moves. */
int64_t dlpi_generate_pixels(const opencl_device *device, const remap_layout *layout,
                             const remap_pixel *pixel, int32_t width, text_builder *definitions);

dlp_status dlpi_opencl_pixel_concat(const opencl_device *device, const remap_job *jobs,
                                    const pixel_concat *concat, dlpi_launch *launch);

#endif
