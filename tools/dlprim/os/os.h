/* What the tool needs and the C libraries of POSIX and Windows do not share. posix.c and windows.c each
 * implement all of it. Paths are UTF-8, and a function that fails sets errno. */
#ifndef TOOL_OS_OS_H
#define TOOL_OS_OS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* To MinGW's GCC, plain "printf" means Microsoft's older formats. */
#ifdef __MINGW_PRINTF_FORMAT
#define PRINTF_FORMAT(text, first) __attribute__((format(__MINGW_PRINTF_FORMAT, text, first)))
#else
#define PRINTF_FORMAT(text, first) __attribute__((format(printf, text, first)))
#endif

/* Makes the standard streams take UTF-8, bare line feeds and a terminal's escapes. */
void prepare_streams(void);

/* On a clock that never steps. */
double now_ms(void);

/* Such as "Linux on x86_64". */
void put_system_name(FILE *stream);

/* Leaves a variable that is already set as it is. */
void set_default_variable(const char *name, const char *value);

/* The letters that end a folder's name. */
extern const char separators[];

/* The bytes at the start of a path that name a root, a drive or a share. */
size_t root_length(const char *path);

/* The absolute path with every link followed, to be freed; or NULL. */
char *real_path(const char *path);

bool is_same_file(const char *path, const char *other);
bool make_folder(const char *path);

/* Makes an empty one for this user. Its path, or the one that was tried, goes in `path`. */
bool make_temporary_folder(char *path, size_t capacity);

/* Renames a file over any that has the name, in one step. */
bool replace_file(const char *from, const char *to);

/* File systems without permissions ignore this. */
void set_permissions(int descriptor, uint32_t mode);

/* Waits until the file is on its disk. */
bool sync_file(int descriptor);

/* Makes a rename last. The file is whole either way, so a folder that cannot be synced is no failure. */
void sync_folder_of(const char *path);

/* A stream whose text is in the zeroed `text` once it is closed, cut to fit; or NULL. */
FILE *open_text_stream(char *text, size_t capacity);
void close_text_stream(FILE *stream, char *text, size_t capacity);

#endif
