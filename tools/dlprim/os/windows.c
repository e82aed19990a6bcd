/* windows.manifest makes UTF-8 the code page of the arguments, of the C library and of the functions that end
 * in A. */
#include "os/os.h"

#include <windows.h>

#include <direct.h>
#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdlib.h>
#include <string.h>

#define MAX_PATH_BYTES 4096

const char separators[] = "/\\";

static UINT earlier_code_page;

/* The console outlasts the tool. */
static void restore_code_page(void) {
    fflush(stdout);
    SetConsoleOutputCP(earlier_code_page);
}

void prepare_streams(void) {
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
    earlier_code_page = GetConsoleOutputCP();
    if (SetConsoleOutputCP(CP_UTF8))
        atexit(restore_code_page);
    HANDLE console = GetStdHandle(STD_ERROR_HANDLE);
    DWORD mode = 0;
    if (GetConsoleMode(console, &mode))
        SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

double now_ms(void) {
    LARGE_INTEGER ticks;
    LARGE_INTEGER rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return (double)ticks.QuadPart * 1e3 / (double)rate.QuadPart;
}

void put_system_name(FILE *stream) {
    const char *machine = getenv("PROCESSOR_ARCHITECTURE");
    fprintf(stream, "Windows on %s", machine ? machine : "an unknown processor");
}

void set_default_variable(const char *name, const char *value) {
    if (!getenv(name))
        _putenv_s(name, value);
}

size_t root_length(const char *path) {
    size_t length = path[0] && path[1] == ':' ? 2 : 0;
    if (strspn(path, separators) == 2) { /* a server and its share */
        length = 2 + strcspn(path + 2, separators);
        length += strspn(path + length, separators);
        length += strcspn(path + length, separators);
    }
    return length + (strspn(path + length, separators) > 0);
}

static bool fail_with_last_error(void) {
    const DWORD error = GetLastError();
    errno = error == ERROR_FILE_NOT_FOUND || error == ERROR_PATH_NOT_FOUND     ? ENOENT
            : error == ERROR_ACCESS_DENIED || error == ERROR_SHARING_VIOLATION ? EACCES
            : error == ERROR_DISK_FULL                                         ? ENOSPC
                                                                               : EIO;
    return false;
}

static HANDLE open_to_ask(const char *path) {
    return CreateFileA(path, FILE_READ_ATTRIBUTES, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                       NULL, OPEN_EXISTING, 0, NULL);
}

char *real_path(const char *path) {
    char real[MAX_PATH_BYTES];
    HANDLE file = open_to_ask(path);
    if (file == INVALID_HANDLE_VALUE) {
        fail_with_last_error();
        return NULL;
    }
    const DWORD length = GetFinalPathNameByHandleA(file, real, sizeof real, VOLUME_NAME_DOS);
    CloseHandle(file);
    /* Some virtual drives cannot tell, and they have no links. */
    return _strdup(length > 0 && length < sizeof real ? real : path);
}

/* The C library's stat gives every file the same number. */
static bool identify(const char *path, BY_HANDLE_FILE_INFORMATION *entry) {
    HANDLE file = open_to_ask(path);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    const bool is_known = GetFileInformationByHandle(file, entry);
    CloseHandle(file);
    return is_known;
}

bool is_same_file(const char *path, const char *other) {
    BY_HANDLE_FILE_INFORMATION a;
    BY_HANDLE_FILE_INFORMATION b;
    return identify(path, &a) && identify(other, &b) && a.dwVolumeSerialNumber == b.dwVolumeSerialNumber &&
           a.nFileIndexHigh == b.nFileIndexHigh && a.nFileIndexLow == b.nFileIndexLow;
}

bool make_folder(const char *path) {
    return _mkdir(path) == 0;
}

/* A name in the user's own temporary folder that no other running process has. */
static void name_temporary(char *path, size_t capacity) {
    char folder[MAX_PATH_BYTES] = "";
    GetTempPathA(sizeof folder, folder);
    snprintf(path, capacity, "%sdlprim-%lu-%lu", folder, GetCurrentProcessId(), GetTickCount());
}

bool make_temporary_folder(char *path, size_t capacity) {
    name_temporary(path, capacity);
    return make_folder(path);
}

bool replace_file(const char *from, const char *to) {
    return MoveFileExA(from, to, MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH) ||
           fail_with_last_error();
}

/* A file takes its folder's permissions. */
void set_permissions(int descriptor, uint32_t mode) {
    (void)descriptor;
    (void)mode;
}

bool sync_file(int descriptor) {
    return _commit(descriptor) == 0;
}

/* replace_file has already waited for the disk. */
void sync_folder_of(const char *path) {
    (void)path;
}

/* There are no streams in memory, and tmpfile wants to write in the drive's root. D deletes on closing. */
FILE *open_text_stream(char *text, size_t capacity) {
    char path[2 * MAX_PATH_BYTES];
    memset(text, 0, capacity);
    name_temporary(path, sizeof path);
    return fopen(path, "w+bTD");
}

void close_text_stream(FILE *stream, char *text, size_t capacity) {
    rewind(stream);
    text[fread(text, 1, capacity - 1, stream)] = '\0';
    fclose(stream);
}
