#!/usr/bin/env bash
# What the docs say, against the code.
# shellcheck source=.ci/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

require_tools
run_pytest tests/docs
