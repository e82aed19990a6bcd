/* Activations on one double, and the check of a caller's. */
#ifndef DLPRIM_CORE_ACTIVATION_H
#define DLPRIM_CORE_ACTIVATION_H

#include <dlprim/activation.h>

/* The kind is one, and neither parameter that it uses is NaN. */
dlp_status dlpi_activation_check(dlp_activation activation);

double dlpi_activate(dlp_activation activation, double x);

#endif
