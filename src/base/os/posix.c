#include "base/os/os.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#if (defined(__arm__) || defined(__aarch64__)) && defined(__linux__)
#include <asm/hwcap.h>
#include <sys/auxv.h>
#elif defined(__aarch64__) && defined(__APPLE__)
#include <sys/sysctl.h>
#endif

#if defined(__GLIBC__) && defined(__linux__)
#include <link.h>
#endif

#if UINTPTR_MAX > UINT32_MAX
#define LIB "lib64"
#else
#define LIB "lib"
#endif

#ifndef DLPRIM_MULTIARCH
#define DLPRIM_MULTIARCH ""
#endif

enum {
    HUGE_PAGE_BYTES = 2 << 20,
    PAGE_BYTES = 4096,
    LINE_BYTES = 128,
};

const char *const *dlpi_os_opencl_libraries(void) {
    /* Inside Android apps only bare names load; the paths serve programs run from a shell. */
    static const char *const names[] = {
#if defined(__ANDROID__)
        "libOpenCL.so",
        "libOpenCL-pixel.so",
        "libOpenCL-car.so",
        "libGLES_mali.so",
        "libmali.so",
        "/system/vendor/" LIB "/libOpenCL.so",
        "/system/" LIB "/libOpenCL.so",
        "/system/vendor/" LIB "/egl/libGLES_mali.so",
#elif defined(__APPLE__)
        "/System/Library/Frameworks/OpenCL.framework/OpenCL",
#else
        "libOpenCL.so.1",
        "libOpenCL.so",
        "libmali.so.1",
        "libmali.so",
        /* A package environment such as conda's can hide the system's loader behind one that has no drivers.
         */
        "/usr/lib/" DLPRIM_MULTIARCH "/libOpenCL.so.1",
        "/usr/" LIB "/libOpenCL.so.1",
#endif
        NULL,
    };
    return names;
}

#if defined(__GLIBC__) && defined(__linux__)
static int names_interpreter(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size;
    (void)unused;
    for (size_t i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_INTERP)
            return 1;
    return 0;
}
#endif

void *dlpi_os_library_open(const char *name, char *reason, size_t capacity) {
#if defined(__GLIBC__) && defined(__linux__)
    /* glibc would load it beside a second C library, in which a driver crashes. */
    if (!dl_iterate_phdr(names_interpreter, NULL)) {
        snprintf(reason, capacity, "%s: a program that is linked with -static cannot load a driver", name);
        return NULL;
    }
#endif
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        snprintf(reason, capacity, "%s", dlerror());
    return library;
}

os_function *dlpi_os_library_function(void *library, const char *name) {
    const union {
        void *object;
        os_function *function;
    } symbol = {dlsym(library, name)};
    return symbol.function;
}

const char *dlpi_os_environment(const char *name) {
#ifdef __GLIBC__
    const char *value = secure_getenv(name);
#else
    const char *value = getuid() == geteuid() && getgid() == getegid() ? getenv(name) : NULL;
#endif
    return value && *value ? value : NULL;
}

static pthread_mutex_t process_lock = PTHREAD_MUTEX_INITIALIZER;

void dlpi_os_lock(void) {
    pthread_mutex_lock(&process_lock);
}

void dlpi_os_unlock(void) {
    pthread_mutex_unlock(&process_lock);
}

void *dlpi_os_allocate(size_t bytes) {
    const size_t alignment = bytes >= HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES
                             : bytes >= PAGE_BYTES    ? PAGE_BYTES
                                                      : LINE_BYTES;
    void *memory = NULL;
    if (posix_memalign(&memory, alignment, bytes ? bytes : 1) != 0)
        return NULL;
#ifdef MADV_HUGEPAGE
    if (alignment == HUGE_PAGE_BYTES)
        madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
}

void dlpi_os_free(void *memory) {
    free(memory);
}

