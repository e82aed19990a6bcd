/* What a device that compiles programs does about a job whose best program is not built. */
#ifndef DLPRIM_BASE_BUILD_POLICY_H
#define DLPRIM_BASE_BUILD_POLICY_H

typedef enum build_policy {
    BUILD_BEST,
    BUILD_WITH_SPARES, /* the best, and a few that serve the same job at any other size */
    BUILD_NOTHING,     /* takes the best of those that is built. Only if none is does it build them */
} build_policy;

#endif
