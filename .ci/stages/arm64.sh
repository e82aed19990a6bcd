#!/usr/bin/env bash
# The library, the tool and the suites for AArch64, under QEMU.
# shellcheck source=.ci/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

require_arm_tools
DLPRIM_TEST_SCALE=0.1 test_preset arm64
