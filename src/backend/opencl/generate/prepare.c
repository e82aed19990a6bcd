/* Turns a primitive's job into a launch, by plainer kernels where the driver cannot build the best ones, or
 * where there is no time to. */
#include "backend/opencl/generate/prepare.h"

static dlp_status generate(opencl_device *device, kernel_generator *generator, const void *job,
                           const char *refused, dlpi_launch **launch) {
    dlpi_launch *made = NULL;
    TRY(dlpi_launch_create(device, refused, &made));
    device->refused = NULL;
    device->lacks_group_size = false;
    return dlpi_launch_settle(made, generator(device, job, made), launch);
}

/* The mobile schedule asks the least of a compiler. The cpu schedule is slow on a GPU, but has other text for
 * every kernel. */
static dlp_status fall_back(opencl_device *device, kernel_generator *generator, const void *job,
                            dlpi_launch **launch) {
    const opencl_program *refused = device->refused;
    const bool may_take_cpu = device->can.schedule != SCHEDULE_CPU && device->can.has_int64;
    device->is_plain = true;
    device->can.schedule = SCHEDULE_MOBILE;
    dlp_status status = generate(device, generator, job, refused->source->name, launch);
    if (status != DLP_OK && device->refused && may_take_cpu) {
        device->can.schedule = SCHEDULE_CPU;
        status = generate(device, generator, job, refused->source->name, launch);
    }
    device->is_plain = false;
    device->can.schedule = device->setup.found.capabilities.schedule;
    if (status != DLP_OK && status != DLP_OUT_OF_MEMORY)
        status = dlpi_opencl_refusal(refused);
    dlpi_opencl_settle_refusals(device, status == DLP_OK);
    return status;
}

/* The mobile schedule has the kernels that assume the least. */
static dlp_status generate_choice(opencl_device *device, kernel_generator *generator, const void *job,
                                  program_choice choice, dlpi_launch **launch) {
    device->choice = choice;
    if (choice == CHOICE_GENERAL)
        device->can.schedule = SCHEDULE_MOBILE;
    const dlp_status status = generate(device, generator, job, NULL, launch);
    device->choice = CHOICE_BEST;
    device->can.schedule = device->setup.found.capabilities.schedule;
    return status;
}

static bool take_what_is_built(opencl_device *device, kernel_generator *generator, const void *job,
                               dlpi_launch **launch) {
    dlp_status status = DLP_UNSUPPORTED;
    device->avoids_compiling = true;
    for (program_choice choice = CHOICE_BEST; status != DLP_OK && choice <= CHOICE_GENERAL; choice++)
        status = generate_choice(device, generator, job, choice, launch);
    device->avoids_compiling = false;
    return status == DLP_OK;
}

/* A spare that cannot be had only means that some later size compiles. */
static void build_spares(opencl_device *device, kernel_generator *generator, const void *job) {
    for (program_choice choice = CHOICE_NEAR; choice <= CHOICE_GENERAL; choice++) {
        dlpi_launch *unused = NULL;
        if (generate_choice(device, generator, job, choice, &unused) == DLP_OK)
            unused->destroy(unused);
        else if (device->refused)
            dlpi_opencl_settle_refusals(device, true);
    }
}

static dlp_status prepare_best(opencl_device *device, kernel_generator *generator, const void *job,
                               dlpi_launch **launch) {
    dlp_status status = generate(device, generator, job, NULL, launch);
    /* A kernel with many registers may be allowed a smaller group than its device is. Mobile ones take any.
     */
    if (status != DLP_OK && device->lacks_group_size) {
        dlpi_opencl_log(device, DLP_LOG_INFO, "the mobile schedule takes over, because %s", dlp_last_error());
        device->can.schedule = SCHEDULE_MOBILE;
        status = generate(device, generator, job, NULL, launch);
        device->can.schedule = device->setup.found.capabilities.schedule;
    }
    return status != DLP_OK && device->refused ? fall_back(device, generator, job, launch) : status;
}

dlp_status dlpi_opencl_prepare(dlpi_device *base, kernel_generator *generator, const void *job,
                               dlpi_launch **launch) {
    opencl_device *device = (opencl_device *)base;
    if (base->policy == BUILD_NOTHING && take_what_is_built(device, generator, job, launch))
        return DLP_OK;
    TRY(prepare_best(device, generator, job, launch));
    if (base->policy != BUILD_BEST)
        build_spares(device, generator, job);
    return DLP_OK;
}
