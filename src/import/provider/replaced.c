/* No call lists these weights. But AddInitializer refuses a name that it already has, so it is tried on a
 * copy of the options. */
#include "import/provider/replaced.h"

#include "model/ir/ir.h"

typedef struct probe {
    OrtSessionOptions *options;
    OrtMemoryInfo *host;
    OrtValue *tensor;
    float element;
} probe;

static dlp_status try_name(probe *self, const OrtSessionOptions *options, const char *name) {
    TRY_ORT(CloneSessionOptions(options, &self->options));
    TRY_ORT(CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &self->host));
    TRY_ORT(CreateTensorWithDataAsOrtValue(self->host, &self->element, sizeof self->element, NULL, 0,
                                           ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &self->tensor));
    OrtStatus *refusal = dlpi_ort->AddInitializer(self->options, name, self->tensor);
    if (!refusal || dlpi_ort->GetErrorCode(refusal) != ORT_INVALID_ARGUMENT)
        return dlpi_from_ort(refusal);
    dlpi_ort->ReleaseStatus(refusal);
    return FAIL(DLP_UNSUPPORTED,
                "add_initializer replaces its weight '%s', and a plugin cannot read the new one",
                dlpi_shown(name).text);
}

dlp_status dlpi_require_not_replaced(const OrtSessionOptions *options, const char *name) {
    probe self = {0};
    const dlp_status status = try_name(&self, options, name);
    dlpi_ort->ReleaseSessionOptions(self.options);
    dlpi_ort->ReleaseValue(self.tensor);
    dlpi_ort->ReleaseMemoryInfo(self.host);
    return status;
}
