/* The CPU back end: threaded vector loops. */
#ifndef DLPRIM_BACKEND_CPU_CPU_H
#define DLPRIM_BACKEND_CPU_CPU_H

#include "primitive/backend.h"

#define CPU_MAX_THREADS 1024

/* Whether the name, which may be NULL, is a level at all; this processor may still lack it. */
dlp_status dlpi_cpu_check_level(const char *name);

dlp_status dlpi_cpu_describe(const dlp_context_options *options, dlp_device_info *info);
dlp_status dlpi_cpu_open(const dlp_context_options *options, dlpi_device **device);

#endif
