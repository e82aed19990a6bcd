#!/usr/bin/env bash
# What the docs say, against the code.
# shellcheck source=.ci/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

require_tools mandoc shellcheck dpkg-dev file
build_preset native
run_pytest tests/docs
