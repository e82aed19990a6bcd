#!/usr/bin/env bash
# Builds the libFuzzer targets and runs each for some seconds: tools/fuzz.sh [SECONDS]
# The inputs that they have learnt, and any that fails, stay in build-fuzz/corpus.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

source tools/packages.sh
# shellcheck disable=SC2086  # the lists are split into names on purpose
require_packages $BUILD_PACKAGES $OPENCL_PACKAGES $TEST_PACKAGES clang libclang-rt-dev

cmake --preset fuzz --log-level=WARNING
for source in tests/fuzz/*.c; do
    name=$(basename "$source" .c)
    corpus=build-fuzz/corpus/$name
    options=(-max_total_time="${1:-60}" -max_len=512 -len_control=0 -artifact_prefix="$corpus-")
    [[ ! -f tests/fuzz/$name.dict ]] || options+=(-dict="tests/fuzz/$name.dict")
    cmake --build build-fuzz --parallel "$(getconf _NPROCESSORS_ONLN)" --target "fuzz_$name"
    mkdir -p "$corpus"
    "build-fuzz/tests/fuzz/fuzz_$name" "${options[@]}" "$corpus"
done
