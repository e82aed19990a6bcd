/* A process that runs one job on OpenCL, checks it, and prints the log, the device and how the program came.
 * With the argument "full" its writes run out of space half way, and with "killed" it dies there. */
#include <dlprim/dlprim.h>

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *fate = "";

// NOLINTNEXTLINE(readability-identifier-naming): the names are the linker's
__typeof__(write) __real_write, __wrap_write;

ssize_t __wrap_write(int file, const void *data, size_t bytes) {
    const ssize_t written = __real_write(file, data, *fate ? bytes / 2 : bytes);
    if (strcmp(fate, "killed") == 0)
        raise(SIGKILL);
    if (*fate && written == 0) {
        errno = ENOSPC;
        return -1;
    }
    return written;
}

static void print_trouble(void *user, dlp_log_level level, const char *message) {
    (void)user;
    if (level != DLP_LOG_INFO)
        printf("log: %s\n", message);
}

int main(int argc, char **argv) {
    fate = argc > 1 ? argv[1] : "";
    const int32_t values[] = {3, 1, 4, 1, 5, 9, 2, 6};
    int32_t result[8] = {0};
    dlp_context *context = NULL;
    dlp_tensor input = {0};
    dlp_tensor output = {0};
    const bool failed =
        dlp_context_create(&(dlp_context_options){.device = "opencl", .log = print_trouble}, &context) ||
        dlp_tensor_create(context, DLP_INT32, DLP_SHAPE(8), values, &input) ||
        dlp_copy(context, &input, &output) || dlp_tensor_download(&output, result, sizeof result);
    const dlp_stats stats = dlp_context_stats(context);
    if (failed)
        printf("failed: %s\n", dlp_last_error());
    else
        printf("%s: compiled %" PRId64 ", loaded %" PRId64 "\n", dlp_context_device(context)->family,
               stats.programs_compiled, stats.programs_loaded);
    dlp_tensor_release(&input);
    dlp_tensor_release(&output);
    dlp_context_release(context);
    return failed || memcmp(result, values, sizeof values) != 0;
}
