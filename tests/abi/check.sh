#!/usr/bin/env bash
# Compares the shared libraries' binary interface with the one recorded here, for x86-64: tests/abi/check.sh [--record]
# New functions and enumerators pass. --record writes the present interface, and first refuses a change of size or a
# lost function unless DLPRIM_ABI_VERSION has been raised.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

cmake --preset abi --log-level=WARNING >/dev/null
cmake --build --preset abi --parallel "$(getconf _NPROCESSORS_ONLN)" >/dev/null

soname_of() {
    grep -oP "soname='\K[^']+" "$1"
}

status=0
for library in build-abi/src/libdlprim.so build-abi/src/model/libdlprim_onnx.so; do
    recorded=tests/abi/$(basename "$library" .so).abi
    present=build-abi/$(basename "$recorded")
    abidw --headers-dir include/dlprim --drop-private-types --exported-interfaces-only --suppressions tests/abi/private.supp \
        --no-corpus-path --no-comp-dir-path --no-show-locs --no-elf-needed --no-parameter-names --out-file "$present" "$library"
    sed --in-place "s|path='$PWD/|path='|" "$present"
    changes=$(abidiff --suppressions tests/abi/private.supp --no-added-syms --leaf-changes-only "$recorded" "$present") && changes=""
    if [[ ${1:-} != --record ]]; then
        [[ $changes ]] || continue
        printf '%s\n' "$changes" "The interface of $library has changed; see docs/testing.md."
        status=1
    elif [[ $(soname_of "$recorded") == $(soname_of "$present") ]] && grep -E '^ *type size changed|[1-9] Removed' <<<"$changes"; then
        echo "That breaks programs that are already linked, so raise DLPRIM_ABI_VERSION first."
        status=1
    else
        cp "$present" "$recorded"
    fi
done
exit $status
