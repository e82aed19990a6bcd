#include "base/inflate.h"

#include <stdbool.h>
#include <string.h>

#define LONGEST_CODE 15
#define LITERAL_SYMBOLS 288
#define DISTANCE_SYMBOLS 32
#define END_OF_BLOCK 256
#define LONGEST_MATCH 258

typedef enum block_kind {
    BLOCK_STORED,
    BLOCK_FIXED_CODES,
    BLOCK_OWN_CODES
} block_kind;

typedef struct bit_reader {
    const uint8_t *stream;
    size_t position; /* in bits */
} bit_reader;

typedef struct huffman_code {
    uint16_t counts[LONGEST_CODE + 1]; /* of the codes of each length */
    uint16_t symbols[LITERAL_SYMBOLS]; /* in the order of their codes */
} huffman_code;

static uint32_t read_bit(bit_reader *reader) {
    const size_t position = reader->position++;
    return (uint32_t)reader->stream[position / 8] >> position % 8 & 1;
}

static uint32_t read_bits(bit_reader *reader, uint32_t count) {
    uint32_t value = 0;
    for (uint32_t bit = 0; bit < count; bit++)
        value |= read_bit(reader) << bit;
    return value;
}

static huffman_code make_code(const uint8_t *lengths, uint32_t count) {
    huffman_code code = {0};
    uint32_t place = 0;
    for (uint32_t length = 1; length <= LONGEST_CODE; length++) {
        for (uint32_t symbol = 0; symbol < count; symbol++) {
            if (lengths[symbol] == length) {
                code.symbols[place++] = (uint16_t)symbol;
                code.counts[length]++;
            }
        }
    }
    return code;
}

/* `rank` counts from the first code of the length read so far. */
static uint32_t read_symbol(bit_reader *reader, const huffman_code *code) {
    const uint16_t *symbols = code->symbols;
    uint32_t rank = read_bit(reader);
    for (const uint16_t *count = code->counts + 1; rank >= *count; count++) {
        symbols += *count;
        rank = (rank - *count) * 2 + read_bit(reader);
    }
    return symbols[rank];
}

/* Lengths and distances are coded like floats: a symbol holds an exponent and the leading bits. */
static uint32_t read_magnitude(bit_reader *reader, uint32_t symbol, uint32_t leading_bits) {
    const uint32_t one = 1U << leading_bits;
    if (symbol < one)
        return symbol;
    const uint32_t extra_bits = symbol / one - 1;
    return ((one + symbol % one) << extra_bits) + read_bits(reader, extra_bits);
}

/* Both give the number of literal codes, whose lengths those of the distances follow. */
static uint32_t fixed_lengths(uint8_t *lengths) {
    memset(lengths, 8, LITERAL_SYMBOLS);
    memset(lengths + 144, 9, END_OF_BLOCK - 144);
    memset(lengths + END_OF_BLOCK, 7, 24);
    memset(lengths + LITERAL_SYMBOLS, 5, DISTANCE_SYMBOLS);
    return LITERAL_SYMBOLS;
}

static uint32_t read_lengths(bit_reader *reader, uint8_t *lengths) {
    static const uint8_t order[] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
    const uint32_t literals = read_bits(reader, 5) + END_OF_BLOCK + 1;
    const uint32_t total = literals + read_bits(reader, 5) + 1;
    const uint32_t listed = read_bits(reader, 4) + 4;
    uint8_t header[sizeof order] = {0};
    for (uint32_t i = 0; i < listed; i++)
        header[order[i]] = (uint8_t)read_bits(reader, 3);
    const huffman_code code = make_code(header, sizeof header);
    uint8_t length = 0;
    for (uint32_t done = 0; done < total;) {
        /* 16 repeats the last length, and 17 and 18 are a short and a long run of zeros. */
        const uint32_t symbol = read_symbol(reader, &code);
        const uint32_t run = symbol < 16    ? 1
                             : symbol == 18 ? 11 + read_bits(reader, 7)
                                            : 3 + read_bits(reader, symbol == 16 ? 2 : 3);
        if (symbol != 16)
            length = symbol < 16 ? (uint8_t)symbol : 0;
        memset(lengths + done, length, run);
        done += run;
    }
    return literals;
}

static char *inflate_coded(bit_reader *reader, block_kind kind, char *plain) {
    uint8_t lengths[LITERAL_SYMBOLS + DISTANCE_SYMBOLS] = {0};
    const uint32_t count = kind == BLOCK_FIXED_CODES ? fixed_lengths(lengths) : read_lengths(reader, lengths);
    const huffman_code literals = make_code(lengths, count);
    const huffman_code distances = make_code(lengths + count, DISTANCE_SYMBOLS);
    for (;;) {
        const uint32_t symbol = read_symbol(reader, &literals);
        if (symbol == END_OF_BLOCK)
            return plain;
        if (symbol < END_OF_BLOCK) {
            *plain++ = (char)symbol;
            continue;
        }
        const uint32_t length =
            symbol == 285 ? LONGEST_MATCH : 3 + read_magnitude(reader, symbol - END_OF_BLOCK - 1, 2);
        const char *earlier = plain - 1 - read_magnitude(reader, read_symbol(reader, &distances), 1);
        for (uint32_t i = 0; i < length; i++)
            *plain++ = earlier[i];
    }
}

static char *inflate_stored(bit_reader *reader, char *plain) {
    reader->position = (reader->position + 7) / 8 * 8;
    const size_t length = read_bits(reader, 32) & UINT16_MAX;
    memcpy(plain, reader->stream + reader->position / 8, length);
    reader->position += 8 * length;
    return plain + length;
}

size_t dlpi_inflate(const uint8_t *stream, char *plain) {
    bit_reader reader = {stream, 0};
    char *end = plain;
    for (bool is_last = false; !is_last;) {
        is_last = read_bit(&reader);
        const block_kind kind = (block_kind)read_bits(&reader, 2);
        end = kind == BLOCK_STORED ? inflate_stored(&reader, end) : inflate_coded(&reader, kind, end);
    }
    return (size_t)(end - plain);
}
