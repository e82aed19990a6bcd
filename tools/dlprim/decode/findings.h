/* What a detector or a segmenter found in a picture, for --decode and --draw. */
#ifndef TOOL_DECODE_FINDINGS_H
#define TOOL_DECODE_FINDINGS_H

#include "decode/layouts.h"
#include "frame_options.h"
#include "model/classes.h"
#include "model/session.h"

/* Each may be NOT_GIVEN. */
typedef struct decode_options {
    int32_t layout; /* an output_layout */
    float threshold, iou;
} decode_options;

static inline bool is_decoded(const decode_options *options) {
    return options->layout != NOT_GIVEN;
}

/* An object, or a class of a mask. */
typedef struct finding {
    int64_t class_index;
    const char *label; /* NULL without labels */
    double share;      /* an object's score, or the part of the region that a class covers */
    dlp_box box;       /* an object's, in the picture's pixels */
    int32_t region;
} finding;

typedef struct findings {
    output_layout layout;
    finding *list; /* by region, and then the largest share first */
    int32_t count;
    const dlp_tensor *picture; /* the session's, if it kept one to draw on */
} findings;

/* Refuses a session in which no input is a picture. The first that is one is the one that counts. */
bool check_picture_fed(const model_session *session);

/* Reads the outputs of the last run, and draws on the original picture if that was kept. */
bool decode_outputs(const model_session *session, const decode_options *options, const ranking *labels,
                    findings *found);

void print_findings(const findings *found);
void json_findings(json_writer *json, const findings *found);
void release_findings(findings *found);

#endif
