#!/usr/bin/env bash
# Every kernel on Oclgrind, and compiled for NVIDIA and AMD.
# shellcheck source=.ci/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

require_tools oclgrind clang libclc-14
build_preset native --target dlprim_tool
tools/kernels/simulate.py build/dlprim
tools/kernels/compile_for_gpus.py build/dlprim
