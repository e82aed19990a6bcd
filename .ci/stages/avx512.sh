#!/usr/bin/env bash
# The operator suites on the AVX-512 loops, compiled over SIMDe so that any AVX2 machine runs them.
# shellcheck source=.ci/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

require_tools libsimde-dev
share_objects
DLPRIM_TEST_SCALE=0.3 test_preset avx512
