/* Lists of optional paths, as a context's options give them. */
#ifndef DLPRIM_BASE_PATHS_H
#define DLPRIM_BASE_PATHS_H

#include <dlprim/device.h>

typedef struct path_choice {
    uint32_t wanted, banned;
} path_choice;

/* `list` may be NULL. */
dlp_status dlpi_parse_paths(const char *list, path_choice *choice);

#endif
