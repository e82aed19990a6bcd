#include "model/classes.h"

#include "files/text_file.h"
#include "message.h"
#include "model/precision.h"
#include "text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SUM_TOLERANCE 0.01 /* wide enough for a softmax in float16 */

/* Ends the line, and returns the next. CR alone is a line end too, but several before an LF are one. */
static char *cut_line(char *line) {
    char *end = line + strcspn(line, "\r\n");
    char *past_returns = end + strspn(end, "\r");
    char *next = *past_returns == '\n' ? past_returns + 1 : end + (*end != '\0');
    *end = '\0';
    return next;
}

bool load_labels(const char *path, ranking *classes) {
    classes->text = load_text(path);
    if (!classes->text)
        return false;
    const char *end = strchr(classes->text, '\0');
    while (end > classes->text && strchr(" \t\r\n", end[-1]))
        end--;
    for (char *line = classes->text; line < end; line = cut_line(line)) {
        char **labels = grow(classes->labels, classes->label_count, sizeof *labels);
        if (!labels)
            return false;
        classes->labels = labels;
        labels[classes->label_count++] = line;
    }
    return classes->label_count > 0 || FAIL("%s: the file is empty", path);
}

/* NaN goes last, and a tie to the lower index. */
static int compare_guesses(const void *left, const void *right) {
    const guess *a = left;
    const guess *b = right;
    if (isgreater(a->score, b->score) || isless(a->score, b->score))
        return a->score > b->score ? -1 : 1;
    if (!isnan(a->score) != !isnan(b->score))
        return isnan(a->score) ? 1 : -1;
    return (a->index > b->index) - (a->index < b->index);
}

static void rank_row(const float *scores, int64_t count, guess *row) {
    for (int64_t i = 0; i < count; i++)
        row[i] = (guess){i, scores[i], scores[i]};
    qsort(row, (size_t)count, sizeof *row, compare_guesses);
    double sum = 0;
    double exp_sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += row[i].score;
        exp_sum += exp(row[i].score - row[0].score);
    }
    if (row[count - 1].score >= 0 && fabs(sum - 1) <= SUM_TOLERANCE)
        return;
    for (int64_t i = 0; i < count; i++)
        row[i].probability = exp(row[i].score - row[0].score) / exp_sum;
}

bool rank_classes(dlp_context *context, const dlp_tensor *scores, int32_t top, ranking *classes) {
    const int64_t total = dlp_shape_total_size(scores->shape);
    int64_t count = 1;
    for (int32_t axis = scores->shape.rank - 1; axis >= 0 && count == 1; axis--)
        count = scores->shape.dims[axis];
    if (total == 0 || count < 2)
        return FAIL("the first output has the shape %s, so there are no classes to rank",
                    dlp_shape_print(scores->shape).text);
    if (classes->labels && classes->label_count != count)
        return FAIL("the model has %" PRId64 " classes, but there are %" PRId32 " labels%s", count,
                    classes->label_count,
                    scores->shape.rank > 2 ? "; for boxes or a mask, add --decode=auto" : "");
    classes->rows = total / count;
    classes->top = top < count ? top : count;
    classes->guesses = allocate(classes->rows * classes->top, sizeof *classes->guesses);
    float *values = classes->guesses ? allocate(total, sizeof *values) : NULL;
    guess *row = values ? allocate(count, sizeof *row) : NULL;
    const bool good = row && download_floats(context, scores, values);
    for (int64_t i = 0; good && i < classes->rows; i++) {
        rank_row(values + i * count, count, row);
        memcpy(classes->guesses + i * classes->top, row, (size_t)classes->top * sizeof *row);
    }
    free(row);
    free(values);
    return good;
}

void print_classes(const ranking *classes) {
    for (int64_t i = 0; i < classes->rows * classes->top; i++) {
        const guess *best = &classes->guesses[i];
        if (i > 0 && i % classes->top == 0)
            putchar('\n');
        printf("%5.1f%%  %4" PRId64 "%s", 100 * best->probability, best->index, classes->labels ? "  " : "");
        if (classes->labels)
            print_name(classes->labels[best->index]);
        putchar('\n');
    }
}

void json_classes(json_writer *json, const ranking *classes) {
    json_open(json, "top", '[');
    const guess *best = classes->guesses;
    for (int64_t row = 0; row < classes->rows; row++) {
        json_open(json, NULL, '[');
        for (int64_t i = 0; i < classes->top; i++, best++) {
            json_open(json, NULL, '{');
            json_integer(json, "class", best->index);
            json_string(json, "label", classes->labels ? classes->labels[best->index] : NULL);
            json_number(json, "score", best->score);
            json_number(json, "probability", best->probability);
            json_close(json, '}');
        }
        json_close(json, ']');
    }
    json_close(json, ']');
}

void release_ranking(ranking *classes) {
    free(classes->text);
    free(classes->labels);
    free(classes->guesses);
}
