#include "support/fence.h"

#include "support/expect.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

fenced_memory fenced_copy(const uint8_t *data, int64_t bytes, fence_side side) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t usable = ((size_t)bytes / page + 1) * page;
    fenced_memory memory = {.mapping_bytes = page + usable + page};
    memory.mapping = mmap(NULL, memory.mapping_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(memory.mapping != MAP_FAILED, "cannot map %zu bytes", memory.mapping_bytes);

    uint8_t *inside = (uint8_t *)memory.mapping + page;
    memory.data = side == FENCE_BEFORE ? inside : inside + usable - bytes;
    EXPECT(mprotect(inside, usable, PROT_READ | PROT_WRITE) == 0, "cannot open the mapping");
    memcpy(memory.data, data, (size_t)bytes);
    EXPECT(mprotect(inside, usable, PROT_READ) == 0, "cannot protect the mapping");
    return memory;
}

void release_fenced(fenced_memory *memory) {
    if (memory->mapping)
        munmap(memory->mapping, memory->mapping_bytes);
    *memory = (fenced_memory){0};
}
