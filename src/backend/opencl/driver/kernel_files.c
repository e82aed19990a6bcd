#include "backend/opencl/driver/kernel_files.h"

#include <assert.h>
#include <string.h>

typedef struct expansion {
    text_builder *program;
    const char *loop_file;
    bool is_added[MAX_KERNEL_FILES];
} expansion;

/* `name` may go on after a closing quote. */
static const kernel_file *find_file(const char *name) {
    const size_t length = strcspn(name, "\"");
    for (const kernel_file *file = dlpi_kernel_files;
         file < dlpi_kernel_files + MAX_KERNEL_FILES && file->name; file++)
        if (strncmp(file->name, name, length) == 0 && !file->name[length])
            return file;
    return NULL;
}

static const char *after_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* NULL for any other line, and for a header that only C reads. */
static const kernel_file *included_file(const expansion *state, const char *line) {
    const char *name =
        after_prefix(line, "#include LOOP_FILE") ? state->loop_file : after_prefix(line, "#include \"");
    return name ? find_file(name) : NULL;
}

static text_builder spell_out(const uint8_t *text) {
    const uint8_t first_word = UINT8_MAX + 1 - KERNEL_WORDS;
    text_builder plain = {0};
    while (*text) {
        const uint8_t *start = text;
        while (*text && *text < first_word)
            text++;
        dlpi_text_add_bytes(&plain, start, (size_t)(text - start));
        const char *word = *text ? dlpi_kernel_words[*text++ - first_word] : "";
        dlpi_text_add_bytes(&plain, word, strlen(word));
    }
    return plain;
}

// NOLINTNEXTLINE(misc-no-recursion): each file is entered once
static void add_file(expansion *state, const kernel_file *file) {
    assert(file);
    if (state->is_added[file - dlpi_kernel_files])
        return;
    state->is_added[file - dlpi_kernel_files] = true;
    dlpi_text_add(state->program, "#line 1 \"%s\"\n", file->name);
    text_builder plain = spell_out(file->text);
    state->program->failed |= plain.failed;
    const char *line = plain.text ? plain.text : "";
    for (int32_t number = 1; *line; number++) {
        const size_t length = strcspn(line, "\n");
        const kernel_file *included = included_file(state, line);
        if (included) {
            add_file(state, included);
            dlpi_text_add(state->program, "#line %" PRId32 " \"%s\"", number + 1, file->name);
        } else if (!after_prefix(line, "#include")) {
            dlpi_text_add_bytes(state->program, line, length);
        }
        dlpi_text_add_bytes(state->program, "\n", 1);
        line += length + (line[length] != '\0');
    }
    dlpi_text_free(&plain);
}

void dlpi_add_kernel_text(text_builder *program, const kernel_source *source) {
    expansion state = {program, .loop_file = source->loop_file};
    add_file(&state, find_file("kernels/common/prelude.cl"));
    add_file(&state, find_file(source->file));
}
