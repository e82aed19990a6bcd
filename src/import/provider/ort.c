#include "import/provider/ort.h"

#include <stdlib.h>
#include <string.h>

const OrtApi *dlpi_ort;
const OrtEpApi *dlpi_ort_ep;
int32_t dlpi_ort_version;

bool dlpi_ort_connect(const OrtApiBase *api) {
    const char *point = strchr(api->GetVersionString(), '.');
    dlpi_ort_version = point ? (int32_t)strtol(point + 1, NULL, 10) : 0;
    dlpi_ort = api->GetApi(INTERFACE_VERSION);
    dlpi_ort_ep = dlpi_ort ? dlpi_ort->GetEpApi() : NULL;
    return dlpi_ort_ep;
}

dlp_status dlpi_from_ort(OrtStatus *status) {
    if (!status)
        return DLP_OK;
    dlp_private_set_error("%s", dlpi_ort->GetErrorMessage(status));
    dlpi_ort->ReleaseStatus(status);
    return DLP_INVALID_ARGUMENT;
}

OrtStatus *dlpi_to_ort(dlp_status status) {
    if (status == DLP_OK)
        return NULL;
    const OrtErrorCode code = status == DLP_INVALID_ARGUMENT ? ORT_INVALID_ARGUMENT
                              : status == DLP_UNSUPPORTED    ? ORT_NOT_IMPLEMENTED
                                                             : ORT_FAIL;
    dlp_private_prefix_error("dlprim");
    return dlpi_ort->CreateStatus(code, dlp_last_error());
}

void dlpi_ort_log(const OrtLogger *logger, OrtLoggingLevel level, const char *message) {
    dlpi_ort->ReleaseStatus(dlpi_ort->Logger_LogMessage(logger, level, message, "dlprim", 0, "provider"));
}
