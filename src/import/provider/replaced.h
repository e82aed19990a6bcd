/* The weights that a session replaces through AddInitializer. Its graph still has the file's values. */
#ifndef DLPRIM_IMPORT_PROVIDER_REPLACED_H
#define DLPRIM_IMPORT_PROVIDER_REPLACED_H

#include "import/provider/ort.h"

/* Fails if the options replace the weight of that name. */
dlp_status dlpi_require_not_replaced(const OrtSessionOptions *options, const char *name);

#endif
