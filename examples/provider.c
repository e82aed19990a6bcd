/* Doubles a small picture through ONNX Runtime's C API, with dlprim as the provider.
 * Usage: provider libdlprim_onnxruntime.so upscaler.onnx DEVICE */
#include <onnxruntime_c_api.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SIDE = 8
};

static const OrtApi *ort;

static void check(OrtStatus *status) {
    if (status) {
        fprintf(stderr, "%s\n", ort->GetErrorMessage(status));
        exit(1);
    }
}

static OrtSession *open_session(OrtEnv *env, const char *model, const char *device) {
    const OrtEpDevice *const *offered = NULL;
    size_t count = 0;
    OrtSessionOptions *options = NULL;
    OrtSession *session = NULL;
    check(ort->GetEpDevices(env, &offered, &count));
    check(ort->CreateSessionOptions(&options));
    for (size_t i = 0; i < count; i++)
        if (strcmp(ort->EpDevice_EpName(offered[i]), "DlprimExecutionProvider") == 0)
            check(ort->SessionOptionsAppendExecutionProvider_V2(options, env, &offered[i], 1,
                                                                (const char *[]){"device"}, &device, 1));
    /* Without this, ONNX Runtime runs any node that dlprim does not take. */
    check(ort->AddSessionConfigEntry(options, "session.disable_cpu_ep_fallback", "1"));
    check(ort->CreateSession(env, model, options, &session));
    ort->ReleaseSessionOptions(options);
    return session;
}

static void upscale_ramp(OrtSession *session) {
    uint8_t ramp[SIDE * SIDE * 3];
    for (size_t i = 0; i < sizeof ramp; i++)
        ramp[i] = (uint8_t)(i / 3 % SIDE * 30);
    OrtMemoryInfo *host = NULL;
    OrtValue *picture = NULL;
    OrtValue *doubled = NULL;
    const void *pixels = NULL;
    check(ort->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &host));
    check(ort->CreateTensorWithDataAsOrtValue(host, ramp, sizeof ramp, (int64_t[]){1, SIDE, SIDE, 3}, 4,
                                              ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8, &picture));
    check(ort->Run(session, NULL, (const char *[]){"picture"}, (const OrtValue *[]){picture}, 1,
                   (const char *[]){"doubled"}, 1, &doubled));
    check(ort->GetTensorData(doubled, &pixels));
    for (size_t x = 0; x < (size_t)2 * SIDE; x++)
        printf("%d ", ((const uint8_t *)pixels)[x * 3]);
    printf("\n");
    ort->ReleaseValue(doubled);
    ort->ReleaseValue(picture);
    ort->ReleaseMemoryInfo(host);
}

int main(int argc, char **argv) {
    if (argc != 4) {
        fprintf(stderr, "usage: %s libdlprim_onnxruntime.so upscaler.onnx DEVICE\n", argv[0]);
        return 2;
    }
    ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    if (!ort)
        return 1;
    OrtEnv *env = NULL;
    check(ort->CreateEnv(ORT_LOGGING_LEVEL_WARNING, "example", &env));
    check(ort->RegisterExecutionProviderLibrary(env, "dlprim", argv[1]));
    OrtSession *session = open_session(env, argv[2], argv[3]);
    upscale_ramp(session);
    ort->ReleaseSession(session);
    check(ort->UnregisterExecutionProviderLibrary(env, "dlprim"));
    ort->ReleaseEnv(env);
    return 0;
}
