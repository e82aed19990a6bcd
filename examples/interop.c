/* An application with its own OpenCL context, queues and buffer has dlprim crop a frame where it lies.
 * Events order the two queues, and the host waits only for the final read. */
#define CL_TARGET_OPENCL_VERSION 120
#include <dlprim/dlprim.h>
#include <dlprim/opencl.h>

#include <stdio.h>

#define HEADER_BYTES 4

typedef struct application {
    cl_context context;
    cl_command_queue transfers, compute;
    cl_mem frame; /* a header, and then 3 x 4 pixels */
} application;

static bool start(application *app, size_t frame_bytes) {
    cl_platform_id platforms[8];
    cl_uint count = 0;
    cl_device_id device = NULL;
    clGetPlatformIDs(8, platforms, &count);
    for (cl_uint i = 0; i < count && i < 8 && !device; i++)
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    if (!device)
        return false;
    app->context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    app->transfers = clCreateCommandQueue(app->context, device, 0, NULL);
    app->compute = clCreateCommandQueue(app->context, device, 0, NULL);
    app->frame = clCreateBuffer(app->context, CL_MEM_READ_ONLY, frame_bytes, NULL, NULL);
    return app->transfers && app->compute && app->frame;
}

static void stop(const application *app) {
    clReleaseMemObject(app->frame);
    clReleaseCommandQueue(app->transfers);
    clReleaseCommandQueue(app->compute);
    clReleaseContext(app->context);
}

/* Crops the frame once `arrived` is complete, and reads the window back on the application's other queue. */
static bool crop_frame(const application *app, cl_event arrived, uint8_t result[4]) {
    const dlp_crop_params crop = {.shape = DLP_INTS(2, 2), .offsets = DLP_INTS(1, 1)};
    dlp_context *context = NULL;
    dlp_tensor frame = {0};
    dlp_tensor window = {0};
    cl_mem memory = NULL;
    cl_event cropped = NULL;
    bool failed =
        dlp_opencl_context_create(app->context, app->compute, NULL, &context) ||
        dlp_opencl_tensor_wrap(context, app->frame, HEADER_BYTES, DLP_UINT8, DLP_SHAPE(3, 4), NULL, &frame) ||
        dlp_opencl_wait(context, &arrived, 1) || dlp_crop(context, &frame, &crop, &window) ||
        dlp_opencl_tensor_memory(&window, &memory) || dlp_opencl_signal(context, &cropped);
    if (failed) {
        fprintf(stderr, "%s\n", dlp_last_error());
    } else {
        failed = clEnqueueReadBuffer(app->transfers, memory, CL_TRUE, (size_t)window.offset, 4, result, 1,
                                     &cropped, NULL) != CL_SUCCESS;
        clReleaseEvent(cropped);
    }
    dlp_tensor_release(&window);
    dlp_tensor_release(&frame);
    dlp_context_release(context);
    return !failed;
}

int main(void) {
    static const uint8_t frame[] = {'H', 'E', 'A', 'D', 11, 12, 13, 14, 21, 22, 23, 24, 31, 32, 33, 34};
    application app;
    cl_event arrived = NULL;
    if (!start(&app, sizeof frame) ||
        clEnqueueWriteBuffer(app.transfers, app.frame, CL_FALSE, 0, sizeof frame, frame, 0, NULL, &arrived) ||
        clFlush(app.transfers)) {
        fputs("OpenCL could not be started\n", stderr);
        return 1;
    }
    uint8_t window[4];
    const bool good = crop_frame(&app, arrived, window);
    if (good)
        printf("%d %d\n%d %d\n", window[0], window[1], window[2], window[3]);
    clReleaseEvent(arrived);
    stop(&app);
    return !good;
}
