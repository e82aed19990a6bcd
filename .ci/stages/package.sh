#!/usr/bin/env bash
# The installed files, the packages, and programs built against them outside the checkout.
# shellcheck source=.ci/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

require_tools g++ dpkg-dev file
build_preset native
run_pytest tests/package
