#include "support/fence.h"

#include "support/expect.h"

#include <string.h>

fenced_memory fenced_copy(const uint8_t *data, int64_t bytes, fence_side side) {
    const size_t page = page_bytes();
    const size_t usable = ((size_t)bytes / page + 1) * page;
    fenced_memory memory = {.mapping_bytes = page + usable + page};
    memory.mapping = reserve_pages(memory.mapping_bytes);
    EXPECT(memory.mapping, "cannot map %zu bytes", memory.mapping_bytes);

    uint8_t *inside = (uint8_t *)memory.mapping + page;
    memory.data = side == FENCE_BEFORE ? inside : inside + usable - bytes;
    EXPECT(open_pages(inside, usable, PAGES_READ_WRITE), "cannot open the mapping");
    memcpy(memory.data, data, (size_t)bytes);
    EXPECT(open_pages(inside, usable, PAGES_READ), "cannot protect the mapping");
    return memory;
}

void release_fenced(fenced_memory *memory) {
    if (memory->mapping)
        release_pages(memory->mapping, memory->mapping_bytes);
    *memory = (fenced_memory){0};
}
