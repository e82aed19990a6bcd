/* Expressions and gathers that outgrow a processor's caches, and so are written past them. */
#include "support/host_array.h"
#include "support/suite.h"

#include <string.h>

enum {
    ROWS = 3001,
    COLUMNS = 1403, /* so that rows start at every alignment */
};

START_TEST(expression) {
    dlp_context *context = target_context(_i);
    dlp_tensor x = counting_tensor(context, DLP_SHAPE(ROWS, COLUMNS));
    dlp_tensor row = counting_tensor(context, DLP_SHAPE(COLUMNS));
    dlp_tensor output = {0};
    EXPECT_OK(dlp_binary(context, &x, &row, DLP_OP_SUB, &output));
    host_array got = download_array(&output);
    for (int32_t i = 0; i < ROWS * COLUMNS; i++)
        EXPECT(((int32_t *)got.data)[i] == i - i % COLUMNS, "element %" PRId32 " is wrong", i);
    free_arrays(&got, 1);
    dlp_tensor_release(&x);
    dlp_tensor_release(&row);
}
END_TEST

START_TEST(gather) {
    dlp_context *context = target_context(_i);
    int32_t rows[ROWS];
    for (int32_t i = 0; i < ROWS; i++)
        rows[i] = i * i % 50;
    dlp_tensor table = counting_tensor(context, DLP_SHAPE(50, COLUMNS));
    dlp_tensor indices = {0};
    dlp_tensor output = {0};
    EXPECT_OK(dlp_tensor_create(context, DLP_INT32, DLP_SHAPE(ROWS), rows, &indices));
    EXPECT_OK(dlp_gather(context, &table, &indices, &(dlp_gather_params){0}, &output));
    host_array got = download_array(&output);
    for (int32_t i = 0; i < ROWS * COLUMNS; i++)
        EXPECT(((int32_t *)got.data)[i] == rows[i / COLUMNS] * COLUMNS + i % COLUMNS,
               "element %" PRId32 " is wrong", i);
    free_arrays(&got, 1);
    dlp_tensor_release(&table);
    dlp_tensor_release(&indices);
}
END_TEST

void add_tests(TCase *tests) {
    for (int32_t target = 0; target < target_count(); target++) {
        const char *variant = target_at(target)->variant;
        if (variant && (strcmp(variant, "cpu") == 0 || strncmp(variant, "avx", 3) == 0)) {
            tcase_add_loop_test(tests, expression, target, target + 1);
            tcase_add_loop_test(tests, gather, target, target + 1);
        }
    }
}
