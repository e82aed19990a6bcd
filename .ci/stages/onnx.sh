#!/usr/bin/env bash
# Models built with the onnx package, and ONNX's own operator tests.
# shellcheck source=.ci/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

require_tools python3-venv
build_preset native --target dlprim_tool
tools/test_onnx.sh
