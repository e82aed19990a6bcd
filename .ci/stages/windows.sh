#!/usr/bin/env bash
# The DLLs, the tool and the suites for Windows, under Wine: all on the processor, and a sample on PoCL.
# shellcheck source=.ci/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

require_windows_tools wine wine64
# Optimising would take five times as long. Without it every AVX vector passes through the stack, which tests the
# remedy for GCC's misaligned spills.
configure_preset windows -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS=-Dalways_inline=unused -DDLPRIM_CPU_LEVELS='portable;avx2'
build_preset windows

# A function that lacks its export mark would fail only when a user links to it.
declared=$(sources 'include/*.h' | xargs grep -ohP '^(?!typedef|static|extern|[#/ ])[^(]*?\K\bdlp_\w+(?=\()' | sort)
exported=$(x86_64-w64-mingw32-objdump -p build-windows/libdlprim{,_onnx}.dll | grep -oP '^\t\[ *\d+\] \K\w+$' |
    grep -v ^dlp_private_ | sort)
diff --label declared --label exported --unified=0 <(echo "$declared") <(echo "$exported")

# PoCL runs outside Wine, where the suites cannot set its cache. It has most of these programs from the native build.
export WINEPREFIX=$PWD/build-wine WINEDEBUG=-all POCL_CACHE_DIR=$PWD/build/tests/scratch/pocl DLPRIM_TEST_SCALE=0.05
mkdir -p "$WINEPREFIX"

# Wine's services would otherwise start again for most programs, and hold ctest's pipes open.
status=0
{ wineserver --persistent=60 && wineboot --init; } >"$WINEPREFIX/log" 2>&1 || cat "$WINEPREFIX/log"
DLPRIM_TEST_TARGETS=cpu-avx2 ctest --preset windows -E '^opencl/' || status=1
DLPRIM_TEST_TARGETS=opencl-desktop ctest --preset windows -R '^(opencl/|runtime/(buffer|context|device)$)' || status=1
wineserver --kill
exit $status
