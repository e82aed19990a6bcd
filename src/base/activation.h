/* Activations on one double, and the check of a caller's. */
#ifndef DLPRIM_BASE_ACTIVATION_H
#define DLPRIM_BASE_ACTIVATION_H

#include <dlprim/activation.h>

/* 0, 1 for alpha, or 2 for alpha and beta. */
int32_t dlpi_activation_parameters(dlp_activation_kind kind);

/* The kind is one, and neither parameter that it uses is NaN. */
dlp_status dlpi_activation_check(dlp_activation activation);

double dlpi_activate(dlp_activation activation, double x);

#endif
