#include "support/recorded.h"

#include "support/compare.h"
#include "support/targets.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_TAKEN 2048

/* On OpenCL each case may compile a program, so a schedule takes one case in this many. */
#define OPENCL_SHARE 12

/* What follows `word` where it stands in `text` as a whole word or a key, or NULL. */
static const char *find_word(const char *text, const char *word) {
    const size_t length = strlen(word);
    for (const char *at = strstr(text, word); at; at = strstr(at + 1, word))
        if ((at == text || at[-1] == ' ') && strchr("= \n", at[length]))
            return at + length;
    return NULL;
}

/* Reads "=3,5..7" or "/3,5..7" as 3, 5, 6, 7, and moves *text past it. */
static int32_t read_list(const char **text, int64_t *values, int32_t capacity) {
    int32_t count = 0;
    do {
        char *end = NULL;
        const int64_t first = strtoll(*text + 1, &end, 10);
        const int64_t last = *end == '.' ? strtoll(end + 2, &end, 10) : first;
        EXPECT(last - first < capacity - count, "a list has more than %" PRId32 " entries", capacity);
        for (int64_t i = 0; i <= last - first; i++)
            values[count++] = first + i;
        *text = end;
    } while (**text == ',');
    return count;
}

static dlp_ints read_ints(const char *text, const char *key) {
    dlp_ints list = {0};
    const char *at = find_word(text, key);
    if (at)
        list.count = read_list(&at, list.values, DLP_MAX_INTS);
    return list;
}

static dlp_shape read_shape(const char *text, const char *key) {
    const dlp_ints dims = read_ints(text, key);
    dlp_shape shape = {0};
    EXPECT_OK(dlp_shape_from_range(dims.values, dims.count, &shape));
    return shape;
}

dlp_ints case_ints(const recorded_case *recorded, const char *key) {
    return read_ints(recorded->call, key);
}

int64_t case_int(const recorded_case *recorded, const char *key) {
    return case_ints(recorded, key).values[0];
}

bool case_has(const recorded_case *recorded, const char *word) {
    return find_word(recorded->call, word) != NULL;
}

/* Gathers the elements that `output` takes from a dense input. */
static void gather(const char *output, const view_layout *input, const uint8_t *data, uint8_t *gathered) {
    static int64_t taken[DLP_MAX_RANK][MAX_TAKEN];
    int32_t counts[DLP_MAX_RANK] = {0};
    const int32_t rank = input->shape.rank;
    const char *at = find_word(output, "take");
    EXPECT(at, "an output with elements must say which");
    int64_t total = 1;
    for (int32_t axis = 0; axis < rank; axis++) {
        counts[axis] = read_list(&at, taken[axis], MAX_TAKEN);
        total *= counts[axis];
    }
    EXPECT(total == dlp_shape_total_size(read_shape(output, "shape")), "take does not fill the shape");

    const dlp_ints order = read_ints(output, "order");
    const int64_t size = dlp_dtype_size(input->dtype);
    for (int64_t element = 0; element < total; element++) {
        int64_t rest = element;
        int64_t source = 0;
        for (int32_t i = rank - 1; i >= 0; i--) {
            const int64_t axis = order.count ? order.values[i] : i;
            EXPECT(axis >= 0 && axis < rank && counts[axis] > 0, "order names no axis");
            source += taken[axis][rest % counts[axis]] * input->strides[axis];
            rest /= counts[axis];
        }
        memcpy(gathered + element * size, data + source * size, (size_t)size);
    }
}

static void expect_output(const char *form, const dlp_tensor *tensor, const char *output,
                          const view_layout *input, const uint8_t *data) {
    EXPECT_SHAPE(tensor->shape, read_shape(output, "shape"));
    EXPECT(tensor->dtype == input->dtype, "%s: the type became %s", form, dlp_dtype_name(tensor->dtype));
    const int64_t bytes = dlp_tensor_bytes(tensor);
    uint8_t *got = allocate_bytes(bytes);
    uint8_t *wanted = allocate_bytes(bytes);
    EXPECT_OK(dlp_tensor_download(tensor, got, bytes));
    if (bytes > 0)
        gather(output, input, data, wanted);
    expect_same_bytes(form, got, wanted, bytes);
    free(got);
    free(wanted);
}

