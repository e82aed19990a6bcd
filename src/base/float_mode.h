/* The library computes in the default floating-point mode, whatever rounding, traps and flushing its caller
 * has set. */
#ifndef DLPRIM_BASE_FLOAT_MODE_H
#define DLPRIM_BASE_FLOAT_MODE_H

#include <fenv.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct float_mode {
    bool is_changed;
    fenv_t saved;
} float_mode;

/* Reading the control register is many times quicker than saving the environment. */
static inline bool dlpi_float_mode_is_default(void) {
#if defined(__SSE2__)
    return (__builtin_ia32_stmxcsr() & 0xffc0) == 0x1f80;
#elif defined(__aarch64__)
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return control == 0;
#else
    return false;
#endif
}

static inline void dlpi_enter_float_mode(float_mode *callers) {
    callers->is_changed = !dlpi_float_mode_is_default();
    if (callers->is_changed) {
        fegetenv(&callers->saved);
        fesetenv(FE_DFL_ENV);
    }
}

static inline void dlpi_leave_float_mode(const float_mode *callers) {
    if (callers->is_changed)
        fesetenv(&callers->saved);
}

/* The first line of each public function that computes with floats or calls a driver. It lasts until the
 * function returns. */
#define USE_DEFAULT_FLOAT_MODE()                                                                             \
    __attribute__((cleanup(dlpi_leave_float_mode))) float_mode callers_mode;                                 \
    dlpi_enter_float_mode(&callers_mode)

#endif
