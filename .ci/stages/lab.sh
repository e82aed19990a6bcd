#!/usr/bin/env bash
# The programs of the self-test and of nine networks on real GPU compilers, and the self-test executed on llvmpipe.
# shellcheck source=.ci/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

require_tools clang lld qemu-user python3-pip
lab=build-lab
tools/lab/setup.sh $lab
share_objects
configure_preset native -B $lab/build
cmake --build $lab/build --target dlprim_tool ops_half_arithmetic | sed -E '/^\[[0-9]+\/[0-9]+\] /d'
tool=$lab/build/dlprim

tools/lab/check.py $lab $tool tests/networks/*.onnx --floors
tools/lab/dialects.py $lab $tool

for way in desktop:sub-groups,integer-dots mobile:no-sub-groups,no-integer-dots mobile:weight-images,input-images; do
    page=$(DLPRIM_SCHEDULE=${way%:*} DLPRIM_PATHS=${way#*:} DLPRIM_CACHE_DIR=$lab/programs \
        tools/lab/run.py $lab llvmpipe $tool selftest --device=opencl) || { echo "$page" && exit 1; }
    echo "llvmpipe, $way: $(tail -n 1 <<<"$page")"
done
DLPRIM_TEST_TARGETS=opencl-desktop,opencl-mobile DLPRIM_TEST_NEEDS_FLOAT16=1 \
    tools/lab/run.py $lab llvmpipe $lab/build/tests/ops_half_arithmetic
