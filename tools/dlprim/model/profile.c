#include "model/profile.h"

#include "message.h"
#include "text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Copies a string to *end, and moves *end past it. */
static const char *keep_text(char **end, const char *text) {
    const char *kept = *end;
    *end += sprintf(*end, "%s", text) + 1;
    return kept;
}

static void keep_step(void *user, const dlp_step_profile *step) {
    model_profile *profile = user;
    const char *kernel = step->kernel ? step->kernel : "";
    const size_t bytes = strlen(step->operation) + strlen(step->sources) + strlen(kernel) + 3;
    char *text = profile->out_of_memory ? NULL : allocate((int64_t)bytes, 1);
    kept_step *steps = text ? grow(profile->steps, profile->count, sizeof *steps) : NULL;
    if (!steps) {
        free(text);
        profile->out_of_memory = true;
        return;
    }
    profile->steps = steps;
    kept_step *kept = &steps[profile->count++];
    *kept = (kept_step){*step, text};
    kept->step.operation = keep_text(&text, step->operation);
    kept->step.sources = keep_text(&text, step->sources);
    kept->step.kernel = keep_text(&text, kernel);
}

bool take_profile(model_session *session, model_profile *profile) {
    if (session->host)
        return FAIL("--profile needs a model that runs in one piece, on one device");
    return ok(dlp_model_profile(session->models[0], session->inputs, session->outputs, keep_step, profile)) &&
           !profile->out_of_memory;
}

static double billions_per_second(double amount, double milliseconds) {
    return milliseconds > 0 ? amount / milliseconds * 1e-6 : 0;
}

static void print_figures(const dlp_step_profile *step, double total_ms) {
    printf("%8.3f %5.1f%% ", step->milliseconds, total_ms > 0 ? 100 * step->milliseconds / total_ms : 0);
    if (step->flops > 0)
        printf("%8.1f", billions_per_second(step->flops, step->milliseconds));
    else
        printf("%8s", "");
    printf(" %6.1f %8" PRId64 "  ", billions_per_second((double)step->bytes, step->milliseconds),
           step->launches);
}

void print_profile(const model_profile *profile) {
    dlp_step_profile total = {0};
    for (int32_t i = 0; i < profile->count; i++) {
        const dlp_step_profile *step = &profile->steps[i].step;
        total.milliseconds += step->milliseconds;
        total.flops += step->flops;
        total.bytes += step->bytes;
        total.launches += step->launches;
    }
    printf("%8s %6s %8s %6s %8s  %-12s %-22s %-18s %s\n", "ms", "share", "GFLOP/s", "GB/s", "launches",
           "operation", "kernel", "output", "source nodes");
    for (int32_t i = 0; i < profile->count; i++) {
        const dlp_step_profile *step = &profile->steps[i].step;
        print_figures(step, total.milliseconds);
        printf("%-12s %-22s %-18s ", step->operation, step->kernel, dlp_shape_print(step->shape).text);
        print_name(step->sources);
        if (step->refused_kernel)
            printf(" (a fallback: %s did not build)", step->refused_kernel);
        putchar('\n');
    }
    print_figures(&total, total.milliseconds);
    puts("in all, with a wait after each step");
}

void json_profile(json_writer *json, const model_profile *profile) {
    json_open(json, "profile", '[');
    for (int32_t i = 0; i < profile->count; i++) {
        const dlp_step_profile *step = &profile->steps[i].step;
        json_open(json, NULL, '{');
        json_string(json, "operation", step->operation);
        json_string(json, "sources", step->sources);
        json_string(json, "kernel", step->kernel);
        json_string(json, "refused_kernel", step->refused_kernel);
        json_shape(json, "shape", step->shape);
        json_integer(json, "launches", step->launches);
        json_number(json, "ms", step->milliseconds);
        json_number(json, "flops", step->flops);
        json_integer(json, "bytes", step->bytes);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void release_profile(model_profile *profile) {
    for (int32_t i = 0; i < profile->count; i++)
        free(profile->steps[i].text);
    free(profile->steps);
}
