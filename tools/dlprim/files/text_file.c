#include "files/text_file.h"

#include "message.h"
#include "text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#ifdef TOOL_HAS_ICONV
#include <iconv.h>
#endif

#define MAX_TEXT_MIB 64
#define MAX_TEXT_BYTES (MAX_TEXT_MIB << 20)

typedef struct text_bytes {
    char *data; /* with a 0 after the last */
    size_t size;
} text_bytes;

/* The mark of UTF-32LE starts with that of UTF-16LE, so it comes first. */
static const struct {
    const char *mark;
    size_t size;
    const char *name;
} wide_encodings[] = {{"\xFF\xFE\0\0", 4, "UTF-32LE"},
                      {"\0\0\xFE\xFF", 4, "UTF-32BE"},
                      {"\xFF\xFE", 2, "UTF-16LE"},
                      {"\xFE\xFF", 2, "UTF-16BE"}};

static bool read_all(const char *path, FILE *stream, text_bytes *text) {
    struct stat status;
    if (fstat(fileno(stream), &status) != 0)
        return FAIL("%s: %s", path, strerror(errno));
    const int64_t room = S_ISREG(status.st_mode) ? status.st_size : MAX_TEXT_BYTES;
    if (room <= MAX_TEXT_BYTES) {
        text->data = allocate(room + 1, 1);
        if (!text->data)
            return false;
        text->size = fread(text->data, 1, (size_t)room, stream);
        if (fgetc(stream) == EOF)
            return !ferror(stream) || FAIL("%s: %s", path, strerror(errno));
    }
    return FAIL("%s: the text is past the limit of %d MiB", path, MAX_TEXT_MIB);
}

static bool convert(const char *path, const char *encoding, text_bytes *text) {
#ifdef TOOL_HAS_ICONV
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter != -1) {
        text_bytes from = *text;
        size_t room = 2 * from.size;
        char *wide = from.data;
        char *end = text->data = allocate((int64_t)room + 1, 1);
        const bool good = end && (iconv(converter, &from.data, &from.size, &end, &room) != (size_t)-1 ||
                                  FAIL("%s: its mark says %s, but the text is not", path, encoding));
        text->size = (size_t)(end - text->data);
        free(wide);
        iconv_close(converter);
        return good;
    }
#else
    (void)text;
#endif
    return FAIL("%s: this system cannot convert %s; save the file as UTF-8", path, encoding);
}

/* Without a mark, Latin-1, Shift JIS and the rest cannot be told apart. */
static bool check_utf8(const char *path, const text_bytes *text) {
    int32_t line = 1;
    for (size_t at = 0; at < text->size;) {
        const uint8_t *letter = (const uint8_t *)text->data + at;
        const size_t length = *letter > 0 && *letter < 0x80 ? 1 : utf8_length(letter);
        if (length == 0)
            return FAIL("%s: line %" PRId32 " is not UTF-8, and no mark names its encoding; save it as UTF-8",
                        path, line);
        line += *letter == '\n';
        at += length;
    }
    return true;
}

static bool decode(const char *path, text_bytes *text) {
    for (size_t i = 0; i < sizeof wide_encodings / sizeof *wide_encodings; i++)
        if (text->size >= wide_encodings[i].size &&
            memcmp(text->data, wide_encodings[i].mark, wide_encodings[i].size) == 0)
            return convert(path, wide_encodings[i].name, text) && check_utf8(path, text);
    return check_utf8(path, text);
}

char *load_text(const char *path) {
    static const char mark[] = "\xEF\xBB\xBF";
    text_bytes text = {0};
    FILE *stream = fopen(path, "rb");
    const bool good =
        stream ? read_all(path, stream, &text) && decode(path, &text) : FAIL("%s: %s", path, strerror(errno));
    if (stream)
        fclose(stream);
    if (!good) {
        free(text.data);
        return NULL;
    }
    if (strncmp(text.data, mark, strlen(mark)) == 0)
        memmove(text.data, text.data + strlen(mark), text.size - strlen(mark) + 1);
    return text.data;
}
