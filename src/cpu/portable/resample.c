/* The resample loops for any processor. */
#include "cpu/portable/floats.h"

#define RESAMPLE_LOOPS dlpi_resample_portable
#include "cpu/resample_vector.h"
