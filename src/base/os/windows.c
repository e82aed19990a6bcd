#include "base/os/os.h"

#include <windows.h>

#include <aclapi.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

/* Paths are UTF-8 everywhere else in the library. */
typedef wchar_t wide_path[OS_PATH_BYTES];

static bool widen(const char *text, wide_path wide) {
    return MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, wide, OS_PATH_BYTES) > 0;
}

static bool narrow(const wchar_t *wide, char *text, int32_t capacity) {
    return WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, capacity, NULL, NULL) > 0;
}

const char *const *dlpi_os_opencl_libraries(void) {
    static const char *const names[] = {"OpenCL.dll", NULL};
    return names;
}

void *dlpi_os_library_open(const char *name, char *reason, size_t capacity) {
    /* The default search would take a DLL from the current folder. */
    const DWORD search =
        strpbrk(name, "/\\") ? LOAD_WITH_ALTERED_SEARCH_PATH : LOAD_LIBRARY_SEARCH_DEFAULT_DIRS;
    wide_path path;
    HMODULE library = widen(name, path) ? LoadLibraryExW(path, NULL, search) : NULL;
    if (!library)
        snprintf(reason, capacity, "%s: Windows error %lu", name, GetLastError());
    return library;
}

os_function *dlpi_os_library_function(void *library, const char *name) {
    return (os_function *)GetProcAddress(library, name);
}

const char *dlpi_os_environment(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static SRWLOCK process_lock = SRWLOCK_INIT;

void dlpi_os_lock(void) {
    AcquireSRWLockExclusive(&process_lock);
}

void dlpi_os_unlock(void) {
    ReleaseSRWLockExclusive(&process_lock);
}

void *dlpi_os_allocate(size_t bytes) {
    return _aligned_malloc(bytes ? bytes : 1, bytes >= 4096 ? 4096 : 128);
}

void dlpi_os_free(void *memory) {
    _aligned_free(memory);
}

int64_t dlpi_os_memory_bytes(void) {
    MEMORYSTATUSEX memory = {.dwLength = sizeof memory};
    return GlobalMemoryStatusEx(&memory) ? (int64_t)memory.ullTotalPhys : INT64_MAX;
}

bool dlpi_os_arm_has(arm_feature feature) {
    return feature == ARM_NEON && IsProcessorFeaturePresent(PF_ARM_NEON_INSTRUCTIONS_AVAILABLE);
}

bool dlpi_os_cache_home(char path[OS_PATH_BYTES]) {
    const wchar_t *home = _wgetenv(L"LOCALAPPDATA");
    return home && *home && narrow(home, path, OS_PATH_BYTES);
}

struct os_folder {
    char path[OS_PATH_BYTES];
};

static bool is_trusted_account(PSID account, PSID user) {
    return EqualSid(account, user) || IsWellKnownSid(account, WinLocalSystemSid) ||
           IsWellKnownSid(account, WinBuiltinAdministratorsSid) ||
           IsWellKnownSid(account, WinCreatorOwnerSid) || IsWellKnownSid(account, WinCreatorOwnerRightsSid);
}

static bool only_trusted_write(PACL access, PSID user) {
    const ACCESS_MASK changes =
        FILE_WRITE_DATA | FILE_APPEND_DATA | WRITE_DAC | WRITE_OWNER | GENERIC_WRITE | GENERIC_ALL;
    for (DWORD i = 0; i < access->AceCount; i++) {
        void *entry = NULL;
        if (!GetAce(access, i, &entry))
            return false;
        ACCESS_ALLOWED_ACE *allowed = entry;
        if (allowed->Header.AceType == ACCESS_ALLOWED_ACE_TYPE && (allowed->Mask & changes) &&
            !is_trusted_account(&allowed->SidStart, user))
            return false;
    }
    return true;
}

static bool is_trusted(const wchar_t *path) {
    union {
        TOKEN_USER user;
        uint8_t room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
    } token;
    HANDLE process = NULL;
    DWORD bytes = 0;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &process))
        return false;
    const bool known = GetTokenInformation(process, TokenUser, &token, sizeof token, &bytes);
    CloseHandle(process);

    PSID owner = NULL;
    PACL access = NULL;
    PSECURITY_DESCRIPTOR security = NULL;
    if (!known ||
        GetNamedSecurityInfoW(path, SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
                              &owner, NULL, &access, NULL, &security) != ERROR_SUCCESS)
        return false;
    const bool trusted = owner && access && is_trusted_account(owner, token.user.User.Sid) &&
                         only_trusted_write(access, token.user.User.Sid);
    LocalFree(security);
    return trusted;
}

