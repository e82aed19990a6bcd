/* What a device costs before any data moves: each call, and the first result in a new context. */
#ifndef TOOL_BENCH_OVERHEAD_H
#define TOOL_BENCH_OVERHEAD_H

#include <dlprim/dlprim.h>

typedef struct start_cost {
    double ms; /* from creating a context to the first result */
    int64_t programs_compiled, programs_loaded;
} start_cost;

typedef struct overhead {
    const dlp_device_info *device;
    double call_us;       /* the host's time in one small eager call */
    double round_trip_us; /* the same with the wait for its result */
    start_cost cold;      /* with an empty program cache */
    start_cost warm;      /* with the cache that the cold start left */
} overhead;

/* Turns off the drivers' own program caches, which would hide a cold start, unless the user has set them.
 * Drivers read this as they load, so it must come before any use of OpenCL. */
void disable_driver_caches(void);

/* Call this before anything else runs on the device, while the driver's compiler is still cold. */
bool measure_overhead(dlp_context *context, overhead *result);

#endif
