#include "support/os/os.h"

#include "support/expect.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

const bool is_windows = false;
const char system_library[] = "libm.so.6";
const char cache_home_variable[] = "XDG_CACHE_HOME";

void set_variable(const char *name, const char *value) {
    if (value)
        setenv(name, value, 1);
    else
        unsetenv(name);
}

char *make_folder(const char *path) {
    mkdir(path, 0700);
    return realpath(path, NULL);
}

FILE *create_file(const char *path) {
    return fopen(path, "wb");
}

static struct sigaction earlier_actions[NSIG];

/* The fault recurs on return, and then reaches the default action or a sanitizer's report. */
static void report_crash(int number) {
    sigaction(number, &earlier_actions[number], NULL);
    const char *description = case_description();
    if (write(STDERR_FILENO, description, strlen(description)) < 0)
        _exit(EXIT_FAILURE);
}

void describe_case_on_crash(void) {
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    for (int32_t i = 0; i < COUNT_OF(crashes); i++)
        sigaction(crashes[i], &(struct sigaction){.sa_handler = report_crash}, &earlier_actions[crashes[i]]);
}

size_t page_bytes(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

void *reserve_pages(size_t bytes) {
    void *pages = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

bool open_pages(void *start, size_t bytes, page_access access) {
    return mprotect(start, bytes, access == PAGES_READ ? PROT_READ : PROT_READ | PROT_WRITE) == 0;
}

void release_pages(void *start, size_t bytes) {
    munmap(start, bytes);
}
