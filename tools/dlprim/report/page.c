#include "report/page.h"

#include "message.h"
#include "path.h"
#include "text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define MOST_CELL_BYTES 16384 /* a message is never cut within a folder's name */

void put_code(FILE *page, const char *text) {
    char cell[MOST_CELL_BYTES];
    snprintf(cell, sizeof cell, "%s", *text ? text : "-");
    for (char *at = strpbrk(cell, "`|"); at; at = strpbrk(at, "`|"))
        *at = '\'';
    fputc('`', page);
    put_escaped(page, cell, "");
    fputc('`', page);
}

/* Replaces each occurrence of a folder's name. The root names nobody. */
static void hide(char text[MOST_CELL_BYTES], const char *folder, size_t length) {
    char shown[MOST_CELL_BYTES] = "";
    size_t used = 0;
    for (const char *at = text; *at && used + 1 < sizeof shown;) {
        const bool is_found = length > 1 && strncmp(at, folder, length) == 0;
        shown[used++] = *(is_found ? "~" : at);
        at += is_found ? length : 1;
    }
    memcpy(text, shown, sizeof shown);
}

void put_reason(FILE *page, const char *message, text_list files) {
    static const char *const variables[] = {"DLPRIM_OPENCL_LIBRARY",
                                            "POCL_CACHE_DIR",
                                            "XDG_CACHE_HOME",
                                            "TMPDIR",
                                            "TEMP",
                                            "PWD",
                                            "HOME",
                                            "USERPROFILE"};
    char cell[MOST_CELL_BYTES];
    snprintf(cell, sizeof cell, "%s", message);
    for (int32_t i = 0; i < files.count; i++) {
        const size_t length = folder_length(files.values[i]);
        hide(cell, files.values[i], length > 0 ? length - 1 : 0);
    }
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *path = getenv(variables[i]);
        hide(cell, path, path && strpbrk(path, separators) ? strlen(path) : 0);
    }
    put_code(page, cell);
}

bool commit_page(FILE *page) {
    if (fflush(page) != 0 || ferror(page))
        return FAIL("the report could not be written: %s", strerror(errno));
    /* A GPU can take the whole machine down. A terminal or a pipe refuses this, and needs none. */
    sync_file(fileno(page));
    return true;
}
