/* Calling ONNX Runtime, and passing errors between it and dlprim. */
#ifndef DLPRIM_IMPORT_PROVIDER_ORT_H
#define DLPRIM_IMPORT_PROVIDER_ORT_H

#include "base/region.h"

#include <onnxruntime_c_api.h>

/* That of 1.23. Nothing newer is called, so headers of any later version give the same plugin. */
#define INTERFACE_VERSION 23

/* dlpi_ort_connect sets these. */
extern const OrtApi *dlpi_ort;
extern const OrtEpApi *dlpi_ort_ep;
extern int32_t dlpi_ort_version; /* the 24 of 1.24 */

/* False if ONNX Runtime is too old. */
bool dlpi_ort_connect(const OrtApiBase *api);

/* Releases the status, and gives its message to the thread. */
dlp_status dlpi_from_ort(OrtStatus *status);
#define TRY_ORT(call) TRY(dlpi_from_ort(dlpi_ort->call))

/* With the thread's message. NULL for success. */
OrtStatus *dlpi_to_ort(dlp_status status);

void dlpi_ort_log(const OrtLogger *logger, OrtLoggingLevel level, const char *message);

#endif
