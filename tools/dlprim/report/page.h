/* The report's Markdown. Each piece reaches the file at once, so that it outlasts a crash. */
#ifndef TOOL_REPORT_PAGE_H
#define TOOL_REPORT_PAGE_H

#include "options.h"

#include <stdio.h>

/* Text from a driver or a file, as code that cannot end its cell. */
void put_code(FILE *page, const char *text);

/* The same for a message, less the user's folders and those of `files`. */
void put_reason(FILE *page, const char *message, text_list files);

/* Says why and is false if anything written so far was lost. */
bool commit_page(FILE *page);

#endif
