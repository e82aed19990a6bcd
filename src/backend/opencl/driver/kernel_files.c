#include "backend/opencl/driver/kernel_files.h"

#include "base/inflate.h"
#include "base/os/os.h"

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

// NOLINTNEXTLINE(misc-no-recursion): each file is entered once
static void add_file(expansion *state, const kernel_file *file) {
    assert(file);
    if (state->is_added[file - dlpi_kernel_files])
        return;
    state->is_added[file - dlpi_kernel_files] = true;
    dlpi_text_add(state->program, "#line 1 \"%s\"\n", file->name);
    const char *line = dlpi_inflated_kernels + file->start;
    const char *end = line + file->length;
    for (int32_t number = 1; line < end; number++) {
        const size_t length = strcspn(line, "\n");
        const kernel_file *included = included_file(state, line);
        if (included) {
            add_file(state, included);
            dlpi_text_add(state->program, "#line %" PRId32 " \"%s\"", number + 1, file->name);
        } else if (!after_prefix(line, "#include")) {
            dlpi_text_add_bytes(state->program, line, length);
        }
        dlpi_text_add_bytes(state->program, "\n", 1);
        line += length + 1;
    }
}

void dlpi_add_kernel_text(text_builder *program, const kernel_source *source) {
    dlpi_os_lock();
    if (!dlpi_inflated_kernels[0])
        dlpi_inflate(dlpi_deflated_kernels, dlpi_inflated_kernels);
    dlpi_os_unlock();
    expansion state = {program, .loop_file = source->loop_file};
    add_file(&state, find_file("kernels/common/prelude.cl"));
    add_file(&state, find_file(source->file));
}
