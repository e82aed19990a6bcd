#!/usr/bin/env bash
# Packs all that a Linux machine with a GPU and no network needs to test and race dlprim.
# Usage: tools/kit/pack.sh [dlprim-kit.tar.xz]
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
archive=$(realpath "${1:-dlprim-kit.tar.xz}")
cd "$root"

# shellcheck source=tools/packages.sh
source tools/packages.sh
# shellcheck disable=SC2086  # the lists are split into names on purpose
require_packages $BUILD_PACKAGES $OPENCL_PACKAGES $TEST_PACKAGES xz-utils

cmake --preset kit --log-level=WARNING >/dev/null
# The other suites of opencl/ run on the test driver, and those of base/ on no device.
mapfile -t suites < <(ctest --test-dir build-kit --show-only --label-regex c_suite |
    grep -oE '(ops|cpu|runtime|model)/\w+|opencl/(cache|interop|threads)' | tr / _)
cmake --build --preset kit --parallel "$(getconf _NPROCESSORS_ONLN)" --target dlprim_tool "${suites[@]}"

stage=$(mktemp -d)
trap 'rm -r "$stage"' EXIT
kit=$stage/dlprim-kit
install -D -t "$kit/bin" build-kit/dlprim
install -D -t "$kit/suites" "${suites[@]/#/build-kit/tests/}"
install -D -m 644 -t "$kit/race" tools/compare/{architectures,gpu,harness,networks}.py
install -t "$kit" tools/kit/run.sh
cp --parents --recursive LICENSE tests/cases tests/model/files "$kit"
# The C library stays the machine's own, since its driver needs that one.
ldd "$kit"/{bin,suites}/* | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread)\.so/ { print $3 }' | sort -u |
    xargs install -D -t "$kit/lib"

# Each suite holds a copy of the library, which a long dictionary stores once.
tar --create --directory="$stage" dlprim-kit | xz --lzma2=preset=1,dict=64M >"$archive"
echo "Packed $archive, $(du -h "$archive" | cut -f 1). Unpack it there, and start dlprim-kit/run.sh."
