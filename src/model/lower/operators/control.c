/* The operators that the executor runs itself, between segments. */
#include "model/lower/operator.h"

#define SEQUENCE(operation) .variant = (operation), .role = ROLE_SEQUENCE

/* Here a known input is one that the host reads. */
const model_operator dlpi_control_operators[] = {
    {"ConcatFromSequence", SEQUENCE(SEQUENCE_CONCAT), INPUTS(1, 1), .attributes = "axis:i new_axis:i=0|1"},
    {"If", INPUTS(1, 1), .more_outputs = MANY, .attributes = "then_branch:g else_branch:g",
     .known_inputs = INPUT(0), .role = ROLE_IF},
    {"Loop", INPUTS(0, MANY), .more_outputs = MANY, .attributes = "body:g",
     .known_inputs = INPUT(0) | INPUT(1), .role = ROLE_LOOP},
    {"Optional", SEQUENCE(OPTIONAL_MAKE), INPUTS(0, 1), .attributes = "type:y"},
    {"OptionalGetElement", SEQUENCE(OPTIONAL_GET), INPUTS(1, 1)},
    {"OptionalHasElement", SEQUENCE(OPTIONAL_HAS), INPUTS(0, 1)},
    {"Scan", INPUTS(1, MANY), .more_outputs = MANY, .role = ROLE_SCAN,
     .attributes = "body:g directions:I num_scan_inputs:i scan_input_axes:I scan_input_directions:I "
                   "scan_output_axes:I scan_output_directions:I"},
    {"SequenceAt", SEQUENCE(SEQUENCE_AT), INPUTS(2, 2), .known_inputs = INPUT(1)},
    {"SequenceConstruct", SEQUENCE(SEQUENCE_CONSTRUCT), INPUTS(1, MANY)},
    {"SequenceEmpty", SEQUENCE(SEQUENCE_CONSTRUCT), INPUTS(0, 0), .attributes = "dtype:i"},
    {"SequenceErase", SEQUENCE(SEQUENCE_ERASE), INPUTS(1, 2), .known_inputs = INPUT(1)},
    {"SequenceInsert", SEQUENCE(SEQUENCE_INSERT), INPUTS(2, 3), .known_inputs = INPUT(2)},
    {"SequenceLength", SEQUENCE(SEQUENCE_LENGTH), INPUTS(1, 1)},
    {"SequenceMap", INPUTS(1, MANY), .more_outputs = MANY, .attributes = "body:g", .role = ROLE_SEQUENCE_MAP},
    {"SplitToSequence", SEQUENCE(SEQUENCE_SPLIT), INPUTS(1, 2), .attributes = "axis:i keepdims:i",
     .known_inputs = INPUT(1)},
    {0},
};
