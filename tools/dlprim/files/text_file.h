/* Text files, as editors and shells save them. */
#ifndef TOOL_TEXT_FILE_H
#define TOOL_TEXT_FILE_H

/* Reads a file or a pipe that holds UTF-8, or UTF-16 or UTF-32 with a byte-order mark. Returns UTF-8 with no
 * mark, for the caller to free, or NULL after saying why not. */
char *load_text(const char *path);

#endif
