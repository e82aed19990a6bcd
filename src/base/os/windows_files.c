#include "base/os/files.h"

#include "base/error.h"
#include "base/integer.h"
#include "base/os/windows_text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

/* Paths that begin with these are taken as they stand, at any length. */
#define LITERAL L"\\\\?\\"
#define LITERAL_SHARE LITERAL L"UNC\\"
#define DEVICE L"\\\\.\\"
#define SHARE L"\\\\"

enum {
    MOST_READ_BYTES = 1 << 30
};

typedef enum open_purpose {
    TO_ASK,
    TO_READ
} open_purpose;

bool dlpi_os_is_separator(char letter) {
    return letter == '/' || letter == '\\';
}

size_t dlpi_os_folder_length(const char *path) {
    const size_t drive = path[0] && path[1] == ':' ? 2 : 0;
    size_t length = strlen(path);
    while (length > drive && !dlpi_os_is_separator(path[length - 1]))
        length--;
    return length;
}

/* The text after the prefix, or NULL if it begins otherwise. */
static const wchar_t *after(const wchar_t *prefix, const wchar_t *text) {
    return wcsncmp(text, prefix, wcslen(prefix)) == 0 ? text + wcslen(prefix) : NULL;
}

static dlp_status last_failure(void) {
    const DWORD error = GetLastError();
    if (error == ERROR_FILE_NOT_FOUND || error == ERROR_PATH_NOT_FOUND)
        return INVALID("%s", strerror(ENOENT));
    if (error == ERROR_ACCESS_DENIED)
        return INVALID("%s", strerror(EACCES));
    if (error == ERROR_SHARING_VIOLATION)
        return INVALID("another program has it open");
    if (error == ERROR_NOT_ENOUGH_MEMORY || error == ERROR_COMMITMENT_LIMIT)
        return NO_HOST_MEMORY("the file");
    return INVALID("Windows error %lu", error);
}

/* A name such as COM1 is a device in any folder, and merely opening one can act on it. */
static dlp_status open_path(const char *path, open_purpose purpose, HANDLE *file) {
    wide_path name;
    wide_path full;
    if (!widen(path, name))
        return INVALID("its path is too long, or is not UTF-8");
    const DWORD length = GetFullPathNameW(name, OS_PATH_BYTES, full, NULL);
    if (length == 0)
        return last_failure();
    if (length + wcslen(LITERAL_SHARE) >= OS_PATH_BYTES)
        return INVALID("its path is too long");
    if (after(DEVICE, full))
        return INVALID("it is not a regular file");
    const wchar_t *share = after(SHARE, full);
    if (after(LITERAL, full))
        swprintf(name, OS_PATH_BYTES, L"%ls", full);
    else
        swprintf(name, OS_PATH_BYTES, L"%ls%ls", share ? LITERAL_SHARE : LITERAL, share ? share : full);
    const DWORD access = purpose == TO_READ ? GENERIC_READ : FILE_READ_ATTRIBUTES;
    /* The last flag lets a folder be opened too. */
    *file = CreateFileW(name, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                        OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
    return *file == INVALID_HANDLE_VALUE ? last_failure() : DLP_OK;
}

static dlp_status final_path(HANDLE file, char real[OS_PATH_BYTES]) {
    wide_path final;
    const DWORD length = GetFinalPathNameByHandleW(file, final, OS_PATH_BYTES, VOLUME_NAME_DOS);
    if (length == 0)
        return last_failure();
    if (length >= OS_PATH_BYTES || !after(LITERAL, final))
        return INVALID("its path is too long");
    if (final[length - 1] == L'\\') /* a drive's root */
        final[length - 1] = L'\0';
    const wchar_t *share = after(LITERAL_SHARE, final);
    const int32_t lead = share ? 2 : 0;
    real[0] = real[1] = '/';
    if (!narrow(share ? share : after(LITERAL, final), real + lead, OS_PATH_BYTES - lead))
        return INVALID("its path is too long, or is not Unicode");
    for (char *at = strchr(real, '\\'); at; at = strchr(at, '\\'))
        *at = '/';
    /* Opening such a name again would drop its last character, and so reach another file. */
    for (const char *at = strpbrk(real, ". "); at; at = strpbrk(at + 1, ". "))
        if (at[1] == '/' || at[1] == '\0')
            return INVALID("a name in its path ends in a dot or a space");
    return DLP_OK;
}

dlp_status dlpi_os_real_path(const char *path, char real[OS_PATH_BYTES]) {
    HANDLE file = NULL;
    TRY(open_path(path, TO_ASK, &file));
    const dlp_status status = final_path(file, real);
    CloseHandle(file);
    return status;
}

dlp_status dlpi_os_file_size(const char *path, int64_t *bytes) {
    HANDLE file = NULL;
    TRY(open_path(path, TO_ASK, &file));
    BY_HANDLE_FILE_INFORMATION entry = {0};
    const bool is_regular = GetFileType(file) == FILE_TYPE_DISK && GetFileInformationByHandle(file, &entry) &&
                            !(entry.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY);
    CloseHandle(file);
    *bytes = (int64_t)entry.nFileSizeHigh << 32 | entry.nFileSizeLow;
    return is_regular ? DLP_OK : INVALID("it is not a regular file");
}

dlp_status dlpi_os_file_read(const char *path, int64_t offset, void *data, int64_t bytes) {
    HANDLE file = NULL;
    TRY(open_path(path, TO_READ, &file));
    bool whole = SetFilePointerEx(file, (LARGE_INTEGER){.QuadPart = offset}, NULL, FILE_BEGIN);
    DWORD piece = 0;
    for (int64_t done = 0; whole && done < bytes; done += piece) {
        const DWORD wanted = (DWORD)min_i64(bytes - done, MOST_READ_BYTES);
        whole = ReadFile(file, (uint8_t *)data + done, wanted, &piece, NULL) && piece > 0;
    }
    CloseHandle(file);
    return whole ? DLP_OK
                 : INVALID("%" PRId64 " bytes at offset %" PRId64 " could not be read", bytes, offset);
}

dlp_status dlpi_os_file_map(const char *path, int64_t offset, int64_t bytes, os_mapping *mapping) {
    *mapping = (os_mapping){0};
    SYSTEM_INFO system;
    GetSystemInfo(&system);
    const int64_t lead = offset % system.dwAllocationGranularity;
    const int64_t start = offset - lead;
    if (bytes == 0)
        return DLP_OK;
    if (bytes > PTRDIFF_MAX - lead)
        return NO_HOST_MEMORY("the file");
    HANDLE file = NULL;
    TRY(open_path(path, TO_READ, &file));
    const size_t page_bytes = (size_t)(lead + bytes);
    HANDLE section = CreateFileMappingW(file, NULL, PAGE_READONLY, 0, 0, NULL);
    void *pages = section
                      ? MapViewOfFile(section, FILE_MAP_READ, (DWORD)(start >> 32), (DWORD)start, page_bytes)
                      : NULL;
    const dlp_status status = pages ? DLP_OK : dlpi_within("it cannot be mapped", last_failure());
    if (section)
        CloseHandle(section);
    CloseHandle(file);
    if (pages)
        *mapping = (os_mapping){(const uint8_t *)pages + lead, pages, page_bytes};
    return status;
}

void dlpi_os_file_unmap(const os_mapping *mapping) {
    if (mapping->pages)
        UnmapViewOfFile(mapping->pages);
}

void dlpi_os_evict(const os_mapping *mapping, const void *start, int64_t bytes) {
    (void)mapping;
    /* Unlocking pages that are not locked takes them out of the working set. */
    VirtualUnlock((void *)start, (size_t)bytes);
}