int64_t dlpi_os_memory_bytes(void) {
    return (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

bool dlpi_os_arm_has(arm_feature feature) {
#if defined(__arm__) && defined(__linux__)
    return feature == ARM_NEON && (getauxval(AT_HWCAP) & HWCAP_NEON) != 0;
#elif defined(__aarch64__) && defined(__linux__)
    /* The bits of ASIMD, ASIMDDP, I8MM and ASIMDHP, not all of which older headers name. */
    static const int32_t bits[] = {[ARM_NEON] = 1, [ARM_SDOT] = 20, [ARM_I8MM] = 13, [ARM_FP16] = 10};
    return (getauxval(feature == ARM_I8MM ? AT_HWCAP2 : AT_HWCAP) >> bits[feature] & 1) != 0;
#elif defined(__aarch64__) && defined(__APPLE__)
    static const char *const names[] = {[ARM_SDOT] = "hw.optional.arm.FEAT_DotProd",
                                        [ARM_I8MM] = "hw.optional.arm.FEAT_I8MM",
                                        [ARM_FP16] = "hw.optional.arm.FEAT_FP16"};
    int32_t answer = 0;
    size_t bytes = sizeof answer;
    return feature == ARM_NEON || (sysctlbyname(names[feature], &answer, &bytes, NULL, 0) == 0 && answer);
#elif defined(__aarch64__)
    return feature == ARM_NEON;
#else
    (void)feature;
    return false;
#endif
}

bool dlpi_os_cache_home(char path[OS_PATH_BYTES]) {
#ifdef __APPLE__
    const char *below_home = "/Library/Caches";
#else
    const char *below_home = "/.cache";
#endif
    const char *base = dlpi_os_environment("XDG_CACHE_HOME");
    if (base && base[0] == '/')
        below_home = "";
    else
        base = dlpi_os_environment("HOME");
    return base && snprintf(path, OS_PATH_BYTES, "%s%s", base, below_home) < OS_PATH_BYTES;
}

/* Files are reached through the descriptor, so nobody can swap the folder once it has been checked. */
struct os_folder {
    int32_t descriptor;
};

static bool is_trusted(const struct stat *entry) {
    return (entry->st_uid == geteuid() || entry->st_uid == 0) && !(entry->st_mode & (S_IWGRP | S_IWOTH));
}

/* Returns the first error that is not "it exists", or 0. */
static int32_t make_folders(const char *path) {
    char partial[OS_PATH_BYTES];
    const size_t length = strlen(path);
    int32_t error = 0;
    for (size_t end = 1; end <= length && end < sizeof partial; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        memcpy(partial, path, end);
        partial[end] = '\0';
        if (mkdir(partial, S_IRWXU) != 0 && errno != EEXIST && error == 0)
            error = errno;
    }
    return error;
}

os_folder *dlpi_os_folder_open(const char *path, bool creates, char *reason, size_t capacity) {
    const int32_t make_error = creates ? make_folders(path) : 0;
    const int32_t descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0) {
        snprintf(reason, capacity, "%s", strerror(make_error ? make_error : errno));
        return NULL;
    }
    struct stat entry;
    const bool trusted = fstat(descriptor, &entry) == 0 && is_trusted(&entry);
    os_folder *folder = trusted ? malloc(sizeof *folder) : NULL;
    if (!folder) {
        snprintf(reason, capacity, "%s", trusted ? "no host memory" : "other users can write to it");
        close(descriptor);
        return NULL;
    }
    folder->descriptor = descriptor;
    return folder;
}

void dlpi_os_folder_close(os_folder *folder) {
    if (folder)
        close(folder->descriptor);
    free(folder);
}

void *dlpi_os_folder_read(os_folder *folder, const char *name, size_t limit, size_t *bytes) {
    const int32_t file = openat(folder->descriptor, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0)
        return NULL;
    struct stat entry;
    void *data = NULL;
    if (fstat(file, &entry) == 0 && S_ISREG(entry.st_mode) && is_trusted(&entry) && entry.st_size > 0 &&
        (uint64_t)entry.st_size <= limit) {
        *bytes = (size_t)entry.st_size;
        data = malloc(*bytes);
    }
    if (data && read(file, data, *bytes) != (ssize_t)*bytes) {
        free(data);
        data = NULL;
    }
    if (data)
        futimens(file, NULL);
    close(file);
    return data;
}

bool dlpi_os_folder_publish(os_folder *folder, const char *name, const void *data, size_t bytes) {
    static _Atomic uint32_t serial;
    char temporary[256];
    snprintf(temporary, sizeof temporary, "%s.%" PRId64 "-%" PRIu32, name, (int64_t)getpid(),
             atomic_fetch_add(&serial, 1));
    /* A killed process with the same number may have left this name behind. */
    dlpi_os_folder_remove(folder, temporary);
    const int32_t file = openat(folder->descriptor, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
    if (file < 0)
        return false;
    const bool written = write(file, data, bytes) == (ssize_t)bytes;
    if (close(file) == 0 && written && renameat(folder->descriptor, temporary, folder->descriptor, name) == 0)
        return true;
    dlpi_os_folder_remove(folder, temporary);
    return false;
}

bool dlpi_os_folder_remove(os_folder *folder, const char *name) {
    return unlinkat(folder->descriptor, name, 0) == 0;
}

void dlpi_os_folder_visit(os_folder *folder, os_file_visitor *visit, void *user) {
    const int32_t descriptor = openat(folder->descriptor, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    DIR *listing = fdopendir(descriptor);
    if (!listing) {
        close(descriptor);
        return;
    }
    for (const struct dirent *file = readdir(listing); file; file = readdir(listing)) {
        struct stat entry;
        if (fstatat(descriptor, file->d_name, &entry, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(entry.st_mode))
            visit(user, file->d_name, entry.st_size, entry.st_mtime);
    }
    closedir(listing);
}
