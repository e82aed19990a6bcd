#include "support/os/os.h"

#include "support/expect.h"

#include <windows.h>

#include <direct.h>
#include <stdlib.h>
#include <string.h>

#define MAX_LETTERS 4096

const bool is_windows = true;
const char system_library[] = "kernel32.dll";
const char cache_home_variable[] = "LOCALAPPDATA";

/* The suites keep the system's code page, as most programs that use the library do. */
static const wchar_t *widened(const char *text, wchar_t wide[MAX_LETTERS]) {
    MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, MAX_LETTERS);
    return wide;
}

#define WIDE(text) widened(text, (wchar_t[MAX_LETTERS]){0})

void set_variable(const char *name, const char *value) {
    _wputenv_s(WIDE(name), WIDE(value ? value : ""));
}

char *make_folder(const char *path) {
    wchar_t full[MAX_LETTERS] = L"";
    char absolute[3 * MAX_LETTERS] = "";
    _wmkdir(WIDE(path));
    _wfullpath(full, WIDE(path), MAX_LETTERS);
    WideCharToMultiByte(CP_UTF8, 0, full, -1, absolute, sizeof absolute, NULL, NULL);
    return _strdup(absolute);
}

FILE *create_file(const char *path) {
    return _wfopen(WIDE(path), L"wb");
}

static LONG WINAPI report_crash(EXCEPTION_POINTERS *crash) {
    fprintf(stderr, "exception 0x%lX at %p\n%s\n", crash->ExceptionRecord->ExceptionCode,
            crash->ExceptionRecord->ExceptionAddress, case_description());
    fflush(stderr);
    _exit(EXIT_FAILURE);
}

void describe_case_on_crash(void) {
    SetUnhandledExceptionFilter(report_crash);
}

size_t page_bytes(void) {
    SYSTEM_INFO system;
    GetSystemInfo(&system);
    return system.dwPageSize;
}

void *reserve_pages(size_t bytes) {
    return VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_NOACCESS);
}

bool open_pages(void *start, size_t bytes, page_access access) {
    DWORD earlier = 0;
    return VirtualProtect(start, bytes, access == PAGES_READ ? PAGE_READONLY : PAGE_READWRITE, &earlier);
}

void release_pages(void *start, size_t bytes) {
    (void)bytes;
    VirtualFree(start, 0, MEM_RELEASE);
}
