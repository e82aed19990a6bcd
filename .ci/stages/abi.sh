#!/usr/bin/env bash
# The binary interface of the shared libraries.
# shellcheck source=.ci/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

require_tools abigail-tools
tests/abi/check.sh
