#!/usr/bin/env bash
# The README's test command, with warnings as errors.
# shellcheck source=.ci/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

require_tools
tools/test.sh -DDLPRIM_WERROR=ON
