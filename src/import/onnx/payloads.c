/* Walks just enough of protobuf's wire format to find each tensor's elements, so that those are never copied.
 */
#include "import/onnx/importer.h"

#include "base/integer.h"

typedef enum message_kind {
    OTHER,
    MODEL,
    FUNCTION,
    GRAPH,
    NODE,
    ATTRIBUTE,
    SPARSE,
    TENSOR,
    PAYLOAD,
} message_kind;

enum {
    WIRE_VARINT = 0,
    WIRE_64_BITS = 1,
    WIRE_BYTES = 2,
    WIRE_32_BITS = 5,
    PAYLOADS_FIELD = 9,
    TAG_BYTES = 2,
    LENGTH_BYTES = 5, /* every length is written so long, to be filled in afterwards */
};

/* The fields that lead to a tensor's raw_data, float_data and double_data. */
static const struct {
    message_kind outer;
    uint32_t field;
    message_kind inner;
} nesting[] = {
    {MODEL, 7, GRAPH},     {MODEL, 25, FUNCTION},   {FUNCTION, 7, NODE},  {FUNCTION, 11, ATTRIBUTE},
    {GRAPH, 15, SPARSE},   {ATTRIBUTE, 22, SPARSE}, {SPARSE, 1, TENSOR},  {SPARSE, 2, TENSOR},
    {GRAPH, 1, NODE},      {GRAPH, 5, TENSOR},      {NODE, 5, ATTRIBUTE}, {ATTRIBUTE, 5, TENSOR},
    {ATTRIBUTE, 6, GRAPH}, {TENSOR, 4, PAYLOAD},    {TENSOR, 9, PAYLOAD}, {TENSOR, 10, PAYLOAD}};

typedef struct lifter {
    const uint8_t *data;
    int64_t bytes;
    text_builder *skeleton;
} lifter;

dlp_status dlpi_onnx_damaged(int64_t bytes) {
    return INVALID("its %" PRId64 " bytes do not parse: it is cut short, damaged or not an ONNX model",
                   bytes);
}

static bool read_varint(const uint8_t **at, const uint8_t *end, uint64_t *value) {
    *value = 0;
    for (int32_t shift = 0; shift < 64 && *at < end; shift += 7) {
        *value |= (uint64_t)(**at & 0x7F) << shift;
        if (!(*(*at)++ & 0x80))
            return true;
    }
    return false;
}

/* Moves past a field's tag and any length, and gives the bytes that are left of it. */
static bool open_field(const uint8_t **at, const uint8_t *end, uint64_t *tag, uint64_t *left) {
    if (!read_varint(at, end, tag))
        return false;
    const uint64_t wire = *tag & 7;
    if ((wire == WIRE_VARINT || wire == WIRE_BYTES) && !read_varint(at, end, left))
        return false;
    *left = wire == WIRE_BYTES     ? *left
            : wire == WIRE_VARINT  ? 0
            : wire == WIRE_64_BITS ? 8
            : wire == WIRE_32_BITS ? 4
                                   : UINT64_MAX;
    return *left <= (uint64_t)(end - *at);
}

static message_kind inner_kind(message_kind outer, uint64_t tag) {
    for (int32_t i = 0; i < COUNT_OF(nesting); i++)
        if (nesting[i].outer == outer && tag == (nesting[i].field << 3 | WIRE_BYTES))
            return nesting[i].inner;
    return OTHER;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_GRAPH_DEPTH graphs
static dlp_status copy_message(const lifter *file, message_kind kind, const uint8_t *at, const uint8_t *end,
                               int32_t graphs) {
    text_builder *out = file->skeleton;
    if (graphs > MAX_GRAPH_DEPTH + 1)
        return FAIL(DLP_UNSUPPORTED, "its graphs are nested more than %d deep", MAX_GRAPH_DEPTH);
    for (uint64_t tag = 0, left = 0; at < end && !out->failed; at += left) {
        const uint8_t *start = at;
        if (!open_field(&at, end, &tag, &left))
            return dlpi_onnx_damaged(file->bytes);
        const message_kind inner = inner_kind(kind, tag);
        if (inner == OTHER) {
            dlpi_text_add_bytes(out, start, (size_t)(at + left - start));
            continue;
        }
        const uint64_t new_tag = inner == PAYLOAD ? PAYLOADS_FIELD << 3 | WIRE_BYTES : tag;
        dlpi_text_add_bytes(
            out, (uint8_t[TAG_BYTES + LENGTH_BYTES]){(uint8_t)(new_tag | 0x80), (uint8_t)(new_tag >> 7)},
            TAG_BYTES + LENGTH_BYTES);
        const size_t opened = out->length;
        if (inner == PAYLOAD)
            dlpi_text_add_bytes(out, &(payload_place){(int64_t)(tag >> 3), at - file->data, (int64_t)left},
                                sizeof(payload_place));
        else
            TRY(copy_message(file, inner, at, at + left, graphs + (inner == GRAPH)));
        const uint64_t length = out->length - opened;
        for (size_t i = 0; i < LENGTH_BYTES && !out->failed; i++)
            out->text[opened - LENGTH_BYTES + i] =
                (char)((length >> 7 * i & 0x7F) | (i + 1 < LENGTH_BYTES ? 0x80 : 0));
    }
    return out->failed ? NO_HOST_MEMORY("the model") : DLP_OK;
}

dlp_status dlpi_onnx_lift_payloads(const uint8_t *data, int64_t bytes, text_builder *skeleton) {
    return copy_message(&(lifter){data, bytes, skeleton}, MODEL, data, data + bytes, 0);
}
