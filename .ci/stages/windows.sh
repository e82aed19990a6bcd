#!/usr/bin/env bash
# The library as a Windows DLL. Nothing here runs it.
# shellcheck source=.ci/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

require_tools gcc-mingw-w64-x86-64-win32
# Optimising would take five times as long, and the other stages have the warnings that it finds.
configure_preset windows -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS=-Dalways_inline=unused
build_preset windows

# A function that lacks its export mark would fail only when a user links to it. The ONNX library is not built here.
mapfile -t headers < <(sources 'include/*.h' ':!include/dlprim/model.h' ':!include/dlprim/tiling.h')
declared=$(grep -ohP '^(?!typedef|static|extern|[#/ ])[^(]*?\K\bdlp_\w+(?=\()' "${headers[@]}" | sort)
exported=$(x86_64-w64-mingw32-objdump -p build-windows/src/libdlprim.dll | grep -oP '^\t\[ *\d+\] \K\w+$' | sort)
diff --label declared --label exported --unified=0 <(echo "$declared") <(echo "$exported")
