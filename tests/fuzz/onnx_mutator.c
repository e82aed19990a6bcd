/* Mutations that keep an ONNX file well formed. Changing raw bytes nearly always breaks one of the lengths
 * around a subgraph, so these pick a message at any depth, change only that, and put the lengths right. */
#include "fuzz.h"

// NOLINTBEGIN(readability-identifier-naming)
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other, size_t other_size,
                                 uint8_t *out, size_t max_size, unsigned seed);
// NOLINTEND(readability-identifier-naming)

#define MOST_BYTES (1 << 14)
#define MOST_PARTS 4096

typedef enum part_kind {
    BYTES,
    MODEL,
    GRAPH,
    NODE,
    ATTRIBUTE,
    TENSOR,
    PORT,
    NAME,
    OPERATOR,
    KINDS
} part_kind;

/* What each field with a length holds, by its message and its number. */
static const part_kind field_kinds[KINDS][16] = {
    [MODEL] = {[7] = GRAPH},
    [GRAPH] = {[1] = NODE, [5] = TENSOR, [11] = PORT, [12] = PORT},
    [NODE] = {[1] = NAME, [2] = NAME, [4] = OPERATOR, [5] = ATTRIBUTE},
    [ATTRIBUTE] = {[5] = TENSOR, [6] = GRAPH},
    [TENSOR] = {[8] = NAME},
    [PORT] = {[1] = NAME},
};

/* A field's tag, its length and its contents start at these offsets. */
typedef struct part {
    part_kind kind;
    size_t tag, length, begin, end;
    const struct part *parent;
} part;

typedef struct outline {
    part parts[MOST_PARTS];
    size_t count;
} outline;

static uint64_t read_varint(const uint8_t *data, size_t *at, size_t end) {
    uint64_t value = 0;
    for (uint32_t shift = 0; *at < end && shift < 64; shift += 7) {
        value |= (uint64_t)(data[*at] & 127) << shift;
        if (data[(*at)++] < 128)
            break;
    }
    return value;
}

static void read_outline(const uint8_t *data, size_t size, outline *file) {
    file->parts[0] = (part){MODEL, .end = size};
    file->count = 1;
    for (const part *message = file->parts; message < file->parts + file->count; message++) {
        const bool has_fields = message->kind >= MODEL && message->kind <= PORT;
        for (size_t at = message->begin; has_fields && at < message->end && file->count < MOST_PARTS;) {
            const size_t start = at;
            const uint64_t tag = read_varint(data, &at, message->end);
            const size_t length_start = at;
            const uint64_t number = tag % 8 == 0 || tag % 8 == 2 ? read_varint(data, &at, message->end) : 0;
            const uint64_t bytes = tag % 8 == 0 ? 0 : tag % 8 == 2 ? number : tag % 8 == 5 ? 4 : 8;
            if (bytes > message->end - at)
                break;
            if (tag % 8 == 2)
                file->parts[file->count++] =
                    (part){tag / 8 < 16 ? field_kinds[message->kind][tag / 8] : BYTES,
                           start,
                           length_start,
                           at,
                           at + bytes,
                           message};
            at += bytes;
        }
    }
}

/* Puts `bytes` in place of those from `begin` up to `end`. False if the file would outgrow MOST_BYTES. */
static bool splice(uint8_t *data, size_t *size, size_t begin, size_t end, const uint8_t *bytes,
                   size_t count) {
    if (*size - (end - begin) + count > MOST_BYTES)
        return false;
    memmove(data + begin + count, data + end, *size - end);
    memcpy(data + begin, bytes, count);
    *size = *size - (end - begin) + count;
    return true;
}

/* The same within a part. Writes the new file to `out` and returns its size, or 0 if it is too large. */
static size_t edit(const uint8_t *original, size_t size, const part *within, size_t begin, size_t end,
                   const uint8_t *bytes, size_t count, uint8_t *out, size_t max_size) {
    static uint8_t data[MOST_BYTES];
    size_t new_size = size;
    bool fits =
        size <= MOST_BYTES && splice(memcpy(data, original, size), &new_size, begin, end, bytes, count);
    for (; fits && within->parent; within = within->parent) {
        uint8_t varint[10];
        size_t digits = 0;
        for (size_t left = within->end - within->begin + new_size - size; digits == 0 || left > 0;
             left /= 128)
            varint[digits++] = (uint8_t)(left % 128 + (left >= 128 ? 128 : 0));
        fits = splice(data, &new_size, within->length, within->begin, varint, digits);
    }
    if (!fits || new_size > max_size)
        return 0;
    memcpy(out, data, new_size);
    return new_size;
}

static size_t draw(unsigned *seed, size_t count) {
    *seed = *seed * 1664525 + 1013904223;
    return (*seed >> 8) % count;
}

/* Replaces a part with one of the same kind from the other file, or puts that beside it, or removes it. */
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other, size_t other_size,
                                 uint8_t *out, size_t max_size, unsigned seed) {
    static outline own;
    static outline foreign;
    read_outline(data, size, &own);
    read_outline(other, other_size, &foreign);
    const part *old = &own.parts[draw(&seed, own.count)];
    const size_t first = draw(&seed, foreign.count);
    for (size_t i = 0; old->parent && i < foreign.count; i++) {
        const part *graft = &foreign.parts[(first + i) % foreign.count];
        if (graft->kind != old->kind)
            continue;
        const size_t way = draw(&seed, 8);
        return way == 0   ? edit(data, size, old->parent, old->tag, old->end, other, 0, out, max_size)
               : way == 1 ? edit(data, size, old->parent, old->end, old->end, other + graft->tag,
                                 graft->end - graft->tag, out, max_size)
                          : edit(data, size, old, old->begin, old->end, other + graft->begin,
                                 graft->end - graft->begin, out, max_size);
    }
    return 0;
}

/* Crossing a file with itself rewires its nodes, and puts its graphs inside each other. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    static outline file;
    static uint8_t bytes[MOST_BYTES];
    if (draw(&seed, 3) == 0)
        return LLVMFuzzerCustomCrossOver(data, size, data, size, data, max_size, seed);
    read_outline(data, size, &file);
    const part *chosen = &file.parts[draw(&seed, file.count)];
    const size_t length = chosen->end - chosen->begin;
    if (length + 16 > MOST_BYTES)
        return 0;
    const size_t count = LLVMFuzzerMutate(memcpy(bytes, data + chosen->begin, length), length, length + 16);
    return edit(data, size, chosen, chosen->begin, chosen->end, bytes, count, data, max_size);
}
