/* Streaming voice detection with Silero VAD. It reads 16 kHz mono sound from standard input, as 16-bit
 * little-endian samples, and prints a line for every 32 ms as it arrives. */
#include <dlprim/model.h>

#include <stdio.h>
#include <string.h>

#define RATE 16000
#define WINDOW 512
#define OVERLAP 64 /* the model also sees the end of the window before */
#define STATE_WIDTH 128

/* Silero's own thresholds. The gap between them keeps a short dip from ending a word. */
#define SPEECH_STARTS 0.5F
#define SPEECH_ENDS 0.35F

/* clang-format off */
enum { SOUND, STATE, SAMPLE_RATE, INPUTS };
enum { CHANCE, NEXT_STATE, OUTPUTS };
/* clang-format on */

static bool is_silero(const dlp_model *model) {
    const dlp_model_info *info = dlp_model_describe(model);
    return info->input_count == INPUTS && info->output_count == OUTPUTS &&
           dlp_model_find_input(model, "state") == STATE && dlp_model_find_input(model, "sr") == SAMPLE_RATE;
}

/* False at the end of the sound. Silence fills a last window that is short. */
static bool read_window(float sound[OVERLAP + WINDOW]) {
    uint8_t bytes[WINDOW][2] = {{0}};
    if (fread(bytes, sizeof *bytes, WINDOW, stdin) == 0)
        return false;
    memcpy(sound, sound + WINDOW, OVERLAP * sizeof *sound);
    for (int32_t i = 0; i < WINDOW; i++)
        sound[OVERLAP + i] = (float)(int16_t)(bytes[i][0] | bytes[i][1] << 8) / 32768;
    return true;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("Usage: listen MODEL.onnx < SOUND.raw\n", stderr);
        return 2;
    }
    static const float first_state[2 * STATE_WIDTH];
    float sound[OVERLAP + WINDOW] = {0};
    dlp_context *context = NULL;
    dlp_model *model = NULL;
    dlp_tensor inputs[INPUTS] = {{0}};
    dlp_tensor outputs[OUTPUTS] = {{0}};

    bool failed = dlp_context_create(NULL, &context) || dlp_model_load(context, argv[1], NULL, &model);
    const bool fits = failed || is_silero(model);
    failed =
        failed || !fits ||
        dlp_tensor_create(context, DLP_FLOAT32, DLP_SHAPE(1, OVERLAP + WINDOW), NULL, &inputs[SOUND]) ||
        dlp_tensor_create(context, DLP_FLOAT32, DLP_SHAPE(2, 1, STATE_WIDTH), first_state, &inputs[STATE]) ||
        dlp_tensor_create(context, DLP_INT64, (dlp_shape){0}, &(int64_t){RATE}, &inputs[SAMPLE_RATE]);
    bool is_speech = false;
    for (int64_t start = 0; !failed && read_window(sound); start += WINDOW) {
        float chance = 0;
        failed = dlp_tensor_upload(&inputs[SOUND], sound, sizeof sound) ||
                 dlp_model_run(model, inputs, outputs) ||
                 dlp_tensor_download(&outputs[CHANCE], &chance, sizeof chance);
        if (failed)
            break;
        /* The two state tensors take turns, so the state stays on the device and is never copied. */
        const dlp_tensor old_state = inputs[STATE];
        inputs[STATE] = outputs[NEXT_STATE];
        outputs[NEXT_STATE] = old_state;

        is_speech = chance >= (is_speech ? SPEECH_ENDS : SPEECH_STARTS);
        printf("%8.3f s  %.4f  %s\n", (double)start / RATE, chance, is_speech ? "speech" : "quiet");
        fflush(stdout);
    }
    if (failed)
        fprintf(stderr, "%s\n",
                fits ? dlp_last_error() : "Silero VAD has the inputs input, state and sr, and two outputs");

    for (int32_t i = 0; i < INPUTS; i++)
        dlp_tensor_release(&inputs[i]);
    for (int32_t i = 0; i < OUTPUTS; i++)
        dlp_tensor_release(&outputs[i]);
    dlp_model_release(model);
    dlp_context_release(context);
    return failed;
}
