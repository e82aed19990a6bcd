#!/usr/bin/env bash
# clang-tidy on every C file. The NEON files are read as each of the two Arm builds compiles them.
# shellcheck source=.ci/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

require_arm_tools
require_packages clang-tidy libomp-dev

# tidy PRESET BUILD_FOLDER PATTERN...
tidy() {
    configure_preset "$1"
    cmake --build --preset "$1" --target dlprim >/dev/null  # some headers are generated
    sources "${@:3}" | xargs --max-procs="$JOBS" --max-args=4 clang-tidy --quiet -p "$2" 2>&1 |
        sed -E '/^[0-9]+ warnings? generated\.$/d'
}

status=0
tidy native build '*.c' ':!*neon*' || status=1
tidy arm64 build-arm64 '*neon*.c' || status=1
tidy armhf build-armhf '*neon*.c' || status=1
exit $status
