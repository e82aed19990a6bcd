/* DLPack, against its own header: the library spells the layout out for itself. */
#include "support/suite.h"

#include <dlpack/dlpack.h>
#include <pthread.h>

#ifndef DLPACK_MAJOR_VERSION /* Debian 12's header is older than 1.0 */
#define DLPACK_FLAG_BITMASK_READ_ONLY 1U
struct DLManagedTensorVersioned {
    struct {
        uint32_t major, minor;
    } version;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    DLTensor dl_tensor;
};
#endif
typedef struct DLManagedTensorVersioned versioned_tensor;

static int32_t values[] = {0, 1, 2, 3, 4, 5, 6, 7};
static int64_t two_by_three[] = {2, 3};
static int32_t deletions;

static void count_deletion(DLManagedTensor *managed) {
    ++*(int32_t *)managed->manager_ctx;
}

static DLManagedTensor host_matrix(void) {
    deletions = 0;
    return (DLManagedTensor){
        {values, {kDLCPU, 0}, 2, {kDLInt, 32, 1}, two_by_three, NULL, 0}, &deletions, count_deletion};
}

START_TEST(an_import_shares_memory_until_its_last_user_is_gone) {
    dlp_context *context = target_context(_i);
    DLManagedTensor managed = host_matrix();
    int32_t changing[] = {0, 1, 2, 3, 4, 5, 6};
    managed.dl_tensor.data = changing;
    managed.dl_tensor.byte_offset = 4;
    dlp_tensor input;
    dlp_tensor output = {0};
    dlp_plan *plan = NULL;
    EXPECT_OK(dlp_tensor_from_dlpack(context, &managed, &input));
    EXPECT_OK(dlp_plan_begin(context));
    EXPECT_OK(dlp_copy(context, &input, &output));
    EXPECT_OK(dlp_plan_end(context, &plan));
    dlp_tensor_release(&input);
    changing[1] = 99;
    EXPECT_OK(dlp_plan_run(plan));
    EXPECT_VALUES(&output, 99, 2, 3, 4, 5, 6);
    ck_assert_int_eq(deletions, 0);
    dlp_plan_release(plan);
    ck_assert_int_eq(deletions, 1);
    dlp_tensor_release(&output);
}
END_TEST

START_TEST(an_import_may_be_reversed_scalar_or_empty) {
    dlp_context *context = target_context(_i);
    DLManagedTensor managed = host_matrix();
    dlp_tensor tensor;
    managed.dl_tensor.data = &values[7];
    managed.dl_tensor.strides = (int64_t[]){-1, -3};
    EXPECT_OK(dlp_tensor_from_dlpack(context, &managed, &tensor));
    EXPECT_VALUES(&tensor, 7, 4, 1, 6, 3, 0);
    dlp_tensor_release(&tensor);

    managed.dl_tensor = (DLTensor){&values[5], {kDLCPU, 0}, 0, {kDLInt, 32, 1}, NULL, NULL, 0};
    EXPECT_OK(dlp_tensor_from_dlpack(context, &managed, &tensor));
    EXPECT_VALUES(&tensor, 5);
    dlp_tensor_release(&tensor);

    managed.dl_tensor = (DLTensor){NULL, {kDLCPU, 0}, 2, {kDLInt, 32, 1}, (int64_t[]){3, 0}, NULL, 0};
    EXPECT_OK(dlp_tensor_from_dlpack(context, &managed, &tensor));
    EXPECT_SHAPE(tensor.shape, DLP_SHAPE(3, 0));
    dlp_tensor_release(&tensor);
    ck_assert_int_eq(deletions, 3);
}
END_TEST

