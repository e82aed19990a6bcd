/* float16 on the host, for the few places that need no speed. */
#ifndef DLPRIM_BASE_HALF_H
#define DLPRIM_BASE_HALF_H

#include <stdint.h>

float dlpi_half_to_float(uint16_t half);

/* Rounds to the nearest, ties to even. */
uint16_t dlpi_half_from_double(double value);

#endif
