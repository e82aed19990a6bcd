#!/usr/bin/env bash
# Installs what is missing, builds dlprim and runs its tests on this machine.
# Arguments go to CMake: tools/test.sh -DDLPRIM_WERROR=ON
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${DLPRIM_BUILD_DIR:-$root/build}
jobs=$(getconf _NPROCESSORS_ONLN)

# shellcheck source=tools/packages.sh
source "$root/tools/packages.sh"
# shellcheck disable=SC2086  # the lists are split into names on purpose
require_packages $BUILD_PACKAGES $OPENCL_PACKAGES $TEST_PACKAGES

cmake -S "$root" -B "$build" -DDLPRIM_BUILD_TESTS=ON "$@"
cmake --build "$build" --parallel "$jobs"
ctest --test-dir "$build" --parallel "$jobs" --output-on-failure --no-tests=error
