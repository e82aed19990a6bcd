#!/usr/bin/env bash
# Builds the libFuzzer targets and runs each for some seconds: tools/fuzz.sh [SECONDS [TARGET]]
# The inputs that they have learnt, and any that fails, stay in build-fuzz/corpus.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

source tools/packages.sh
# shellcheck disable=SC2086  # the lists are split into names on purpose
require_packages $BUILD_PACKAGES $OPENCL_PACKAGES $TEST_PACKAGES clang libclang-rt-dev

# A model may ask for any amount of memory, and must then be refused.
export ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=64

# The committed models, and ONNX's own operator tests if tools/test_onnx.sh has installed them.
seed_models() {
    local model
    cp tests/model/files/*.onnx "$1"
    for model in build-onnx/lib/*/site-packages/onnx/backend/test/data/node/*/model.onnx; do
        [[ ! -f $model ]] || cp "$model" "$1/$(basename "${model%/*}")"
    done
}

cmake --preset fuzz --log-level=WARNING
for name in ${2:-index_text npy_header operators onnx_model}; do
    corpus=build-fuzz/corpus/$name
    options=(-max_total_time="${1:-60}" -max_len=512 -len_control=0 -artifact_prefix="$corpus-")
    [[ ! -f tests/fuzz/$name.dict ]] || options+=(-dict="tests/fuzz/$name.dict")
    cmake --build build-fuzz --parallel "$(getconf _NPROCESSORS_ONLN)" --target "fuzz_$name"
    mkdir -p "$corpus"
    if [[ $name == onnx_model ]]; then
        seed_models "$corpus"
        options+=(-max_len=4096)
    fi
    "build-fuzz/tests/fuzz/fuzz_$name" "${options[@]}" "$corpus"
done
