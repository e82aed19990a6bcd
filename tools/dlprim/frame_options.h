/* The options that turn a picture or a camera frame into a network's input, for preprocess and run alike. */
#ifndef TOOL_FRAME_OPTIONS_H
#define TOOL_FRAME_OPTIONS_H

#include "files/colour_profile.h"
#include "json.h"
#include "options.h"

#define NOT_GIVEN (-1)
#define SIZE_NOT_GIVEN INT64_MIN
#define FRAME_OPTION_COUNT 16

typedef struct frame_options {
    dlp_preprocess_params params; /* the fields that an option sets directly */
    int64_t size[2], frame_size[2];
    dlp_shape raw_shape;
    const dlp_shape *raw_frame; /* raw_shape if there is a --frame-size, and otherwise NULL */
    int32_t pixels, matrix, filter, dtype, layout; /* places among each option's choices */
    int32_t multiple;                              /* of the sides that a model leaves open; 0 for any */
    bool keeps_original;                           /* of a picture that feeds a model, to draw on */
    dlp_region *regions;
    const char *chroma_files[2];
    dlp_tensor chroma[2];
    colour_profile *profile; /* if not NULL, gets that of the picture that feeds a model's first input */
    option_spec specs[FRAME_OPTION_COUNT + 1];
} frame_options;

/* Sets the defaults, and the table of options, which points into the struct. */
void init_frame_options(frame_options *options);

/* Sets `raw_frame` once the options are parsed. Exits after wrong usage. */
void describe_raw_frame(frame_options *options);

/* Reads the planes of --chroma and --chroma-v, if they were given. */
bool load_chroma(dlp_context *context, frame_options *options);

void release_frame_options(frame_options *options);

/* The parameters for one input, and the view of it that they apply to. Without --pixels, the channels of a
 * picture say what it is. Alpha is ignored. */
dlp_preprocess_params fit_frame(const frame_options *options, const dlp_tensor *input, dlp_tensor *frame);

/* The member "transforms", which map boxes back to the frame. */
void json_transforms(json_writer *json, dlp_shape frame, const dlp_preprocess_params *params);

#endif
