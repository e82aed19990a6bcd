#!/usr/bin/env bash
# The plugin for ONNX Runtime, as it is installed. It follows the onnx stage, whose Python it uses.
# shellcheck source=.ci/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"
source .ci/onnxruntime.sh

share_objects
configure_preset native -B build-provider -DDLPRIM_BUILD_PROVIDER=ON -DCMAKE_INSTALL_LIBDIR=lib
cmake --build build-provider --target dlprim_provider provider | sed -E '/^\[[0-9]+\/[0-9]+\] /d'
cmake --install build-provider --component provider --prefix build-provider/prefix >/dev/null

export DLPRIM_PROVIDER=$PWD/build-provider/prefix/lib/libdlprim_onnxruntime.so
export DLPRIM_PROVIDER_EXAMPLE=$PWD/build-provider/examples/provider
export DLPRIM_CACHE_DIR=$PWD/build/tests/scratch/programs POCL_CACHE_DIR=$PWD/build/tests/scratch/pocl
POCL_WORK_GROUP_SPECIALIZATION=0 build-onnx/bin/python -B -m pytest -q -p no:cacheprovider tests/provider
