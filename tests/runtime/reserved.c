/* A program built for a later version may set a field that this one does not know, and is then refused. */
#include "support/suite.h"

#define EXPECT_TOO_NEW(call) EXPECT_FAILURE(DLP_UNSUPPORTED, call, "reserved")
#define LATER .reserved[2] = 1

START_TEST(every_options_struct_refuses_a_later_field) {
    dlp_context *context = NULL;
    EXPECT_TOO_NEW(dlp_context_create(&(dlp_context_options){LATER}, &context));
    context = reference_context();
    dlp_tensor x;
    dlp_tensor y = {0};
    dlp_weights *packed = NULL;
    EXPECT_OK(dlp_tensor_create(context, DLP_FLOAT32, DLP_SHAPE(1, 1, 1, 1), &(float){1}, &x));
    EXPECT_TOO_NEW(dlp_resize(context, &x, &(dlp_resize_params){LATER}, &y));
    EXPECT_TOO_NEW(dlp_resize_axes(context, &x, &(dlp_resize_axes_params){LATER}, &y));
    EXPECT_TOO_NEW(dlp_pool(context, &x, &(dlp_pool_params){LATER}, &y));
    EXPECT_TOO_NEW(dlp_preprocess_shape(x.shape, &(dlp_preprocess_params){LATER}, &y.shape));
    EXPECT_TOO_NEW(dlp_conv(context, &x, &x, &(dlp_conv_params){LATER}, &y));
    EXPECT_TOO_NEW(dlp_conv(context, &x, &x, &(dlp_conv_params){.epilogue = {LATER}}, &y));
    EXPECT_TOO_NEW(dlp_conv_pack(context, &x, &(dlp_conv_params){LATER}, &packed));
    EXPECT_TOO_NEW(dlp_matmul(context, &x, &x, &(dlp_matmul_params){LATER}, &y));
    EXPECT_TOO_NEW(dlp_matmul_pack(context, &x, &(dlp_matmul_params){LATER}, &packed));
    ck_assert(!y.buffer && !packed);
    dlp_tensor_release(&x);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, every_options_struct_refuses_a_later_field);
}
