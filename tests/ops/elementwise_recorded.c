/* The cases in cases/elementwise.txt, and what ONNX leaves undefined. */
#include "support/host_array.h"
#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_VALUES = 64,
    OPENCL_SAMPLE = 64, /* one case in so many runs in each schedule */
};

/* Such as "activate:5,2,3". */
typedef struct recorded_call {
    const char *name;
    double settings[3];
    dlp_dtype result;
} recorded_call;

/* Such as "int32(2,1)=4,-5". */
static host_array parse_array(char *text) {
    char *at = strchr(text, '(');
    *at++ = '\0';
    dlp_dtype dtype = 0;
    while (dtype < DLP_BOOL && strcmp(text, dlp_dtype_name(dtype)) != 0)
        dtype++;
    dlp_shape shape = {0};
    for (; *at != ')'; at += *at == ',')
        shape.dims[shape.rank++] = strtoll(at, &at, 10);
    at++;
    const int64_t count = dlp_shape_total_size(shape);
    if (is_float_dtype(dtype)) {
        double values[MOST_VALUES];
        for (int64_t i = 0; i < count; i++)
            values[i] = (float)strtod(at + 1, &at);
        return array_of_doubles(dtype, shape, values);
    }
    const host_array array = new_array(dtype, shape);
    for (int64_t i = 0; i < count; i++) {
        const uint64_t bits = strtoull(at + 1, &at, 10);
        memcpy(array.data + i * dlp_dtype_size(dtype), &bits, (size_t)dlp_dtype_size(dtype));
    }
    return array;
}

static dlp_status run_call(dlp_context *context, const dlp_tensor *in, const void *params,
                           dlp_tensor *output) {
    const recorded_call *call = params;
    const int32_t first = (int32_t)call->settings[0];
    if (strcmp(call->name, "gather") == 0)
        return dlp_gather(context, &in[0], &in[1], &(dlp_gather_params){first}, output);
    if (strcmp(call->name, "gather_elements") == 0)
        return dlp_gather_elements(context, &in[0], &in[1], &(dlp_gather_params){first}, output);
    if (strcmp(call->name, "gather_nd") == 0)
        return dlp_gather_nd(context, &in[0], &in[1], &(dlp_gather_nd_params){first}, output);
    if (strcmp(call->name, "scatter_nd") == 0)
        return dlp_scatter_nd(context, &in[0], &in[1], &in[2],
                              &(dlp_scatter_nd_params){(dlp_scatter_op)first}, output);
    dlp_op op = 0;
    while (op < DLP_OP_COUNT && strcmp(call->name, dlp_op_name(op)) != 0)
        op++;
    if (op == DLP_OP_CAST)
        return dlp_cast(context, in, call->result, output);
    if (op == DLP_OP_ACTIVATE)
        return dlp_activate(
            context, in,
            (dlp_activation){(dlp_activation_kind)first, (float)call->settings[1], (float)call->settings[2]},
            output);
    if (op == DLP_OP_SELECT)
        return dlp_select(context, &in[0], &in[1], &in[2], output);
    if (op != DLP_OP_CLIP)
        return op < DLP_OP_ADD ? dlp_unary(context, in, op, output)
                               : dlp_binary(context, &in[0], &in[1], op, output);
    dlp_expression e = {0};
    for (int32_t i = 0; i < 3; i++)
        dlp_term_input(&e, i);
    dlp_term_ternary(&e, op, 0, 1, 2);
    return dlp_evaluate(context, in, 3, &e, output);
}

static void check_line(int32_t target, char *line) {
    forget_case();
    describe_case("%s: %s", target_at(target)->name, line);
    recorded_call call = {.name = strtok(line, " ")};
    host_array arrays[5] = {0};
    int32_t count = 0;
    for (char *word = strtok(NULL, " \n"); word; word = strtok(NULL, " \n"))
        if (strcmp(word, "->") != 0)
            arrays[count++] = parse_array(word);
    EXPECT(count >= 2, "the case has no input and result");
    char *at = strchr(line, ':');
    for (int32_t i = 0; at && *at; i++) {
        *at = '\0';
        call.settings[i] = strtod(at + 1, &at);
    }
    call.result = arrays[count - 1].dtype;
    arrays[count] = run_dense(target_context(target), &(array_job){run_call, &call, arrays, count - 1});
    /* ONNX Runtime's own functions are approximations too. */
    const bool exact = strcmp(call.name, "cast") == 0 || call.result != DLP_FLOAT32;
    expect_arrays_agree(&arrays[count], &arrays[count - 1],
                        exact ? (float_margin){0} : (float_margin){.relative = 4, .absolute = 2});
    free_arrays(arrays, count + 1);
}

static bool is_sampled(int32_t target, int32_t number) {
    return target_at(target)->backend != DLP_BACKEND_OPENCL ||
           (number + 21 * target) % OPENCL_SAMPLE < case_scale();
}

START_TEST(as_onnx_runtime) {
    FILE *file = fopen(CASES_DIR "/elementwise.txt", "r");
    ck_assert_ptr_nonnull(file);
    char line[1024];
    int32_t number = 0;
    while (fgets(line, sizeof line, file))
        if (line[0] != '#' && is_sampled(_i, number++))
            check_line(_i, line);
    fclose(file);
    ck_assert_int_gt(number, 100);
}
END_TEST

/* elementwise_values.c holds the other targets to the reference on these values. */
START_TEST(where_onnx_is_silent) {
    char lines[][160] = {
        "div int32(3)=7,-2147483648,0 int32(3)=0,-1,0 -> int32(3)=0,-2147483648,0",
        "mod int64(2)=7,-9223372036854775808 int64(2)=0,-1 -> int64(2)=0,0",
        "pow int64(3)=3,0,0 int64(3)=39,-1,0 -> int64(3)=4052555153018976267,0,1",
        "cast float32(5)=nan,inf,-inf,300,-1.5 -> uint8(5)=0,255,0,255,0",
        "cast float32(3)=nan,3e9,-3e9 -> int32(3)=0,2147483647,-2147483648",
        "cast float32(3)=257,259,-inf -> bfloat16(3)=256,260,-inf",
        "scatter_nd:0 int8(2)=1,2 int32(3,1)=0,0,-2 int8(3)=7,8,9 -> int8(2)=9,2",
    };
    for (int32_t i = 0; i < COUNT_OF(lines); i++)
        check_line(_i, lines[i]);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, as_onnx_runtime);
    add_backend_test(tests, where_onnx_is_silent, DLP_BACKEND_REFERENCE);
}
