#include "files/npy_header.h"

#include "files/format.h"

#include "os/os.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#define SIGNATURE_BYTES 6
#define VERSION_1_PREAMBLE_BYTES 10 /* the signature, two version bytes and a 16-bit length */
#define VERSION_2_PREAMBLE_BYTES 12 /* the same with a 32-bit length */
#define DATA_ALIGNMENT 64
#define MAX_STRING 32

static const uint8_t signature[SIGNATURE_BYTES] = {0x93, 'N', 'U', 'M', 'P', 'Y'};

static const char *const type_codes[DLP_DTYPE_COUNT] = {
    [DLP_FLOAT16] = "f2", [DLP_FLOAT32] = "f4", [DLP_FLOAT64] = "f8", [DLP_INT8] = "i1",
    [DLP_INT16] = "i2",   [DLP_INT32] = "i4",   [DLP_INT64] = "i8",   [DLP_UINT8] = "u1",
    [DLP_UINT16] = "u2",  [DLP_UINT32] = "u4",  [DLP_UINT64] = "u8",  [DLP_BOOL] = "b1",
};

/* The header's text is a Python dictionary: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), } */
typedef struct parser {
    const uint8_t *start, *at, *end;
    npy_error *error;
} parser;

PRINTF_FORMAT(2, 3) static bool refuse(npy_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    return false;
}

static bool expected(const parser *in, const char *what) {
    return refuse(in->error, "malformed .npy header: expected %s at byte %td", what, in->at - in->start);
}

static void skip_spaces(parser *in) {
    while (in->at < in->end && isspace(*in->at))
        in->at++;
}

static bool take(parser *in, const char *token) {
    skip_spaces(in);
    size_t length = strlen(token);
    bool found = (size_t)(in->end - in->at) >= length && memcmp(in->at, token, length) == 0;
    if (found)
        in->at += length;
    return found;
}

static bool parse_string(parser *in, char text[MAX_STRING]) {
    if (!take(in, "'") && !take(in, "\""))
        return expected(in, "a string");
    uint8_t quote = in->at[-1];
    size_t length = 0;
    while (in->at < in->end && *in->at != quote && isprint(*in->at) && length < MAX_STRING - 1)
        text[length++] = (char)*in->at++;
    text[length] = '\0';
    return take(in, quote == '"' ? "\"" : "'") || expected(in, "a closing quote");
}

static bool parse_type(parser *in, npy_header *header) {
    char text[MAX_STRING] = "";
    if (take(in, "["))
        return refuse(in->error, "structured arrays are not supported");
    if (!parse_string(in, text))
        return false;
    const char *code = text + (*text && strchr("<>|=", *text));
    header->swap_bytes = *text == (host_is_little_endian() ? '>' : '<');
    for (int32_t dtype = 0; dtype < DLP_DTYPE_COUNT; dtype++) {
        if (type_codes[dtype] && strcmp(code, type_codes[dtype]) == 0) {
            header->dtype = (dlp_dtype)dtype;
            return true;
        }
    }
    return refuse(in->error, "type '%s' is not supported; bool, integers and float16 to float64 are", text);
}

static bool parse_order(parser *in, npy_header *header) {
    header->fortran_order = take(in, "True");
    return header->fortran_order || take(in, "False") || expected(in, "True or False");
}

static bool parse_dimension(parser *in, int64_t *size) {
    skip_spaces(in);
    if (in->at == in->end || !isdigit(*in->at))
        return expected(in, "a size of 0 or more");
    for (*size = 0; in->at < in->end && isdigit(*in->at); in->at++) {
        int64_t digit = *in->at - '0';
        if (*size > (INT64_MAX - digit) / 10)
            return expected(in, "a size under 2^63");
        *size = *size * 10 + digit;
    }
    take(in, "L"); /* Python 2 marked long integers */
    return true;
}

static bool parse_shape(parser *in, npy_header *header) {
    if (!take(in, "("))
        return expected(in, "a shape");
    int32_t rank = 0;
    for (bool more = true; !take(in, ")"); rank++) {
        int64_t size = 0;
        if (!(more ? parse_dimension(in, &size) : expected(in, "',' or ')'")))
            return false;
        if (rank < DLP_MAX_RANK)
            header->shape.dims[rank] = size;
        more = take(in, ",");
    }
    header->shape.rank = rank;
    return rank <= DLP_MAX_RANK ||
           refuse(in->error, "the array has rank %" PRId32 "; the limit is %d", rank, DLP_MAX_RANK);
}

