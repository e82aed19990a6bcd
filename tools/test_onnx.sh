#!/usr/bin/env bash
# The tests that need the onnx package, which goes into build-onnx: the models that pytest builds, and ONNX's own
# operator tests, all on cpu and a sample on opencl. Run tools/test.sh first.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

build=${DLPRIM_BUILD_DIR:-$PWD/build}
venv=./build-onnx

source tools/packages.sh
# shellcheck disable=SC2086  # the list is split into names on purpose
require_packages $TEST_PACKAGES python3-venv
if ! cmp --silent tests/model/requirements.txt $venv/requirements.txt; then
    /usr/bin/python3 -m venv --system-site-packages $venv
    $venv/bin/pip install --quiet --requirement tests/model/requirements.txt
    cp tests/model/requirements.txt $venv/
fi

export DLPRIM_TOOL=$build/dlprim
export DLPRIM_CACHE_DIR=$build/tests/scratch/programs POCL_CACHE_DIR=$build/tests/scratch/pocl
# PoCL compiles each kernel once here, and for each size of work-group in ONNX's own tests.
POCL_WORK_GROUP_SPECIALIZATION=0 $venv/bin/python -B -m pytest -q -p no:cacheprovider tests/import tests/model \
    tests/tool/built
$venv/bin/python tests/model/conformance.py "${DLPRIM_TOOL@Q}" --device=cpu --all
$venv/bin/python tests/model/conformance.py "${DLPRIM_TOOL@Q}" --device=opencl --every=61
