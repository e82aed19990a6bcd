/* Text is UTF-8 in the library and UTF-16 in Windows, whatever the program's code page is. */
#ifndef DLPRIM_BASE_OS_WINDOWS_TEXT_H
#define DLPRIM_BASE_OS_WINDOWS_TEXT_H

#include "base/os/os.h"

#include <windows.h>

typedef wchar_t wide_path[OS_PATH_BYTES];

static inline bool widen(const char *text, wide_path wide) {
    return MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, wide, OS_PATH_BYTES) > 0;
}

static inline bool narrow(const wchar_t *wide, char *text, int32_t capacity) {
    return WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, wide, -1, text, capacity, NULL, NULL) > 0;
}

#endif