static bool parse_dictionary(parser *in, npy_header *header) {
    struct {
        const char *key;
        bool (*parse)(parser *, npy_header *);
        bool seen;
    } fields[] = {
        {"descr", parse_type, false}, {"fortran_order", parse_order, false}, {"shape", parse_shape, false}};
    const size_t count = sizeof fields / sizeof *fields;

    if (!take(in, "{"))
        return expected(in, "'{'");
    for (bool more = true; !take(in, "}"); more = take(in, ",")) {
        char key[MAX_STRING] = "";
        if (!(more ? parse_string(in, key) : expected(in, "',' or '}'")))
            return false;
        size_t i = 0;
        while (i < count && strcmp(key, fields[i].key) != 0)
            i++;
        if (i == count)
            return refuse(in->error, "malformed .npy header: unknown key '%s'", key);
        if (!(take(in, ":") ? fields[i].parse(in, header) : expected(in, "':'")))
            return false;
        fields[i].seen = true;
    }
    for (size_t i = 0; i < count; i++)
        if (!fields[i].seen)
            return refuse(in->error, "malformed .npy header: '%s' is missing", fields[i].key);
    skip_spaces(in);
    return in->at == in->end || expected(in, "padding");
}

bool npy_parse_header(const uint8_t *bytes, size_t size, npy_header *header, npy_error *error) {
    if (size < VERSION_2_PREAMBLE_BYTES)
        return refuse(error, "truncated: the file ends after %zu bytes, inside its header", size);
    if (memcmp(bytes, signature, SIGNATURE_BYTES) != 0)
        return refuse(error, "not a .npy file");
    uint8_t major = bytes[SIGNATURE_BYTES];
    uint8_t minor = bytes[SIGNATURE_BYTES + 1];
    if (major < 1 || major > 3 || minor != 0)
        return refuse(error, ".npy version %d.%d is not supported; 1.0, 2.0 and 3.0 are", major, minor);

    size_t preamble = major == 1 ? VERSION_1_PREAMBLE_BYTES : VERSION_2_PREAMBLE_BYTES;
    size_t length = 0;
    for (size_t i = preamble; i > SIGNATURE_BYTES + 2; i--)
        length = length << 8 | bytes[i - 1];
    if (length > NPY_MAX_HEADER_BYTES - preamble)
        return refuse(error, "the header claims %zu bytes; the limit is %zu", length,
                      NPY_MAX_HEADER_BYTES - preamble);
    if (length > size - preamble)
        return refuse(error, "truncated: the file ends after %zu bytes, inside its header", size);

    *header = (npy_header){.data_offset = preamble + length};
    parser in = {bytes, bytes + preamble, bytes + header->data_offset, error};
    if (!parse_dictionary(&in, header))
        return false;
    header->data_bytes = dlp_tensor_bytes(&(dlp_tensor){.dtype = header->dtype, .shape = header->shape});
    return header->data_bytes >= 0 ||
           refuse(error, "the size of shape %s overflows 64 bits", dlp_shape_print(header->shape).text);
}

size_t npy_format_header(dlp_dtype dtype, dlp_shape shape, uint8_t bytes[NPY_MAX_HEADER_BYTES]) {
    if (!type_codes[dtype])
        return 0;
    const char *order = host_is_little_endian() ? "<" : ">";
    dlp_shape_text dims = dlp_shape_print(shape);
    dims.text[strlen(dims.text) - 1] = '\0'; /* reopens the tuple: with one entry it needs a comma */
    size_t used = VERSION_1_PREAMBLE_BYTES;
    used += (size_t)snprintf((char *)bytes + used, NPY_MAX_HEADER_BYTES - used,
                             "{'descr': '%s%s', 'fortran_order': False, 'shape': %s%s), }",
                             dlp_dtype_size(dtype) == 1 ? "|" : order, type_codes[dtype], dims.text,
                             shape.rank == 1 ? "," : "");
    size_t total = (used / DATA_ALIGNMENT + 1) * DATA_ALIGNMENT;
    memset(bytes + used, ' ', total - used);
    bytes[total - 1] = '\n';

    size_t length = total - VERSION_1_PREAMBLE_BYTES;
    const uint8_t version_and_length[] = {1, 0, (uint8_t)length, (uint8_t)(length >> 8)};
    memcpy(bytes, signature, SIGNATURE_BYTES);
    memcpy(bytes + SIGNATURE_BYTES, version_and_length, sizeof version_and_length);
    return total;
}
