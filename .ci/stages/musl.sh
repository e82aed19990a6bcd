#!/usr/bin/env bash
# The libraries and the suites on musl, on the processor alone: Debian's PoCL needs glibc. The tool is only built.
# shellcheck source=.ci/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

require_tools musl-tools dpkg-dev
BUILD_TYPE=None tools/cross_libraries.sh musl protobuf-c check
configure_preset musl -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS='-O0 -Dalways_inline=unused' -DDLPRIM_CPU_LEVELS='portable;avx2'
DLPRIM_TEST_TARGETS=cpu-avx2 DLPRIM_TEST_SCALE=0.05 test_preset musl
