/* The options that say what a model's inputs are. */
#ifndef TOOL_MODEL_FEED_OPTIONS_H
#define TOOL_MODEL_FEED_OPTIONS_H

#include "options.h"

typedef struct feed_options {
    text_list files; /* [NAME=]FILE */
    text_list sizes; /* SYMBOL=N */
    bool is_shared;  /* by several models, so it has no files, and each need not use every size */
} feed_options;

/* --input and --dim. */
option_spec input_option(feed_options *options);
option_spec dim_option(feed_options *options);

/* What --dim gave for a symbol, or -1. */
int64_t given_size(const feed_options *options, const char *symbol);

/* Whether `text`, one of `sizes`, is about this symbol, which may be NULL. */
bool names_symbol(const char *text, const char *symbol);

/* All that comes before any '=' in `files`, up to a NULL. NULL after a failure. */
char **possible_input_names(const feed_options *options);
void free_names(char **names);

void release_feed_options(feed_options *options);

#endif
