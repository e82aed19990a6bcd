/* The files that a run writes, and their names. */
#ifndef TOOL_MODEL_OUTPUT_FILES_H
#define TOOL_MODEL_OUTPUT_FILES_H

#include "files/files.h"
#include "model/session.h"

typedef struct output_files {
    const char *target;  /* -o: a folder, a file, or NULL */
    const char *drawing; /* --draw, or NULL */
    bool by_name;
    file_to_save *list; /* the outputs in order, if there is a target, and then any drawing */
    int32_t count;
} output_files;

/* Fills the list, and finds what can be known to fail before the model has run. */
bool name_output_files(const model_session *session, output_files *files);

/* `picture` is what was drawn on, or NULL. */
bool save_output_files(model_session *session, const output_files *files, const dlp_tensor *picture,
                       const colour_profile *colours);

void release_output_files(output_files *files);

#endif
