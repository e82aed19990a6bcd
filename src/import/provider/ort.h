/* Calling ONNX Runtime, and passing errors between it and dlprim. */
#ifndef DLPRIM_IMPORT_PROVIDER_ORT_H
#define DLPRIM_IMPORT_PROVIDER_ORT_H

#include "base/region.h"

#include <onnxruntime_c_api.h>

/* That of 1.23. Nothing newer is called, so headers of any later version give the same plugin. */
#define INTERFACE_VERSION 23

/* Set before ONNX Runtime can call anything else. */
extern const OrtApi *dlpi_ort;
extern const OrtEpApi *dlpi_ort_ep;

/* Releases the status, and gives its message to the thread. */
dlp_status dlpi_from_ort(OrtStatus *status);
#define TRY_ORT(call) TRY(dlpi_from_ort(dlpi_ort->call))

/* With the thread's message. NULL for success. */
OrtStatus *dlpi_to_ort(dlp_status status);

void dlpi_ort_log(const OrtLogger *logger, OrtLoggingLevel level, const char *message);

#endif
