/* A stand-in for Android's AHardwareBuffer, over a memfd. A test fills the struct itself. */
#ifndef DRIVER_HARDWARE_BUFFER_H
#define DRIVER_HARDWARE_BUFFER_H

#include <stddef.h>
#include <stdint.h>

typedef struct hardware_description {
    uint32_t width, height, layers, format;
    uint64_t usage;
    uint32_t stride, rfu0;
    uint64_t rfu1;
} hardware_description;

struct AHardwareBuffer { // NOLINT(readability-identifier-naming): the name is Android's
    hardware_description description;
    int descriptor;
    size_t bytes;
    int32_t holds;
    void *locked; /* mapped only meanwhile, so that a later read faults */
    int lock_result;
};

#endif
