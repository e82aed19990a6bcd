#!/usr/bin/env bash
# clang-tidy on every C file. Files for Arm and Windows are read as those builds compile them.
# shellcheck source=.ci/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

require_arm_tools
require_windows_tools clang-tidy python3-dev
source .ci/onnxruntime.sh

# tidy PRESET PATTERN...: in a folder of its own, where nothing but the generated headers are built.
tidy() {
    local folder=build-tidy/$1
    configure_preset "$1" -B "$folder" -DCMAKE_BUILD_TYPE=None # a Release has options that only GCC knows
    cmake --build "$folder" --target src/kernel_texts.c >/dev/null
    [[ $1 != native ]] || cmake --build "$folder" --target src/model/schema.pb-c.c >/dev/null
    sources "${@:2}" | xargs --max-procs="$JOBS" --max-args=4 clang-tidy --quiet -p "$folder" 2>&1 |
        sed -E '/^[0-9]+ warnings? generated\.$/d'
}

status=0
tidy native '*.c' ':!*neon*' ':!*/os/windows*' ':!*missing_formats*' ':!tools/lab' ':!tests/package' ':!python' || status=1
tidy bare '*missing_formats.c' || status=1
clang-tidy --quiet tools/lab/*.c tests/package/consumer/*.c -- -D_GNU_SOURCE -Iinclude -Wall || status=1
python_headers=$(/usr/bin/python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')
clang-tidy --quiet python/extension/*.c -- -std=c11 -Iinclude -isystem "$python_headers" -Wall || status=1
tidy arm64 '*neon*.c' || status=1
tidy armhf '*neon*.c' ':!*/sdot_*' ':!*/i8mm_*' ':!*/fp16_*' || status=1
tidy windows '*/os/windows*.c' || status=1
exit $status
