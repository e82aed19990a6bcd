#!/usr/bin/env bash
# Every kernel on Oclgrind.
# shellcheck source=.ci/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

require_tools oclgrind
build_preset native --target dlprim_tool
tools/kernels/simulate.py build/dlprim
