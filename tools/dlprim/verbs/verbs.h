/* The verbs. Each gets the command line from its own name onwards, and says whether it succeeded. */
#ifndef TOOL_VERBS_H
#define TOOL_VERBS_H

#include <stdbool.h>

typedef bool verb_main(int argc, char **argv);

verb_main bench_main, crop_main, devices_main, info_main, preprocess_main, report_main, resize_main, run_main,
    selftest_main, slice_main, split_main, tune_main;

#endif
