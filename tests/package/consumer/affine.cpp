// A C++ user of both libraries. It runs affine.onnx, and prints the totals and then the reason for a refusal.
#include <dlprim/dlprim.h>
#include <dlprim/model.h>

#include <array>
#include <iostream>

int main() {
    const std::array<float, 6> x{1, 2, 3, 4, 5, 6};
    const std::array<float, 3> shift{10, 20, 30};
    std::array<float, 2> totals{};
    std::array<dlp_tensor, 2> inputs{};
    std::array<dlp_tensor, 2> outputs{};
    dlp_context *context = nullptr;
    dlp_model *model = nullptr;
    dlp_model *missing = nullptr;

    const bool failed = dlp_context_create(nullptr, &context) ||
                        dlp_model_load(context, "affine.onnx", NULL, &model) ||
                        dlp_tensor_create(context, DLP_FLOAT32, DLP_SHAPE(2, 3), x.data(), &inputs[0]) ||
                        dlp_tensor_create(context, DLP_FLOAT32, DLP_SHAPE(3), shift.data(), &inputs[1]) ||
                        dlp_model_run(model, inputs.data(), outputs.data()) ||
                        dlp_tensor_download(&outputs[1], totals.data(), sizeof totals) ||
                        dlp_model_load(context, "missing.onnx", NULL, &missing) == DLP_OK;
    std::cout << totals[0] << ' ' << totals[1] << '\n' << dlp_last_error() << '\n';

    for (auto *tensors : {&inputs, &outputs})
        for (dlp_tensor &tensor : *tensors)
            dlp_tensor_release(&tensor);
    dlp_model_release(model);
    dlp_context_release(context);
    return failed ? 1 : 0;
}