static bool make_folders(wide_path path) {
    for (wchar_t *at = path + 1; *at; at++) {
        const wchar_t separator = *at;
        if (separator == L'/' || separator == L'\\') {
            *at = L'\0';
            CreateDirectoryW(path, NULL);
            *at = separator;
        }
    }
    CreateDirectoryW(path, NULL);
    const DWORD attributes = GetFileAttributesW(path);
    return attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY);
}

os_folder *dlpi_os_folder_open(const char *path, bool creates, char *reason, size_t capacity) {
    wide_path given;
    wide_path full;
    os_folder *folder = malloc(sizeof *folder);
    if (!folder)
        snprintf(reason, capacity, "no host memory");
    else if (!widen(path, given) || !_wfullpath(full, given, OS_PATH_BYTES) ||
             !narrow(full, folder->path, OS_PATH_BYTES) ||
             (creates ? !make_folders(full) : GetFileAttributesW(full) == INVALID_FILE_ATTRIBUTES))
        snprintf(reason, capacity, "it cannot be opened as a folder (Windows error %lu)", GetLastError());
    else if (!is_trusted(full))
        snprintf(reason, capacity, "other users can write to it");
    else
        return folder;
    free(folder);
    return NULL;
}

void dlpi_os_folder_close(os_folder *folder) {
    free(folder);
}

static bool file_path(const os_folder *folder, const char *name, wide_path wide) {
    char path[OS_PATH_BYTES];
    return snprintf(path, sizeof path, "%s\\%s", folder->path, name) < OS_PATH_BYTES && widen(path, wide);
}

void *dlpi_os_folder_read(os_folder *folder, const char *name, size_t limit, size_t *bytes) {
    wide_path path;
    if (!file_path(folder, name, path) || !is_trusted(path))
        return NULL;
    const DWORD share = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    HANDLE file =
        CreateFileW(path, GENERIC_READ | FILE_WRITE_ATTRIBUTES, share, NULL, OPEN_EXISTING, 0, NULL);
    if (file == INVALID_HANDLE_VALUE)
        file = CreateFileW(path, GENERIC_READ, share, NULL, OPEN_EXISTING, 0, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return NULL;
    LARGE_INTEGER size;
    void *data = NULL;
    if (GetFileSizeEx(file, &size) && size.QuadPart > 0 && (uint64_t)size.QuadPart <= limit) {
        *bytes = (size_t)size.QuadPart;
        data = malloc(*bytes);
    }
    DWORD done = 0;
    if (data && ReadFile(file, data, (DWORD)*bytes, &done, NULL) && done == *bytes) {
        FILETIME now;
        GetSystemTimeAsFileTime(&now);
        SetFileTime(file, NULL, NULL, &now);
    } else {
        free(data);
        data = NULL;
    }
    CloseHandle(file);
    return data;
}

bool dlpi_os_folder_publish(os_folder *folder, const char *name, const void *data, size_t bytes) {
    char temporary[256];
    snprintf(temporary, sizeof temporary, "%s.%lu", name, GetCurrentThreadId());
    wide_path from;
    wide_path to;
    if (!file_path(folder, temporary, from) || !file_path(folder, name, to))
        return false;
    HANDLE file = CreateFileW(from, GENERIC_WRITE, 0, NULL, CREATE_ALWAYS, FILE_ATTRIBUTE_NORMAL, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    DWORD done = 0;
    const bool written = WriteFile(file, data, (DWORD)bytes, &done, NULL) && done == bytes;
    if (CloseHandle(file) && written && MoveFileExW(from, to, MOVEFILE_REPLACE_EXISTING))
        return true;
    DeleteFileW(from);
    return false;
}

bool dlpi_os_folder_remove(os_folder *folder, const char *name) {
    wide_path path;
    return file_path(folder, name, path) && DeleteFileW(path);
}

void dlpi_os_folder_visit(os_folder *folder, os_file_visitor *visit, void *user) {
    wide_path pattern;
    WIN32_FIND_DATAW file;
    HANDLE listing = file_path(folder, "*", pattern) ? FindFirstFileW(pattern, &file) : INVALID_HANDLE_VALUE;
    if (listing == INVALID_HANDLE_VALUE)
        return;
    do {
        char name[3 * MAX_PATH];
        if (!(file.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) && narrow(file.cFileName, name, sizeof name))
            visit(user, name, (int64_t)file.nFileSizeHigh << 32 | file.nFileSizeLow,
                  (int64_t)file.ftLastWriteTime.dwHighDateTime << 32 | file.ftLastWriteTime.dwLowDateTime);
    } while (FindNextFileW(listing, &file));
    FindClose(listing);
}
