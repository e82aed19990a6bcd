/* NumPy's index text, as slice parameters. */
#include <dlprim/slice.h>

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

typedef struct scanner {
    const char *text, *at;
} scanner;

static void skip_space(scanner *scan) {
    scan->at += strspn(scan->at, " \t\r\n");
}

static bool take_word(scanner *scan, const char *word) {
    skip_space(scan);
    if (strncmp(scan->at, word, strlen(word)) != 0)
        return false;
    scan->at += strlen(word);
    return true;
}

/* Python's integers have no limit; strtoll saturates, which clamps the same way. */
static bool take_number(scanner *scan, int64_t *number) {
    skip_space(scan);
    char *end = NULL;
    const int64_t value = strtoll(scan->at, &end, 10);
    if (end == scan->at)
        return false;
    *number = value;
    scan->at = end;
    return true;
}

static dlp_status expected(const scanner *scan, const char *what) {
    if (!*scan->at)
        return INVALID("expected %s at the end of '%.200s'", what, scan->text);
    return INVALID("expected %s at '%.40s' in '%.200s'", what, scan->at, scan->text);
}

/* A bound may be left out, or spelt None. */
static bool take_bound(scanner *scan, int64_t *bound) {
    return !take_word(scan, "None") && take_number(scan, bound);
}

static dlp_status parse_entry(scanner *scan, dlp_slice_params *params) {
    const int32_t entry = params->begin.count;
    if (entry == DLP_MAX_INTS)
        return INVALID("'%.200s' has more than %d entries", scan->text, DLP_MAX_INTS);
    const uint32_t bit = 1U << entry;
    params->begin.count = params->end.count = params->stride.count = entry + 1;
    params->stride.values[entry] = 1;

    if (take_word(scan, "...") || take_word(scan, "Ellipsis")) {
        if (params->ellipsis_mask)
            return INVALID("'%.200s' has more than one ellipsis", scan->text);
        params->ellipsis_mask = bit;
        return DLP_OK;
    }
    const bool none = take_word(scan, "None") || take_word(scan, "np.newaxis") || take_word(scan, "newaxis");
    const bool has_begin = !none && take_number(scan, &params->begin.values[entry]);
    if (!take_word(scan, ":")) {
        if (!none && !has_begin)
            return expected(scan, "a whole number, a range, None or ...");
        *(none ? &params->new_axis_mask : &params->shrink_mask) |= bit;
        return DLP_OK;
    }
    if (!has_begin)
        params->begin_mask |= bit;
    if (!take_bound(scan, &params->end.values[entry]))
        params->end_mask |= bit;
    if (take_word(scan, ":") && take_bound(scan, &params->stride.values[entry]) &&
        params->stride.values[entry] == 0)
        return INVALID("'%.200s' has a stride of 0", scan->text);
    return DLP_OK;
}

static bool at_close(scanner *scan) {
    skip_space(scan);
    return *scan->at == '\0' || *scan->at == ']';
}

static dlp_status parse(const char *index, dlp_slice_params *params) {
    REQUIRE_POINTER(index);
    REQUIRE_POINTER(params);
    scanner scan = {index, index};
    dlp_slice_params parsed = {0};
    const bool bracketed = take_word(&scan, "[");
    if (!take_word(&scan, "()")) {
        do
            TRY(parse_entry(&scan, &parsed));
        while (take_word(&scan, ",") && !at_close(&scan));
    }
    if (bracketed && !take_word(&scan, "]"))
        return expected(&scan, "a comma or ]");
    skip_space(&scan);
    if (*scan.at)
        return expected(&scan, "a comma or the end");
    *params = parsed;
    return DLP_OK;
}

dlp_status dlp_slice_parse(const char *index, dlp_slice_params *params) {
    return dlpi_within("slice_parse", parse(index, params));
}
