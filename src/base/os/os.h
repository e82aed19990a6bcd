/* Libraries, memory and folders. posix.c and windows.c each implement all of it. */
#ifndef DLPRIM_BASE_OS_OS_H
#define DLPRIM_BASE_OS_OS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OS_PATH_BYTES 4096

/* The names under which this system keeps OpenCL, in the order to try, ending with NULL. */
const char *const *dlpi_os_opencl_libraries(void);

/* Libraries stay loaded for good: drivers start threads, and many crash when they are unloaded. */
void *dlpi_os_library_open(const char *name, char *reason, size_t capacity);

typedef void os_function(void);
os_function *dlpi_os_library_function(void *library, const char *name);

/* The variable's value, or NULL if it is unset or empty or the process runs with raised privileges. */
const char *dlpi_os_environment(const char *name);

/* One lock for the whole process. */
void dlpi_os_lock(void);
void dlpi_os_unlock(void);

/* Memory aligned to at least 128 bytes, on huge pages where that helps. */
void *dlpi_os_allocate(size_t bytes);
void dlpi_os_free(void *memory);

int64_t dlpi_os_memory_bytes(void);

typedef enum arm_feature {
    ARM_NEON,
    /* These are only looked for on AArch64. */
    ARM_SDOT,
    ARM_I8MM,
    ARM_FP16
} arm_feature;

bool dlpi_os_arm_has(arm_feature feature);

/* The user's cache folder; false if there is none. */
bool dlpi_os_cache_home(char path[OS_PATH_BYTES]);

/* A folder that only this user, or the administrator, can write. */
typedef struct os_folder os_folder;

/* With `creates`, makes the folder and its parents if need be. NULL, with the reason, if it cannot be opened
 * or trusted. */
os_folder *dlpi_os_folder_open(const char *path, bool creates, char *reason, size_t capacity);
void dlpi_os_folder_close(os_folder *folder);

/* The file's bytes, to be freed, or NULL if it is missing, not trusted or longer than `limit`.
 * Reading marks the file as just used. */
void *dlpi_os_folder_read(os_folder *folder, const char *name, size_t limit, size_t *bytes);

/* Writes under a temporary name that begins with `name`, then renames: readers see all of it or none. */
bool dlpi_os_folder_publish(os_folder *folder, const char *name, const void *data, size_t bytes);
bool dlpi_os_folder_remove(os_folder *folder, const char *name);

/* `used` is when the file was last written or read, in any unit that grows with time. */
typedef void os_file_visitor(void *user, const char *name, int64_t bytes, int64_t used);
void dlpi_os_folder_visit(os_folder *folder, os_file_visitor *visit, void *user);

#endif
