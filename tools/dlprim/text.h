/* Text that came from a file, and so may hold any bytes. */
#ifndef TOOL_TEXT_H
#define TOOL_TEXT_H

#include <stdint.h>
#include <stdio.h>

/* The length of the well-formed multi-byte UTF-8 sequence at `text`, or 0. */
size_t utf8_length(const uint8_t *text);

/* Writes control characters, and bytes that are not UTF-8, as \xNN, so that a terminal obeys none of them.
 * Those in `allowed` stay as they are. */
void put_escaped(FILE *stream, const char *text, const char *allowed);

/* The same to standard output, with none allowed. */
void print_name(const char *name);

#endif
