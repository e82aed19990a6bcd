#include "os/os.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

const char separators[] = "/";

void prepare_streams(void) {
}

double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

void put_system_name(FILE *stream) {
    struct utsname system = {0};
    uname(&system);
    fprintf(stream, "%s on %s", system.sysname, system.machine);
}

void set_default_variable(const char *name, const char *value) {
    setenv(name, value, 0);
}

size_t root_length(const char *path) {
    return path[0] == '/';
}

char *real_path(const char *path) {
    return realpath(path, NULL);
}

bool is_same_file(const char *path, const char *other) {
    struct stat a;
    struct stat b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool make_folder(const char *path) {
    return mkdir(path, 0777) == 0;
}

bool make_temporary_folder(char *path, size_t capacity) {
    const char *parent = getenv("TMPDIR");
    snprintf(path, capacity, "%s/dlprim-bench-XXXXXX", parent && *parent ? parent : "/tmp");
    return mkdtemp(path) != NULL;
}

bool replace_file(const char *from, const char *to) {
    return rename(from, to) == 0;
}

void set_permissions(int descriptor, uint32_t mode) {
    (void)fchmod(descriptor, (mode_t)mode);
}

bool sync_file(int descriptor) {
    return fsync(descriptor) == 0;
}

void sync_folder_of(const char *path) {
    char *copy = strdup(path);
    const int descriptor = copy ? open(dirname(copy), O_RDONLY) : -1;
    if (descriptor >= 0) {
        (void)fsync(descriptor);
        close(descriptor);
    }
    free(copy);
}

FILE *open_text_stream(char *text, size_t capacity) {
    return fmemopen(text, capacity, "w");
}

void close_text_stream(FILE *stream, char *text, size_t capacity) {
    fclose(stream);
    text[capacity - 1] = '\0';
}
