/* Takes a matrix from another library, transposes it, and hands the result on. Neither exchange copies. */
#include <dlpack/dlpack.h>
#include <dlprim/dlprim.h>

#include <stdio.h>

static void give_back(DLManagedTensor *managed) {
    printf("%s has its memory back\n", (const char *)managed->manager_ctx);
}

/* What the receiving library does: it reads the tensor, and then calls the deleter. */
static void consume(DLManagedTensor *managed) {
    const DLTensor *matrix = &managed->dl_tensor;
    const float *values = matrix->data;
    for (int64_t y = 0; y < matrix->shape[0]; y++)
        for (int64_t x = 0; x < matrix->shape[1]; x++)
            printf("%g%c", values[y * matrix->strides[0] + x * matrix->strides[1]],
                   x + 1 < matrix->shape[1] ? ' ' : '\n');
    managed->deleter(managed);
}

int main(void) {
    float values[2][3] = {{1, 2, 3}, {4, 5, 6}};
    DLManagedTensor given = {
        .dl_tensor = {values, {kDLCPU, 0}, .ndim = 2, .dtype = {kDLFloat, 32, 1}, .shape = (int64_t[]){2, 3}},
        .manager_ctx = "the producer",
        .deleter = give_back,
    };
    dlp_context *context = NULL;
    dlp_tensor input = {0};
    dlp_tensor transposed = {0};
    DLManagedTensor *result = NULL;

    /* Host memory needs a context on the host. */
    const bool failed = dlp_context_create(&(dlp_context_options){.device = "cpu"}, &context) ||
                        dlp_tensor_from_dlpack(context, &given, &input) ||
                        dlp_permute(context, &input, &(dlp_permute_params){DLP_INTS(1, 0)}, &transposed) ||
                        dlp_tensor_to_dlpack(&transposed, &result);
    if (failed)
        fprintf(stderr, "%s\n", dlp_last_error());

    /* The exported tensor keeps what it needs. */
    dlp_tensor_release(&input);
    dlp_tensor_release(&transposed);
    dlp_context_release(context);
    if (!failed)
        consume(result);
    return failed;
}
