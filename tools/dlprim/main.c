/* The dlprim tool: picks the verb and turns its outcome into an exit status. */
#include "message.h"
#include "os/os.h"
#include "verbs/verbs.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    verb_main *run;
    const char *summary;
} verbs[] = {
    {"devices", devices_main, "list the devices that can run operators"},
    {"slice", slice_main, "take a strided slice, as NumPy or TensorFlow would"},
    {"crop", crop_main, "cut out a window"},
    {"split", split_main, "cut along one axis into pieces that may overlap"},
    {"resize", resize_main, "change height and width as a named framework would"},
    {"preprocess", preprocess_main, "turn a picture or a camera frame into a network's input"},
#ifdef TOOL_HAS_MODELS
    {"run", run_main, "run an ONNX model on arrays or pictures"},
    {"info", info_main, "show an ONNX model's inputs, outputs, operators and memory"},
    {"tune", tune_main, "find the fastest way to run an ONNX model's layers on this device"},
#endif
    {"bench", bench_main, "time the operators, or a model, on every device"},
    {"selftest", selftest_main, "check a device's kernels against the reference"},
    {"report", report_main, "check and time a device, and write a page for a bug report"},
};

#define VERB_COUNT (sizeof verbs / sizeof *verbs)

static void print_help(void) {
    puts("Usage: dlprim VERB [OPTIONS]\n"
         "       dlprim --help | --version\n\n"
         "Runs tensor operators and ONNX models on .npy files and pictures, on an OpenCL device or the "
         "CPU.\n\n"
         "Verbs:");
    for (size_t i = 0; i < VERB_COUNT; i++)
        printf("  %-11s %s\n", verbs[i].name, verbs[i].summary);
    puts("\n'dlprim VERB --help' lists a verb's options.");
}

static bool dispatch(int argc, char **argv) {
    for (size_t i = 0; i < VERB_COUNT; i++)
        if (strcmp(argv[0], verbs[i].name) == 0)
            return verbs[i].run(argc, argv);
    if (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0)
        print_help();
    else if (strcmp(argv[0], "--version") == 0)
        printf("dlprim %s\n", dlp_version());
    else
        usage_error("unknown verb '%s'; see 'dlprim --help'", argv[0]);
    return true;
}

int main(int argc, char **argv) {
    prepare_streams();
    if (argc < 2)
        usage_error("a verb is needed; see 'dlprim --help'");
    bool good = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout))
        good = FAIL("standard output: %s", strerror(errno));
    return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
