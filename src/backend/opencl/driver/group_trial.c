/* A launch again, on memory of its own and with work-groups of another size, for the tuner to time. */
#include "backend/opencl/driver/call.h"

#include <stdlib.h>
#include <string.h>

typedef struct stand_in {
    struct stand_in *next;
    const dlpi_memory *original;
    dlpi_memory *memory;
} stand_in;

typedef struct group_trial {
    dlpi_launch base;
    const opencl_launch *original;
    int32_t group_size;
    stand_in *stand_ins;
} group_trial;

/* Zeros are valid as any type, and as indices. */
static dlp_status find_stand_in(group_trial *trial, const dlpi_memory **memory) {
    dlpi_device *device = &trial->original->device->base;
    stand_in *found = trial->stand_ins;
    while (found && found->original != *memory)
        found = found->next;
    if (!found) {
        found = malloc(sizeof *found);
        if (!found)
            return NO_HOST_MEMORY("a trial");
        *found = (stand_in){trial->stand_ins, *memory, NULL};
        trial->stand_ins = found;
        void *data = NULL;
        TRY(dlpi_opencl_memory.allocate(device, (*memory)->bytes, false, &found->memory));
        TRY(dlpi_opencl_memory.map(device, found->memory, DLP_MAP_OVERWRITE, &data));
        memset(data, 0, (size_t)(*memory)->bytes);
        TRY(dlpi_opencl_memory.unmap(device, found->memory, data));
    }
    *memory = found->memory;
    return DLP_OK;
}

static dlp_status run(dlpi_launch *base) {
    group_trial *trial = (group_trial *)base;
    opencl_device *device = trial->original->device;
    for (const kernel_call *call = trial->original->first; call; call = call->next) {
        kernel_call copy = *call;
        copy.may_fault = false;
        for (kernel_argument *argument = copy.arguments; argument < copy.arguments + copy.argument_count;
             argument++)
            if (argument->kind <= ARGUMENT_OUTPUT && argument->memory)
                TRY(find_stand_in(trial, &argument->memory));
        dlpi_spread_call(device, &copy, trial->group_size);
        TRY(dlpi_run_call(device, &copy, 0));
    }
    return DLP_OK;
}

static void destroy(dlpi_launch *base) {
    group_trial *trial = (group_trial *)base;
    while (trial->stand_ins) {
        stand_in *held = trial->stand_ins;
        trial->stand_ins = held->next;
        if (held->memory)
            dlpi_opencl_memory.release(&trial->original->device->base, held->memory);
        free(held);
    }
    free(trial);
}

dlp_status dlpi_opencl_group_trial(const dlpi_launch *launch, int32_t group_size, dlpi_launch **trial) {
    group_trial *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a trial");
    *made = (group_trial){{.run = run, .destroy = destroy}, (const opencl_launch *)launch, group_size, NULL};
    *trial = &made->base;
    return DLP_OK;
}
