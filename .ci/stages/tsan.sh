#!/usr/bin/env bash
# Contexts and sessions in several threads, under ThreadSanitizer.
# shellcheck source=.ci/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

require_tools
test_preset tsan
