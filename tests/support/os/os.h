/* What the suites need and the C libraries of POSIX and Windows do not share. */
#ifndef SUPPORT_OS_OS_H
#define SUPPORT_OS_OS_H

#include <stdbool.h>
#include <stdio.h>

/* To MinGW's GCC, plain "printf" means Microsoft's older formats. */
#ifdef __MINGW_PRINTF_FORMAT
#define PRINTF_FORMAT(text, first) __attribute__((format(__MINGW_PRINTF_FORMAT, text, first)))
#else
#define PRINTF_FORMAT(text, first) __attribute__((format(printf, text, first)))
#endif

extern const bool is_windows;

/* A shared library that is always there, and is no OpenCL. */
extern const char system_library[];

/* The variable that names the user's cache folder. */
extern const char cache_home_variable[];

/* NULL removes it. */
void set_variable(const char *name, const char *value);

/* Makes the folder if need be, and returns its absolute path, to be freed. */
char *make_folder(const char *path);

/* Opens an empty binary file for writing. Like the two above, it takes UTF-8. */
FILE *create_file(const char *path);

void describe_case_on_crash(void);

typedef enum page_access {
    PAGES_READ,
    PAGES_READ_WRITE,
} page_access;

size_t page_bytes(void);

/* Pages that cannot be touched until they are opened; or NULL. */
void *reserve_pages(size_t bytes);
bool open_pages(void *start, size_t bytes, page_access access);
void release_pages(void *start, size_t bytes);

#endif
