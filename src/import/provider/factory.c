/* The plugin's entry points. ONNX Runtime fixes where a provider's tensors lie before it reads any option, so
 * there is one factory for tensors on the host, and another for tensors on an OpenCL device. */
#include "import/provider/provider.h"

#include <stdlib.h>

#define FACTORY_COUNT 2

typedef struct provider_factory {
    OrtEpFactory base;
    device_memory *memory; /* NULL for the host */
} provider_factory;

static device_memory *memory_of(const OrtEpFactory *base) {
    return ((const provider_factory *)base)->memory;
}

static const char *get_name(const OrtEpFactory *base) {
    return memory_of(base) ? "DlprimOpenCLExecutionProvider" : "DlprimExecutionProvider";
}

static const char *get_vendor(const OrtEpFactory *base) {
    (void)base;
    return "dlprim";
}

static uint32_t get_vendor_id(const OrtEpFactory *base) {
    (void)base;
    return VENDOR_ID;
}

static const char *get_version(const OrtEpFactory *base) {
    (void)base;
    return dlp_version();
}

/* ONNX Runtime's list of hardware may lack an OpenCL device, but always has the processor. So one entry
 * stands under that, and the option `device` chooses. */
static OrtStatus *get_devices(OrtEpFactory *base, const OrtHardwareDevice *const *hardware,
                              size_t hardware_count, OrtEpDevice **devices, size_t room, size_t *count) {
    size_t place = 0;
    while (place < hardware_count &&
           dlpi_ort->HardwareDevice_Type(hardware[place]) != OrtHardwareDeviceType_CPU)
        place++;
    *count = 0;
    if (place == hardware_count || room == 0)
        return NULL;
    OrtStatus *failure = dlpi_ort_ep->CreateEpDevice(base, hardware[place], NULL, NULL, devices);
    if (failure)
        return failure;
    *count = 1;
    return memory_of(base)
               ? dlpi_ort_ep->EpDevice_AddAllocatorInfo(*devices, dlpi_memory_info(memory_of(base)))
               : NULL;
}

static OrtStatus *create_provider(OrtEpFactory *base, const OrtHardwareDevice *const *hardware,
                                  const OrtKeyValuePairs *const *metadata, size_t hardware_count,
                                  const OrtSessionOptions *options, const OrtLogger *logger,
                                  OrtEp **provider) {
    (void)hardware;
    (void)metadata;
    (void)hardware_count;
    return dlpi_to_ort(dlpi_provider_create(get_name(base), memory_of(base), options, logger, provider));
}

static void release_provider(OrtEpFactory *base, OrtEp *provider) {
    (void)base;
    dlpi_provider_release(provider);
}

static OrtStatus *get_allocator(OrtEpFactory *base, const OrtMemoryInfo *info,
                                const OrtKeyValuePairs *options, OrtAllocator **allocator) {
    (void)info;
    (void)options;
    *allocator = memory_of(base) ? dlpi_memory_allocator(memory_of(base)) : NULL;
    return NULL;
}

static void keep_allocator(OrtEpFactory *base, OrtAllocator *allocator) {
    (void)base;
    (void)allocator;
}

static OrtStatus *get_transfer(OrtEpFactory *base, OrtDataTransferImpl **transfer) {
    *transfer = memory_of(base) ? dlpi_memory_transfer(memory_of(base)) : NULL;
    return NULL;
}

static bool has_streams(const OrtEpFactory *base) {
    (void)base;
    return false;
}

// NOLINTBEGIN(readability-identifier-naming): ONNX Runtime looks for these names
DLP_API OrtStatus *CreateEpFactories(const char *registered_name, const OrtApiBase *api,
                                     const OrtLogger *logger, OrtEpFactory **factories, size_t room,
                                     size_t *count);
DLP_API OrtStatus *ReleaseEpFactory(OrtEpFactory *factory);

OrtStatus *ReleaseEpFactory(OrtEpFactory *factory) {
    dlpi_memory_release(memory_of(factory));
    free(factory);
    return NULL;
}

OrtStatus *CreateEpFactories(const char *registered_name, const OrtApiBase *api, const OrtLogger *logger,
                             OrtEpFactory **factories, size_t room, size_t *count) {
    (void)registered_name;
    (void)logger;
    *count = 0;
    if (!dlpi_ort_connect(api))
        return api->GetApi(1)->CreateStatus(ORT_FAIL, "dlprim needs ONNX Runtime 1.23 or later");
    if (room < FACTORY_COUNT)
        return dlpi_to_ort(INVALID("there is room for %zu factories, not %d", room, FACTORY_COUNT));

    device_memory *memory = NULL;
    const dlp_status status = dlpi_memory_create(&memory);
    provider_factory *for_host = malloc(sizeof *for_host);
    provider_factory *for_device = malloc(sizeof *for_device);
    if (status != DLP_OK || !for_host || !for_device) {
        dlpi_memory_release(memory);
        free(for_host);
        free(for_device);
        return dlpi_to_ort(status != DLP_OK ? status : NO_HOST_MEMORY("the provider"));
    }
    const OrtEpFactory base = {.ort_version_supported = INTERFACE_VERSION,
                               .GetName = get_name,
                               .GetVendor = get_vendor,
                               .GetSupportedDevices = get_devices,
                               .CreateEp = create_provider,
                               .ReleaseEp = release_provider,
                               .GetVendorId = get_vendor_id,
                               .GetVersion = get_version,
                               .CreateAllocator = get_allocator,
                               .ReleaseAllocator = keep_allocator,
                               .CreateDataTransfer = get_transfer,
                               .IsStreamAware = has_streams};
    *for_host = (provider_factory){base, NULL};
    *for_device = (provider_factory){base, memory};
    factories[0] = &for_host->base;
    factories[1] = &for_device->base;
    *count = FACTORY_COUNT;
    return NULL;
}
// NOLINTEND(readability-identifier-naming)
