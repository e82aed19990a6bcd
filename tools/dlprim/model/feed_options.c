#include "model/feed_options.h"

#include "message.h"

#include <stdlib.h>
#include <string.h>

/* A symbol may hold '=' itself, so the last one counts. */
static void parse_dim(const option_spec *option, const char *text) {
    const char *equals = strrchr(text, '=');
    if (!equals)
        usage_error("--%s takes a name and a size, such as batch=4, not '%s'", option->name, text);
    int32_t size;
    parse_count(&(option_spec){.name = option->name, .target = &size}, equals + 1);
    parse_text_list(option, text);
}

option_spec input_option(feed_options *options) {
    return (option_spec){"input", "[NAME=]FILE", parse_text_list, &options->files,
                         "an array or a picture for a model's input: the named one, or the next"};
}

option_spec dim_option(feed_options *options) {
    return (option_spec){"dim", "NAME=N", parse_dim, &options->sizes,
                         "a size that the model leaves open, for inputs that are made up"};
}

bool names_symbol(const char *text, const char *symbol) {
    const size_t length = (size_t)(strrchr(text, '=') - text);
    return symbol && strlen(symbol) == length && strncmp(text, symbol, length) == 0;
}

int64_t given_size(const feed_options *options, const char *symbol) {
    for (int32_t i = options->sizes.count - 1; i >= 0; i--)
        if (names_symbol(options->sizes.values[i], symbol))
            return strtoll(strrchr(options->sizes.values[i], '=') + 1, NULL, 10);
    return -1;
}

char **possible_input_names(const feed_options *options) {
    const text_list *files = &options->files;
    int64_t most = 1;
    for (int32_t i = 0; i < files->count; i++)
        most += (int64_t)strlen(files->values[i]);
    char **names = allocate(most, sizeof *names);
    char **next = names;
    for (int32_t i = 0; names && i < files->count; i++)
        for (const char *end = strchr(files->values[i], '='); end; end = strchr(end + 1, '=')) {
            const size_t length = (size_t)(end - files->values[i]);
            if (!(*next = allocate((int64_t)length + 1, 1))) {
                free_names(names);
                return NULL;
            }
            memcpy(*next++, files->values[i], length);
        }
    return names;
}

void free_names(char **names) {
    for (char **name = names; name && *name; name++)
        free(*name);
    free(names);
}

void release_feed_options(feed_options *options) {
    free(options->files.values);
    free(options->sizes.values);
}
