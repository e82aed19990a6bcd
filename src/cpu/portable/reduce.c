/* The reduction and pooling loops for any processor. */
#include "cpu/portable/floats.h"

#define REDUCE_LOOPS dlpi_reduce_portable
#include "cpu/reduce_vector.h"
