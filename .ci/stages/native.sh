#!/usr/bin/env bash
# The README's test command, with warnings as errors and fewer random cases: PoCL compiles for nearly each.
# shellcheck source=.ci/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

share_objects
DLPRIM_TEST_SCALE=0.3 tools/test.sh -DDLPRIM_WERROR=ON
