#!/usr/bin/env bash
# Runs the C suites and prints the share of each file's lines in src/ that they reach.
# Arguments go to ctest: tools/coverage.sh -R ops/crop. The lines themselves are in build-coverage/report/index.html.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

source tools/packages.sh
# shellcheck disable=SC2086  # the lists are split into names on purpose
require_packages $BUILD_PACKAGES $OPENCL_PACKAGES $TEST_PACKAGES gcovr

build=${DLPRIM_BUILD_DIR:-build-coverage}
jobs=$(getconf _NPROCESSORS_ONLN)

cmake --preset coverage -B "$build" --log-level=WARNING
cmake --build "$build" --parallel "$jobs"
find "$build" -name '*.gcda' -delete
ctest --test-dir "$build" --parallel "$jobs" --output-on-failure --no-tests=error --label-regex c_suite "$@"

mkdir -p "$build/report"
gcovr --root . --filter src/ -j "$jobs" --html-details "$build/report/index.html" --txt - "$build/src"
