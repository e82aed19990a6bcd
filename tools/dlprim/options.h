/* A verb's options as one table, from which both getopt_long's input and --help are made. */
#ifndef TOOL_OPTIONS_H
#define TOOL_OPTIONS_H

#include <dlprim/dlprim.h>

typedef struct option_spec option_spec;

/* Stores `text` in option->target, or ends in usage_error. */
typedef void option_parser(const option_spec *option, const char *text);

/* A table ends with a zeroed entry. */
struct option_spec {
    const char *name;
    const char *value; /* as --help shows it, or NULL for a flag */
    option_parser *parse;
    void *target;
    const char *help;
};

/* The values of an option that may be repeated. The verb frees `values`. */
typedef struct text_list {
    int32_t count;
    const char **values;
} text_list;

typedef struct command_spec {
    const char *help;           /* the usage lines and the description */
    const option_spec *options; /* the verb's own */
    const option_spec *shared;  /* those it has in common with other verbs, or NULL */
    bool takes_operand;
    const option_spec *group; /* one more table, shown after the verb's own, or NULL */
    text_list *operands;      /* where a verb that takes any number wants them, or NULL */
} command_spec;

/* Applies the options in argv, whose first entry is the verb, and returns the operand or NULL.
 * Exits after --help or wrong usage. */
const char *parse_command(int argc, char **argv, const command_spec *command);

/* A list of any length. The verb frees `values`. */
typedef struct long_list {
    int32_t count;
    int64_t *values;
} long_list;

option_parser parse_flag;      /* bool */
option_parser parse_text;      /* const char * */
option_parser parse_int32;     /* int32_t */
option_parser parse_int64;     /* int64_t */
option_parser parse_count;     /* int32_t, from 1 to a million */
option_parser parse_mask;      /* uint32_t */
option_parser parse_seed;      /* uint64_t, but not 0, which the library takes for no seed */
option_parser parse_fraction;  /* float, from 0 to 1 */
option_parser parse_choice;    /* int32_t: the position of the text in option->value, as in "a|b|c" */
option_parser parse_size;      /* int64_t[2], from "HxW" */
option_parser parse_ints;      /* dlp_ints, from "A,B" */
option_parser parse_long_list; /* long_list, from "A,B" */
option_parser parse_text_list; /* text_list, which grows by one */

#endif
