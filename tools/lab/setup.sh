#!/usr/bin/env bash
# Makes the lab in DIR, on x86-64 Debian 12 or later. The GPU compilers are unpacked there, not installed.
# Running it again rebuilds the C programs and keeps the rest; delete DIR to take newer compilers.
set -euo pipefail
[ $# -eq 1 ] || { echo "usage: $0 DIR" >&2; exit 2; }
here=$(dirname "$(realpath "$0")")
mkdir -p "$1"
lab=$(realpath "$1")

missing=()
for package in clang lld qemu-user opencl-c-headers ocl-icd-libopencl1 pocl-opencl-icd python3-pip; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
done
apt=(apt-get -qq -o DPkg::Lock::Timeout=300)
[ "$(id -u)" -eq 0 ] || apt=(sudo "${apt[@]}")
if [ ${#missing[@]} -gt 0 ]; then
    "${apt[@]}" update
    DEBIAN_FRONTEND=noninteractive "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
fi
# shellcheck disable=SC2016
mirror=${DEBIAN_MIRROR:-$(apt-get indextargets --no-release-info --format '$(REPO_URI)' |
    grep -E '/debian/?$' | sed -n 1p || true)}
[ -n "$mirror" ] || { echo "apt has no Debian mirror; name one in DEBIAN_MIRROR" >&2; exit 1; }

# unpack ROOT ARCHITECTURE "SUITE..." PACKAGE...: the packages, from the last suite, with all that they need.
unpack() {
    local root=$lab/$1 architecture=$2 suites=$3 state=$lab/apt suite deb
    shift 3
    [ ! -e "$root/unpacked" ] || return 0
    rm -rf "$root" "$state"
    mkdir -p "$root" "$state"/{lists/partial,archives/partial,empty}
    touch "$state/status"
    for suite in $suites; do
        echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main non-free"
    done >"$state/sources.list"
    local private=(apt-get -qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
        -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
        -o "Dir::Etc::sourcelist=$state/sources.list" -o "Dir::Etc::sourceparts=$state/empty"
        -o "Dir::Etc::preferencesparts=$state/empty" -o "APT::Sandbox::User=$(id -un)" -o Acquire::Retries=3)
    "${private[@]}" update --error-on=any
    "${private[@]}" install -y --download-only --no-install-recommends -t "$suite" "$@"
    for deb in "$state"/archives/*.deb; do
        dpkg-deb -x "$deb" "$root"
    done
    ls "$state/archives" >"$root/unpacked"
    rm -rf "$state"
}
unpack amd64 amd64 "trixie trixie-backports" mesa-opencl-icd mesa-drm-shim
unpack arm64 arm64 "trixie trixie-backports" mesa-opencl-icd mesa-drm-shim libc6-dev libgcc-14-dev
unpack vendors amd64 bookworm intel-opencl-icd libnvidia-tesla-470-compiler libnvidia-tesla-compiler libnvidia-nvvm4
[ -e "$lab/cuda/nvidia/cuda_nvcc/bin/ptxas" ] ||
    PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1 \
        python3 -m pip install -q --target "$lab/cuda" nvidia-cuda-nvcc-cu12==12.4.131

ln -sfn /usr/include/CL "$lab/arm64/usr/include/CL"
ln -sfn usr/lib "$lab/arm64/lib"
cc=(clang -O1 -D_GNU_SOURCE -Wall -Werror)
"${cc[@]}" -c -fPIC "$here/count.c" -o "$lab/count.o"
"${cc[@]}" -shared -fPIC "$here/trace.c" -o "$lab/trace.so" -Wl,--no-as-needed -l:libOpenCL.so.1
for root in amd64 arm64; do
    [ $root = amd64 ] || cc+=(--target=aarch64-linux-gnu -fuse-ld=lld "--sysroot=$lab/arm64")
    "${cc[@]}" "$here/clbuild.c" -o "$lab/$root/clbuild" -l:libOpenCL.so.1
    "${cc[@]}" -shared -fPIC "$here/preload.c" -o "$lab/$root/preload.so"
    # Clang's library looks for its headers here.
    ln -sfnr "$lab/$root"/usr/lib/llvm-*/lib "$lab/$root/usr/lib/lib"
done
echo "the lab is ready in $lab"
