#include "support/targets.h"

#include "support/expect.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const test_target known[] = {
    {"reference", DLP_BACKEND_REFERENCE, NULL},
    {"cpu-portable", DLP_BACKEND_CPU, "portable"},
    {"cpu-avx2", DLP_BACKEND_CPU, "avx2"},
    {"cpu-avx512", DLP_BACKEND_CPU, "avx512"},
    {"cpu-neon", DLP_BACKEND_CPU, "neon"},
    {"cpu-avx2-plain", DLP_BACKEND_CPU, "avx2-plain"},
    {"cpu-avx512-plain", DLP_BACKEND_CPU, "avx512-plain"},
    {"cpu-neon-plain", DLP_BACKEND_CPU, "neon-plain"},
    {"opencl-desktop", DLP_BACKEND_OPENCL, "desktop"},
    {"opencl-mobile", DLP_BACKEND_OPENCL, "mobile"},
    {"opencl-cpu", DLP_BACKEND_OPENCL, "cpu"},
};

static dlp_context *contexts[COUNT_OF(known)];
static int32_t chosen[COUNT_OF(known)]; /* indices into `known`, in its order */
static int32_t chosen_count;
static dlp_context *reference;

static dlp_context_options options_for(const test_target *target) {
    return (dlp_context_options){
        .device = dlp_backend_name(target->backend),
        .schedule = target->backend == DLP_BACKEND_OPENCL ? target->variant : NULL,
        .cpu = target->backend == DLP_BACKEND_CPU ? target->variant : NULL,
        .threads = 3, /* the same on every machine, and a number that divides few jobs evenly */
    };
}

/* `name` is a target or a back end. Only "cpu" may pass over something: the levels that the machine lacks,
 * and the plain ones. */
static bool open_targets(const char *name) {
    bool found = false;
    for (int32_t i = 0; i < COUNT_OF(known); i++) {
        const bool is_in_backend =
            strcmp(name, dlp_backend_name(known[i].backend)) == 0 && !strstr(known[i].name, "-plain");
        if (strcmp(name, known[i].name) != 0 && !is_in_backend)
            continue;
        const dlp_context_options options = options_for(&known[i]);
        const dlp_status status = contexts[i] ? DLP_OK : dlp_context_create(&options, &contexts[i]);
        if (status == DLP_UNSUPPORTED && strcmp(name, "cpu") == 0)
            continue;
        if (status != DLP_OK) {
            fprintf(stderr, "target %s is missing: %s\n", known[i].name, dlp_last_error());
            return false;
        }
        found = true;
    }
    if (!found)
        fprintf(stderr, "DLPRIM_TEST_TARGETS: \"%s\" names no target\n", name);
    return found;
}

bool choose_targets(void) {
    const char *asked = getenv("DLPRIM_TEST_TARGETS");
    char list[256];
    snprintf(list, sizeof list, "%s", asked && *asked ? asked : DEFAULT_TARGETS);
    for (const char *name = strtok(list, ","); name; name = strtok(NULL, ","))
        if (!open_targets(name))
            return false;
    printf("Targets:");
    for (int32_t i = 0; i < COUNT_OF(known); i++) {
        if (contexts[i]) {
            printf(" %" PRId32 "=%s", chosen_count, known[i].name);
            chosen[chosen_count++] = i;
        }
    }
    printf("\n");
    return chosen_count > 0;
}

bool release_targets(void) {
    bool all_built = true;
    for (int32_t i = 0; i < COUNT_OF(known); i++) {
        const char *refused = dlp_context_stats(contexts[i]).refused_kernel;
        if (refused)
            fprintf(stderr, "%s did not build on %s\n", refused, known[i].name);
        all_built &= !refused;
        dlp_context_release(contexts[i]);
    }
    dlp_context_release(reference);
    return all_built;
}

int32_t target_count(void) {
    return chosen_count;
}

target_range targets_of(dlp_backend backend) {
    int32_t begin = 0;
    while (begin < chosen_count && target_at(begin)->backend != backend)
        begin++;
    int32_t end = begin;
    while (end < chosen_count && target_at(end)->backend == backend)
        end++;
    return (target_range){begin, end};
}

const test_target *target_at(int32_t target) {
    return &known[chosen[target]];
}

bool has_gpu_schedule(int32_t target) {
    return target_at(target)->backend == DLP_BACKEND_OPENCL && strcmp(target_at(target)->variant, "cpu") != 0;
}

dlp_context_options target_options(int32_t target) {
    return options_for(target_at(target));
}

dlp_context *target_context(int32_t target) {
    return contexts[chosen[target]];
}

dlp_context *reference_context(void) {
    if (!reference)
        EXPECT_OK(dlp_context_create(&(dlp_context_options){.device = "reference"}, &reference));
    return reference;
}

dlp_context *new_context(int32_t target) {
    const dlp_context_options options = target_options(target);
    dlp_context *context = NULL;
    EXPECT_OK(dlp_context_create(&options, &context));
    return context;
}
