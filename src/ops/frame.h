/* Pixel formats: which shapes fit them, where their components lie, and how those become RGB. */
#ifndef DLPRIM_OPS_FRAME_H
#define DLPRIM_OPS_FRAME_H

#include "primitive/resample.h"

#include <dlprim/preprocess.h>

/* Checks the format, and the shapes of the frame and of any chroma planes. Gives the whole picture. */
dlp_status dlpi_frame_check(const dlp_shape *frame, const dlp_preprocess_params *params, dlp_region *whole);

/* Sets the job's source, its inputs and the conversion from YUV, for a checked frame. */
void dlpi_frame_read(const dlp_tensor *frame, const dlp_preprocess_params *params, const dlp_region *whole,
                     resample_job *job);

#endif
