#include "model/unsupported.h"

#include "message.h"
#include "text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MOST_PLACES_SHOWN 5

typedef const dlp_unsupported *entry;

/* Places with one reason stay in the model's order. */
static int by_reason(const void *left, const void *right) {
    entry a = *(const entry *)left;
    entry b = *(const entry *)right;
    const int order = strcmp(a->reason, b->reason);
    return order ? order : (a > b) - (a < b);
}

static void print_place(entry place) {
    if (!place->node && !place->tensor)
        return;
    fputs(place->node ? "    node '" : "    tensor '", stdout);
    print_name(place->node ? place->node : place->tensor);
    putchar('\'');
    if (place->node) {
        fputs(" (", stdout);
        print_name(place->op_type);
        fputs(" of ", stdout);
        print_name(place->domain);
        if (place->version)
            printf(", version %" PRId64, place->version);
        putchar(')');
    }
    if (place->subgraph) {
        fputs(" in ", stdout);
        print_name(place->subgraph);
    }
    putchar('\n');
}

bool print_unsupported(const dlp_inspection *file) {
    const int32_t count = file->unsupported_count;
    entry *sorted = allocate(count, sizeof(entry));
    if (!sorted)
        return false;
    for (int32_t i = 0; i < count; i++)
        sorted[i] = &file->unsupported[i];
    qsort(sorted, (size_t)count, sizeof(entry), by_reason);
    puts("\nNot supported, so the model cannot be run");
    for (int32_t first = 0, end = 0; first < count; first = end) {
        fputs("  ", stdout);
        print_name(sorted[first]->reason);
        putchar('\n');
        for (; end < count && strcmp(sorted[end]->reason, sorted[first]->reason) == 0; end++)
            if (end - first < MOST_PLACES_SHOWN)
                print_place(sorted[end]);
        if (end - first > MOST_PLACES_SHOWN)
            printf("    and %" PRId32 " more, which --json lists\n", end - first - MOST_PLACES_SHOWN);
    }
    free(sorted);
    return true;
}

void json_unsupported(json_writer *json, const dlp_inspection *file) {
    json_open(json, "unsupported", '[');
    for (entry place = file->unsupported; place < file->unsupported + file->unsupported_count; place++) {
        json_open(json, NULL, '{');
        json_string(json, "reason", place->reason);
        json_string(json, "operator", place->op_type);
        json_string(json, "domain", place->domain);
        if (place->version)
            json_integer(json, "version", place->version);
        else
            json_string(json, "version", NULL);
        json_string(json, "attribute", place->attribute);
        json_string(json, "node", place->node);
        json_string(json, "tensor", place->tensor);
        json_string(json, "subgraph", place->subgraph);
        json_close(json, '}');
    }
    json_close(json, ']');
}