START_TEST(an_export_outlives_its_tensor_and_comes_back_the_same) {
    dlp_context *context = target_context(_i);
    const bool opencl = target_at(_i)->backend == DLP_BACKEND_OPENCL;
    dlp_tensor tensor = counting_tensor(context, DLP_SHAPE(3, 4));
    dlp_slice_params index;
    dlp_tensor view;
    DLManagedTensor *managed = NULL;
    EXPECT_OK(dlp_slice_parse("1:, ::-2", &index));
    EXPECT_OK(dlp_slice_view(&tensor, &index, &view));
    EXPECT_OK(dlp_tensor_to_dlpack(&view, &managed));
    const int64_t held = dlp_context_stats(context).device_bytes;
    dlp_tensor_release(&tensor);

    const DLTensor *seen = &managed->dl_tensor;
    ck_assert_int_eq(seen->device.device_type, opencl ? kDLOpenCL : kDLCPU);
    ck_assert(seen->ndim == 2 && seen->shape[0] == 2 && seen->shape[1] == 2);
    ck_assert(seen->strides[0] == 4 && seen->strides[1] == -2);
    ck_assert(opencl ? seen->byte_offset == 28 : seen->byte_offset == 0 && *(int32_t *)seen->data == 7);
    EXPECT_OK(dlp_tensor_from_dlpack(context, managed, &tensor));
    EXPECT_VALUES(&tensor, 7, 5, 11, 9);
    dlp_tensor_release(&tensor);
    ck_assert_int_eq(dlp_context_stats(context).device_bytes, held - 48);
}
END_TEST

static const DLDataType types[DLP_DTYPE_COUNT] = {
    [DLP_FLOAT32] = {kDLFloat, 32, 1},
    [DLP_FLOAT16] = {kDLFloat, 16, 1},
    [DLP_FLOAT64] = {kDLFloat, 64, 1},
    [DLP_BFLOAT16] = {kDLBfloat, 16, 1},
    [DLP_INT8] = {kDLInt, 8, 1},
    [DLP_INT16] = {kDLInt, 16, 1},
    [DLP_INT32] = {kDLInt, 32, 1},
    [DLP_INT64] = {kDLInt, 64, 1},
    [DLP_UINT8] = {kDLUInt, 8, 1},
    [DLP_UINT16] = {kDLUInt, 16, 1},
    [DLP_UINT32] = {kDLUInt, 32, 1},
    [DLP_UINT64] = {kDLUInt, 64, 1},
    [DLP_BOOL] = {6, 8, 1}, /* kDLBool, which is newer than Debian 12's header */
};

START_TEST(every_type_goes_both_ways) {
    dlp_tensor tensor;
    DLManagedTensor *managed = NULL;
    EXPECT_OK(dlp_tensor_create(reference_context(), (dlp_dtype)_i, DLP_SHAPE(2), NULL, &tensor));
    EXPECT_OK(dlp_tensor_to_dlpack(&tensor, &managed));
    dlp_tensor_release(&tensor);
    ck_assert_mem_eq(&managed->dl_tensor.dtype, &types[_i], sizeof types[_i]);
    EXPECT_OK(dlp_tensor_from_dlpack(reference_context(), managed, &tensor));
    ck_assert_int_eq(tensor.dtype, _i);
    dlp_tensor_release(&tensor);
}
END_TEST

#define EXPECT_REFUSED(status, change, word)                                                                 \
    do {                                                                                                     \
        DLManagedTensor managed = host_matrix();                                                             \
        dlp_tensor tensor;                                                                                   \
        managed.dl_tensor.change;                                                                            \
        EXPECT_FAILURE(status, dlp_tensor_from_dlpack(reference_context(), &managed, &tensor), word);        \
        EXPECT(deletions == 0 && !tensor.buffer, "a refused tensor was taken over");                         \
    } while (0)

START_TEST(a_refused_tensor_stays_the_callers) {
    int64_t vast_strides[] = {INT64_MAX, 1};
    int64_t negative_shape[] = {2, -3};
    EXPECT_REFUSED(DLP_UNSUPPORTED, dtype.code = kDLComplex, "code 5");
    EXPECT_REFUSED(DLP_UNSUPPORTED, dtype.lanes = 4, "4 lanes");
    EXPECT_REFUSED(DLP_UNSUPPORTED, device.device_type = kDLCUDA, "device type 2");
    EXPECT_REFUSED(DLP_UNSUPPORTED, device.device_type = kDLOpenCL, "not on OpenCL");
    EXPECT_REFUSED(DLP_INVALID_ARGUMENT, ndim = -1, "rank");
    EXPECT_REFUSED(DLP_INVALID_ARGUMENT, shape = negative_shape, "-3");
    EXPECT_REFUSED(DLP_INVALID_ARGUMENT, strides = vast_strides, "overflow");
    EXPECT_REFUSED(DLP_INVALID_ARGUMENT, byte_offset = UINT64_MAX, "byte_offset");
    EXPECT_REFUSED(DLP_INVALID_ARGUMENT, data = NULL, "NULL");
}
END_TEST

