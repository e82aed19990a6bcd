#include "base/paths.h"

#include "base/error.h"
#include "base/integer.h"

#include <string.h>

static const char *const names[DLP_PATH_COUNT] = {"weight-images", "input-images",    "sub-groups",
                                                  "tensor-cores",  "recorded-queues", "integer-dots"};

const char *dlp_path_name(dlp_path path) {
    for (int32_t i = 0; i < COUNT_OF(names); i++)
        if ((uint32_t)path == 1U << i)
            return names[i];
    return "unknown";
}

dlp_status dlpi_parse_paths(const char *list, path_choice *choice) {
    *choice = (path_choice){0};
    for (const char *at = list; at && *at; at += *at == ',') {
        const bool bans = strncmp(at, "no-", 3) == 0;
        at += bans ? 3 : 0;
        const size_t length = strcspn(at, ",");
        int32_t i = 0;
        while (i < COUNT_OF(names) && (strlen(names[i]) != length || strncmp(at, names[i], length) != 0))
            i++;
        if (i == COUNT_OF(names))
            return INVALID("paths '%s' names something other than %s, %s, %s, %s, %s and %s", list, names[0],
                           names[1], names[2], names[3], names[4], names[5]);
        *(bans ? &choice->banned : &choice->wanted) |= 1U << i;
        at += length;
    }
    return DLP_OK;
}
