/* A classifier's best guesses, for --top and --labels. */
#ifndef TOOL_MODEL_CLASSES_H
#define TOOL_MODEL_CLASSES_H

#include "json.h"

typedef struct guess {
    int64_t index;
    double score;       /* as the model gave it */
    double probability; /* the score, after a softmax unless the row already sums to 1 */
} guess;

typedef struct ranking {
    char *text;    /* the file of labels, cut into lines */
    char **labels; /* NULL without such a file */
    int32_t label_count;
    guess *guesses; /* `top` for each row, best first */
    int64_t rows, top;
} ranking;

/* Reads one label from each line. Blank lines after the last do not count. */
bool load_labels(const char *path, ranking *classes);

/* Ranks along the last axis that is longer than 1. */
bool rank_classes(dlp_context *context, const dlp_tensor *scores, int32_t top, ranking *classes);

void print_classes(const ranking *classes);
void json_classes(json_writer *json, const ranking *classes);
void release_ranking(ranking *classes);

#endif