static void expect_refusal(const char *form, dlp_status status) {
    EXPECT(status == DLP_INVALID_ARGUMENT || status == DLP_UNSUPPORTED, "%s: wanted a refusal, got \"%s\"",
           form, dlp_status_name(status));
}

void expect_recorded_result(const recorded_case *recorded, const test_operator *op, const void *params) {
    const view_layout layout = dense_layout(recorded->dtype, read_shape(recorded->call, "input"));
    uint8_t *data = allocate_bytes(layout.buffer_bytes);
    random_fill(&(random_source){0}, data, layout.buffer_bytes);
    dlp_context *context = target_context(recorded->target);
    dlp_tensor input = {0};
    EXPECT_OK(dlp_tensor_create(context, layout.dtype, layout.shape, data, &input));

    dlp_shape shapes[MAX_OPERANDS] = {0};
    dlp_tensor outputs[MAX_OPERANDS] = {0};
    dlp_tensor views[MAX_OPERANDS] = {0};
    if (find_word(recorded->outputs[0], "refused")) {
        expect_refusal("shape", op->shape(&input.shape, params, shapes));
        expect_refusal("operator", op->run(context, &input, params, outputs));
        EXPECT(!outputs[0].buffer, "a refused call made an output");
        if (op->view)
            expect_refusal("view", op->view(&input, params, views));
    } else {
        EXPECT_OK(op->shape(&input.shape, params, shapes));
        EXPECT_OK(op->run(context, &input, params, outputs));
        if (op->view)
            EXPECT_OK(op->view(&input, params, views));
        for (int32_t i = 0; i < recorded->output_count; i++) {
            EXPECT_SHAPE(shapes[i], outputs[i].shape);
            expect_output("operator", &outputs[i], recorded->outputs[i], &layout, data);
            if (op->view)
                expect_output("view", &views[i], recorded->outputs[i], &layout, data);
            dlp_tensor_release(&outputs[i]);
        }
    }
    dlp_tensor_release(&input);
    free(data);
}

static void split_at_arrows(char *line, recorded_case *recorded) {
    recorded->call = line;
    for (char *arrow = strstr(line, " -> "); arrow; arrow = strstr(arrow + 1, " -> ")) {
        EXPECT(recorded->output_count < MAX_OPERANDS, "the case has too many outputs");
        *arrow = '\0';
        recorded->outputs[recorded->output_count++] = arrow + strlen(" -> ");
    }
    EXPECT(recorded->output_count > 0, "the case has no result");
}

void for_each_recorded_case(int32_t target, const char *name, void (*check)(const recorded_case *)) {
    char path[1024];
    snprintf(path, sizeof path, "%s/%s.txt", CASES_DIR, name);
    FILE *file = fopen(path, "r");
    EXPECT(file, "cannot open %s", path);

    const double share = target_at(target)->backend == DLP_BACKEND_OPENCL ? case_scale() / OPENCL_SHARE : 1;
    double due = 1;
    int32_t checked = 0;
    char line[8192];
    for (int32_t number = 1; fgets(line, sizeof line, file); number++) {
        if (line[0] == '#' || line[0] == '\n')
            continue;
        due += share;
        if (due < 1)
            continue;
        due -= 1;
        recorded_case recorded = {.target = target, .dtype = (dlp_dtype)(number % DLP_DTYPE_COUNT)};
        forget_case();
        describe_case("%s:%" PRId32 " as %s on %s", path, number, dlp_dtype_name(recorded.dtype),
                      target_at(target)->name);
        split_at_arrows(line, &recorded);
        check(&recorded);
        checked++;
    }
    fclose(file);
    EXPECT(checked > 0, "%s holds no case", path);
}
