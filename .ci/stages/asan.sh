#!/usr/bin/env bash
# The suites under AddressSanitizer and UndefinedBehaviorSanitizer.
# shellcheck source=.ci/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

require_tools
DLPRIM_TEST_SCALE=0.1 test_preset asan