static void count_versioned_deletion(versioned_tensor *managed) {
    ++*(int32_t *)managed->manager_ctx;
}

START_TEST(the_versioned_form_keeps_a_tensor_read_only) {
    dlp_context *context = target_context(_i);
    versioned_tensor managed = {
        {2, 0}, &deletions, count_versioned_deletion, DLPACK_FLAG_BITMASK_READ_ONLY, host_matrix().dl_tensor};
    dlp_tensor tensor;
    EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_tensor_from_dlpack_versioned(context, &managed, &tensor),
                   "DLPack 2.0");
    managed.version.major = 1;
    managed.version.minor = 3;
    EXPECT_OK(dlp_tensor_from_dlpack_versioned(context, &managed, &tensor));
    EXPECT_VALUES(&tensor, 0, 1, 2, 3, 4, 5);

    dlp_tensor other = counting_tensor(context, DLP_SHAPE(2, 3));
    DLManagedTensor *unversioned = NULL;
    EXPECT_INVALID(dlp_copy(context, &other, &tensor), "read-only");
    EXPECT_INVALID(dlp_tensor_upload(&tensor, values, dlp_tensor_bytes(&tensor)), "read-only");
    EXPECT_INVALID(dlp_tensor_to_dlpack(&tensor, &unversioned), "read-only");
    EXPECT_OK(dlp_copy(context, &tensor, &other));
    dlp_tensor_release(&other);

    versioned_tensor *exported = NULL;
    EXPECT_OK(dlp_tensor_to_dlpack_versioned(&tensor, &exported));
    dlp_tensor_release(&tensor);
    ck_assert(exported->flags == DLPACK_FLAG_BITMASK_READ_ONLY && exported->dl_tensor.data == values);
    ck_assert_int_eq(deletions, 0);
    exported->deleter(exported);
    ck_assert_int_eq(deletions, 1);
}
END_TEST

static void *delete_export(void *exported) {
    ((versioned_tensor *)exported)->deleter(exported);
    return NULL;
}

/* As a framework's garbage collector does, while the context is in use. */
START_TEST(any_thread_may_delete_an_export) {
    dlp_context *context = new_context(_i);
    pthread_t threads[8];
    dlp_tensor kept = counting_tensor(context, DLP_SHAPE(2));
    for (int32_t i = 0; i < COUNT_OF(threads); i++) {
        dlp_tensor copy = {0};
        versioned_tensor *exported = NULL;
        EXPECT_OK(dlp_copy(context, &kept, &copy));
        EXPECT_OK(dlp_tensor_to_dlpack_versioned(i % 2 ? &kept : &copy, &exported));
        ck_assert(exported->version.major == 1 && exported->flags == 0 && exported->dl_tensor.shape[0] == 2);
        ck_assert_int_eq(pthread_create(&threads[i], NULL, delete_export, exported), 0);
        dlp_tensor_release(&copy);
    }
    for (int32_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    EXPECT_VALUES(&kept, 0, 1);
    dlp_tensor_release(&kept);
    EXPECT_OK(dlp_finish(context));
    ck_assert_int_eq(dlp_context_stats(context).device_bytes, 0);
    dlp_context_release(context);
}
END_TEST

void add_tests(TCase *tests) {
    add_backend_test(tests, the_versioned_form_keeps_a_tensor_read_only, DLP_BACKEND_CPU);
    add_target_test(tests, any_thread_may_delete_an_export);
    add_backend_test(tests, an_import_shares_memory_until_its_last_user_is_gone, DLP_BACKEND_CPU);
    add_backend_test(tests, an_import_may_be_reversed_scalar_or_empty, DLP_BACKEND_CPU);
    add_target_test(tests, an_export_outlives_its_tensor_and_comes_back_the_same);
    tcase_add_loop_test(tests, every_type_goes_both_ways, 0, DLP_DTYPE_COUNT);
    tcase_add_test(tests, a_refused_tensor_stays_the_callers);
}
