/* Greedy text generation with a key-value cache, from token ids to token ids. The model is a decoder as
 * `optimum-cli export onnx --task text-generation-with-past` writes it. */
#include <dlprim/dlprim.h>
#include <dlprim/model.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PAST "past_key_values."
#define PRESENT "present."
#define MAX_PORTS 512
#define MAX_TOKENS 8192

typedef struct decoder {
    dlp_context *context;
    dlp_model *model;
    dlp_tensor inputs[MAX_PORTS], outputs[MAX_PORTS];
    int32_t present[MAX_PORTS]; /* for each input, the output that holds its next value, or -1 */
    int32_t logits;
    int64_t tokens[MAX_TOKENS], positions[MAX_TOKENS], ones[MAX_TOKENS];
    int64_t token_count, cached_count;
} decoder;

/* Says why, and is false. */
static bool fail(const char *reason) {
    fprintf(stderr, "%s\n", reason);
    return false;
}

static bool ok(dlp_status status) {
    return status == DLP_OK || fail(dlp_last_error());
}

/* Pairs each past with its present, and starts it empty, as (1, heads, 0, width). */
static bool open_cache(decoder *d) {
    const dlp_model_info *info = dlp_model_describe(d->model);
    d->logits = dlp_model_find_output(d->model, "logits");
    if (d->logits < 0 || dlp_model_find_input(d->model, PAST "0.key") < 0)
        return fail("a decoder has the input " PAST "0.key and the output logits");
    if (info->input_count > MAX_PORTS || info->output_count > MAX_PORTS)
        return fail("the model has too many layers");
    for (int32_t i = 0; i < info->input_count; i++) {
        const dlp_port *port = &info->inputs[i];
        d->present[i] = -1;
        if (strncmp(port->name, PAST, strlen(PAST)) != 0)
            continue;
        char name[64];
        snprintf(name, sizeof name, PRESENT "%s", port->name + strlen(PAST));
        d->present[i] = dlp_model_find_output(d->model, name);
        const int64_t *dims = port->shape.dims;
        if (d->present[i] < 0 || port->shape.rank != 4 || dims[1] < 0 || dims[3] < 0)
            return fail("each past must be (batch, heads, length, width), and have its present");
        if (!ok(dlp_tensor_create(d->context, port->dtype, DLP_SHAPE(1, dims[1], 0, dims[3]), NULL,
                                  &d->inputs[i])))
            return false;
    }
    return true;
}

/* Not every decoder has a mask or positions. */
static bool feed_row(decoder *d, const char *name, const int64_t *values, int64_t count) {
    const int32_t input = dlp_model_find_input(d->model, name);
    if (input < 0)
        return true;
    dlp_tensor_release(&d->inputs[input]);
    return ok(dlp_tensor_create(d->context, DLP_INT64, DLP_SHAPE(1, count), values, &d->inputs[input]));
}

/* Each present is the next run's past, and is still its output too, so the cache grows where it lies. */
static void feed_back(decoder *d) {
    for (int32_t i = 0; i < dlp_model_describe(d->model)->input_count; i++) {
        if (d->present[i] < 0)
            continue;
        dlp_tensor_release(&d->inputs[i]);
        d->inputs[i] = d->outputs[d->present[i]];
        d->inputs[i].owns_buffer = false;
    }
}

/* Only the winner's id leaves the device. */
static bool pick_token(decoder *d, int64_t *token) {
    dlp_slice_params last_row;
    dlp_tensor scores;
    dlp_tensor best = {0};
    const bool good = ok(dlp_slice_parse("0, -1", &last_row)) &&
                      ok(dlp_slice_view(&d->outputs[d->logits], &last_row, &scores)) &&
                      ok(dlp_arg_max(d->context, &scores, &(dlp_arg_max_params){0}, &best)) &&
                      ok(dlp_tensor_download(&best, token, sizeof *token));
    dlp_tensor_release(&best);
    return good;
}

/* Runs the tokens that the cache lacks, which is the whole prompt and then one at a time, and adds the next.
 */
static bool step(decoder *d) {
    const int64_t fresh = d->token_count - d->cached_count;
    if (!feed_row(d, "input_ids", d->tokens + d->cached_count, fresh) ||
        !feed_row(d, "position_ids", d->positions + d->cached_count, fresh) ||
        !feed_row(d, "attention_mask", d->ones, d->token_count) ||
        !ok(dlp_model_run(d->model, d->inputs, d->outputs)))
        return false;
    feed_back(d);
    d->cached_count = d->token_count++;
    return pick_token(d, &d->tokens[d->cached_count]);
}

static bool read_number(const char *text, int64_t *number) {
    char *end = NULL;
    *number = strtoll(text, &end, 10);
    return end != text && !*end;
}

int main(int argc, char **argv) {
    static decoder d;
    int64_t most = 0;
    int64_t stop = 0;
    bool good = argc > 4 && read_number(argv[2], &most) && read_number(argv[3], &stop) && most >= 0 &&
                most <= MAX_TOKENS - (argc - 4);
    for (int i = 4; good && i < argc; i++)
        good = read_number(argv[i], &d.tokens[d.token_count++]);
    if (!good) {
        fprintf(stderr,
                "Usage: generate MODEL.onnx MOST_NEW_TOKENS STOP_ID PROMPT_ID...\n"
                "There can be %d tokens in all.\n",
                MAX_TOKENS);
        return 2;
    }
    for (int64_t i = 0; i < MAX_TOKENS; i++) {
        d.positions[i] = i;
        d.ones[i] = 1;
    }

    good = ok(dlp_context_create(NULL, &d.context)) &&
           ok(dlp_model_load(d.context, argv[1], NULL, &d.model)) && open_cache(&d);
    for (int64_t made = 0; good && made < most; made++) {
        good = step(&d);
        if (!good || d.tokens[d.token_count - 1] == stop)
            break;
        printf("%" PRId64 "\n", d.tokens[d.token_count - 1]);
        fflush(stdout);
    }

    for (int32_t i = 0; i < MAX_PORTS; i++) {
        dlp_tensor_release(&d.inputs[i]);
        dlp_tensor_release(&d.outputs[i]);
    }
    dlp_model_release(d.model);
    dlp_context_release(d.context);
    return !good;
}
