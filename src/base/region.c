#include "base/region.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct region_block {
    struct region_block *next;
    max_align_t data[];
} region_block;

void *dlpi_region_keep(region *memory, const void *data, size_t bytes) {
    if (memory->status != DLP_OK)
        return NULL;
    region_block *block = data ? malloc(sizeof *block + bytes) : calloc(1, sizeof *block + bytes);
    if (!block) {
        dlpi_region_check(memory, NULL, NO_HOST_MEMORY("the model"));
        return NULL;
    }
    block->next = memory->blocks;
    memory->blocks = block;
    return data ? memcpy(block->data, data, bytes) : block->data;
}

const char *dlpi_region_text(region *memory, const char *text) {
    const char *kept = text && *text ? dlpi_region_keep(memory, text, strlen(text) + 1) : NULL;
    return kept ? kept : "";
}

bool dlpi_region_check(region *memory, const char *source, dlp_status status) {
    if (memory->status == DLP_OK && status != DLP_OK) {
        memory->status = status;
        snprintf(memory->message, sizeof memory->message, "%s%s%s", source ? source : "", source ? ": " : "",
                 dlp_last_error());
    }
    return memory->status == DLP_OK;
}

dlp_status dlpi_region_status(const region *memory) {
    return memory->status == DLP_OK ? DLP_OK : FAIL(memory->status, "%s", memory->message);
}

void dlpi_region_free(region *memory) {
    while (memory->blocks) {
        region_block *block = memory->blocks;
        memory->blocks = block->next;
        free(block);
    }
}
