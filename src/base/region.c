#include "base/region.h"

#include "base/sanitizer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Larger items get blocks of their own. A sanitizer sees only the ends of blocks, so for it all items do. */
#if HAS_ADDRESS_SANITIZER
#define LEAST_LARGE_BYTES 1
#else
#define LEAST_LARGE_BYTES (REGION_BLOCK_BYTES / 8)
#endif
#define MOST_POOLED_BLOCKS 128

typedef struct region_block {
    struct region_block *next;
    size_t bytes;
    max_align_t data[];
} region_block;

static void *add_block(region *memory, size_t bytes) {
    region_pool *pool = memory->pool;
    region_block *block = pool && bytes == REGION_BLOCK_BYTES ? pool->blocks : NULL;
    if (block)
        *pool = (region_pool){block->next, pool->count - 1};
    else
        block = malloc(sizeof *block + bytes);
    if (!block) {
        dlpi_region_check(memory, NULL, NO_HOST_MEMORY("the model"));
        return NULL;
    }
    block->next = memory->blocks;
    block->bytes = bytes;
    memory->blocks = block;
    return block->data;
}

void *dlpi_region_take(region *memory, size_t bytes) {
    if (memory->status != DLP_OK)
        return NULL;
    if (bytes >= LEAST_LARGE_BYTES)
        return add_block(memory, bytes);
    bytes = (bytes + _Alignof(max_align_t) - 1) / _Alignof(max_align_t) * _Alignof(max_align_t);
    if (!memory->room || bytes > memory->room_bytes) {
        memory->room = add_block(memory, REGION_BLOCK_BYTES);
        memory->room_bytes = REGION_BLOCK_BYTES;
        if (!memory->room)
            return NULL;
    }
    memory->room += bytes;
    memory->room_bytes -= bytes;
    return memory->room - bytes;
}

void *dlpi_region_keep(region *memory, const void *data, size_t bytes) {
    void *kept = dlpi_region_take(memory, bytes);
    return !kept ? NULL : data ? memcpy(kept, data, bytes) : memset(kept, 0, bytes);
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

static void give_back(region_block *blocks, region_pool *pool) {
    while (blocks) {
        region_block *block = blocks;
        blocks = block->next;
        if (pool && pool->count < MOST_POOLED_BLOCKS && block->bytes == REGION_BLOCK_BYTES) {
            block->next = pool->blocks;
            *pool = (region_pool){block, pool->count + 1};
        } else {
            free(block);
        }
    }
}

void dlpi_region_free(region *memory) {
    give_back(memory->blocks, memory->pool);
    memory->blocks = NULL;
    memory->room = NULL;
}

void dlpi_region_pool_free(region_pool *pool) {
    give_back(pool->blocks, NULL);
    *pool = (region_pool){0};
}
