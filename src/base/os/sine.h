/* Sines and cosines that are right at any angle. */
#ifndef DLPRIM_BASE_OS_SINE_H
#define DLPRIM_BASE_OS_SINE_H

#include <math.h>

/* MinGW replaces the system's functions with the x87's, whose pi is too short for large angles. */
#if defined(__MINGW64__) && defined(__x86_64__)
extern double (*dlpi_system_sin)(double) __asm__("__imp_sin");
extern double (*dlpi_system_cos)(double) __asm__("__imp_cos");
extern float (*dlpi_system_sinf)(float) __asm__("__imp_sinf");
extern float (*dlpi_system_cosf)(float) __asm__("__imp_cosf");
#define SYSTEM_FUNCTION(name) dlpi_system_##name
#else
#define SYSTEM_FUNCTION(name) name
#endif

static inline double dlpi_os_sin(double x) {
    return SYSTEM_FUNCTION(sin)(x);
}

static inline double dlpi_os_cos(double x) {
    return SYSTEM_FUNCTION(cos)(x);
}

static inline float dlpi_os_sinf(float x) {
    return SYSTEM_FUNCTION(sinf)(x);
}

static inline float dlpi_os_cosf(float x) {
    return SYSTEM_FUNCTION(cosf)(x);
}

#endif
