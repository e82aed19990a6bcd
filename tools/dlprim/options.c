#include "options.h"

#include "message.h"

#include <assert.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_OPTIONS 48
#define HELP_COLUMN 30
#define MAX_COUNT 1000000
#define FIRST_LONG_CODE 256 /* past every short option's letter */
#define OPERAND_CODE 1      /* what getopt_long returns for an operand when its letters start with '-' */

/* The only options that also have a one-letter form, which is their initial. */
static bool has_letter(const char *name) {
    return strcmp(name, "input") == 0 || strcmp(name, "output") == 0 || strcmp(name, "help") == 0;
}

static void print_option(const char *name, const char *value, const char *help) {
    int width = has_letter(name) ? printf("  -%c, --%s", name[0], name) : printf("      --%s", name);
    if (value)
        width += printf("=%s", value);
    if (width >= HELP_COLUMN) {
        putchar('\n');
        width = 0;
    }
    printf("%*s%s\n", HELP_COLUMN - width, "", help);
}

static _Noreturn void print_help(const char *help, const option_spec *const *specs, int32_t count) {
    printf("%s\nOptions:\n", help);
    for (int32_t i = 0; i < count; i++)
        print_option(specs[i]->name, specs[i]->value, specs[i]->help);
    print_option("help", NULL, "show this text");
    exit(EXIT_SUCCESS);
}

static int32_t append_specs(const option_spec **specs, int32_t count, const option_spec *table) {
    for (; table && table->name; table++) {
        assert(count < MAX_OPTIONS);
        specs[count++] = table;
    }
    return count;
}

static void take_operand(const command_spec *command, const char *verb, const char *text,
                         const char **operand) {
    if (command->operands) {
        parse_text_list(&(option_spec){.target = command->operands}, text);
        return;
    }
    if (*operand || !command->takes_operand)
        usage_error("unexpected argument '%s'; see 'dlprim %s --help'", text, verb);
    *operand = text;
}

const char *parse_command(int argc, char **argv, const command_spec *command) {
    const option_spec *specs[MAX_OPTIONS];
    int32_t count = append_specs(specs, 0, command->options);
    count = append_specs(specs, count, command->group);
    count = append_specs(specs, count, command->shared);

    struct option longs[MAX_OPTIONS + 2] = {{0}};
    for (int32_t i = 0; i < count; i++)
        longs[i] = (struct option){specs[i]->name, specs[i]->value ? required_argument : no_argument, NULL,
                                   has_letter(specs[i]->name) ? specs[i]->name[0] : FIRST_LONG_CODE + i};
    longs[count] = (struct option){"help", no_argument, NULL, 'h'};

    const char *operand = NULL;
    for (int at = optind, code; (code = getopt_long(argc, argv, "-:hi:o:", longs, NULL)) != -1; at = optind) {
        int32_t i = 0;
        while (i < count && longs[i].val != code)
            i++;
        if (i < count)
            specs[i]->parse(specs[i], optarg);
        else if (code == OPERAND_CODE)
            take_operand(command, argv[0], optarg, &operand);
        else if (code == 'h')
            print_help(command->help, specs, count);
        else if (code == ':')
            usage_error("%s needs a value", argv[at]);
        else
            usage_error("unknown option '%s'; see 'dlprim %s --help'", argv[at], argv[0]);
    }
    for (; optind < argc; optind++)
        take_operand(command, argv[0], argv[optind], &operand);
    return operand;
}

/* Reads exactly `count` integers with `separator` between them. */
static bool read_integers(const char *text, char separator, int32_t count, int64_t *values) {
    for (int32_t i = 0; i < count; i++) {
        char *end;
        errno = 0;
        values[i] = strtoll(text, &end, 10);
        if (errno || end == text || *end != (i + 1 < count ? separator : '\0'))
            return false;
        text = end + 1;
    }
    return true;
}

static int64_t read_in_range(const option_spec *option, const char *text, int64_t least, int64_t most) {
    int64_t value;
    if (!read_integers(text, '\0', 1, &value) || value < least || value > most)
        usage_error("--%s takes an integer from %" PRId64 " to %" PRId64 ", not '%s'", option->name, least,
                    most, text);
    return value;
}

static int32_t list_length(const char *text) {
    int32_t count = *text != '\0';
    for (; *text; text++)
        count += *text == ',';
    return count;
}

static void read_list(const option_spec *option, const char *text, int32_t count, int64_t *values) {
    if (!read_integers(text, ',', count, values))
        usage_error("--%s takes 64-bit integers with commas between them, not '%s'", option->name, text);
}

void parse_flag(const option_spec *option, const char *text) {
    (void)text;
    *(bool *)option->target = true;
}

void parse_text(const option_spec *option, const char *text) {
    *(const char **)option->target = text;
}

void parse_int32(const option_spec *option, const char *text) {
    *(int32_t *)option->target = (int32_t)read_in_range(option, text, INT32_MIN, INT32_MAX);
}

void parse_int64(const option_spec *option, const char *text) {
    *(int64_t *)option->target = read_in_range(option, text, INT64_MIN, INT64_MAX);
}

void parse_count(const option_spec *option, const char *text) {
    *(int32_t *)option->target = (int32_t)read_in_range(option, text, 1, MAX_COUNT);
}

void parse_mask(const option_spec *option, const char *text) {
    *(uint32_t *)option->target = (uint32_t)read_in_range(option, text, 0, UINT32_MAX);
}

void parse_seed(const option_spec *option, const char *text) {
    char *end;
    errno = 0;
    const uint64_t seed = strtoull(text, &end, 10);
    if (errno || *end || seed == 0 || strchr(text, '-'))
        usage_error("--%s takes an integer from 1 to %" PRIu64 ", not '%s'", option->name, UINT64_MAX, text);
    *(uint64_t *)option->target = seed;
}

void parse_fraction(const option_spec *option, const char *text) {
    char *end;
    const float value = strtof(text, &end);
    if (end == text || *end || !(value >= 0 && value <= 1))
        usage_error("--%s takes a number from 0 to 1, not '%s'", option->name, text);
    *(float *)option->target = value;
}

void parse_choice(const option_spec *option, const char *text) {
    const char *choice = option->value;
    for (int32_t position = 0; *choice; position++) {
        size_t length = strcspn(choice, "|");
        if (length == strlen(text) && strncmp(choice, text, length) == 0) {
            *(int32_t *)option->target = position;
            return;
        }
        choice += length + (choice[length] == '|');
    }
    usage_error("--%s takes %s, not '%s'", option->name, option->value, text);
}

void parse_size(const option_spec *option, const char *text) {
    if (!read_integers(text, 'x', 2, option->target))
        usage_error("--%s takes a height and a width, such as 480x640, not '%s'", option->name, text);
}

void parse_ints(const option_spec *option, const char *text) {
    dlp_ints *list = option->target;
    list->count = list_length(text);
    if (list->count > DLP_MAX_INTS)
        usage_error("--%s has %" PRId32 " entries; the limit is %d", option->name, list->count, DLP_MAX_INTS);
    read_list(option, text, list->count, list->values);
}

void parse_long_list(const option_spec *option, const char *text) {
    long_list *list = option->target;
    free(list->values);
    list->count = list_length(text);
    list->values = allocate(list->count, sizeof *list->values);
    if (!list->values)
        exit(EXIT_FAILURE);
    read_list(option, text, list->count, list->values);
}

void parse_text_list(const option_spec *option, const char *text) {
    text_list *list = option->target;
    list->values = grow(list->values, list->count, sizeof *list->values);
    if (!list->values)
        exit(EXIT_FAILURE);
    list->values[list->count++] = text;
}
