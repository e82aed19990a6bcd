/* Paths are UTF-8 on every system, and external data cannot leave its folder by any system's spelling. */
#include "model/models.h"

#include <string.h>

/* No code page but UTF-8 has all these letters, and the last takes two units of UTF-16. */
#define FOLDER SCRATCH_DIR "/mod\u00e8les \u6a21\u578b \u0416 \U0001F600"
#define MODEL FOLDER "/r\u00e9seau.onnx"
#define LOCATION "external.bin"

static void write_file(const char *path, uint8_t *data, int64_t bytes) {
    FILE *file = create_file(path);
    EXPECT(file, "cannot create %s", path);
    ck_assert_int_eq((int64_t)fwrite(data, 1, (size_t)bytes, file), bytes);
    ck_assert_int_eq(fclose(file), 0);
    free(data);
}

/* The location is as long as the one that it replaces, so the file stays whole. */
static void write_model(const char location[sizeof LOCATION]) {
    free(make_folder(FOLDER));
    int64_t bytes = 0;
    uint8_t *data = read_file(MODEL_FILE("external.onnx"), &bytes);
    ck_assert_uint_eq(strlen(location), sizeof LOCATION - 1);
    for (int64_t at = 0; at + (int64_t)sizeof LOCATION - 1 <= bytes; at++)
        if (memcmp(data + at, LOCATION, sizeof LOCATION - 1) == 0)
            memcpy(data + at, location, sizeof LOCATION - 1);
    write_file(MODEL, data, bytes);
}

static dlp_status attempt(const char *path) {
    dlp_model *model = NULL;
    const dlp_status status = dlp_model_load(reference_context(), path, NULL, &model);
    dlp_model_release(model);
    return status;
}

START_TEST(a_model_and_its_weights_load_from_any_names) {
    write_model("\u91cd\u307f\u00e9.bin");
    int64_t bytes = 0;
    uint8_t *weights = read_file(MODEL_FILE(LOCATION), &bytes);
    write_file(FOLDER "/\u91cd\u307f\u00e9.bin", weights, bytes);
    expect_external_weights(MODEL);
    if (is_windows)
        EXPECT_OK(attempt(FOLDER "\\r\u00e9seau.onnx"));
}
END_TEST

START_TEST(what_is_not_a_file_is_refused) {
    free(make_folder(FOLDER));
    EXPECT_INVALID(attempt(FOLDER), "not a regular file");
    EXPECT_INVALID(attempt(FOLDER "/\u7121.onnx"), "No such file");
}
END_TEST

/* Elsewhere these are the ordinary names of missing files. */
START_TEST(external_data_is_refused_in_the_spellings_of_windows) {
    write_model("..\\other.bin");
    EXPECT_INVALID(attempt(MODEL), is_windows ? "it is outside the model's folder" : "No such file");
    write_model("\\weights.bin");
    EXPECT_INVALID(attempt(MODEL), is_windows ? "it is outside the model's folder" : "No such file");
    write_model("././././/NUL");
    EXPECT_INVALID(attempt(MODEL), is_windows ? "not a regular file" : "No such file");
}
END_TEST

START_TEST(a_path_from_the_environment_keeps_its_letters) {
    set_variable("DLPRIM_OPENCL_LIBRARY", FOLDER "/missing");
    dlp_context *context = NULL;
    EXPECT_FAILURE(DLP_NO_DEVICE, dlp_context_create(&(dlp_context_options){.device = "opencl"}, &context),
                   FOLDER "/missing");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_model_and_its_weights_load_from_any_names);
    tcase_add_test(tests, what_is_not_a_file_is_refused);
    tcase_add_test(tests, external_data_is_refused_in_the_spellings_of_windows);
    tcase_add_test(tests, a_path_from_the_environment_keeps_its_letters);
}
