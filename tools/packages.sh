# The system packages that dlprim needs, and a function that installs them. Source this file.
# Every name is valid on both Debian and Ubuntu: libjpeg-dev stands for each one's own libjpeg-turbo package.
# shellcheck shell=bash disable=SC2034  # the lists are used by the scripts that source this file

BUILD_PACKAGES="gcc libc6-dev make cmake opencl-c-headers libpng-dev libjpeg-dev libprotobuf-c-dev protobuf-c-compiler"
BUILD_PACKAGES+=" libstb-dev libtiff-dev libwebp-dev"
OPENCL_PACKAGES="ocl-icd-libopencl1 pocl-opencl-icd"
TEST_PACKAGES="check libdlpack-dev pkg-config python3-numpy python3-pil python3-pytest"

# is_installed NAME[:ARCHITECTURE]
is_installed() {
    local architecture
    architecture=$(dpkg --print-architecture)
    [[ $1 != *:* ]] || architecture=${1#*:}
    dpkg-query --show --showformat='${Architecture} ${db:Status-Status}\n' "${1%:*}" 2>/dev/null |
        grep -xE "($architecture|all) installed" >/dev/null
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# require_packages NAME[:ARCHITECTURE]...
# Installs those that are missing. Without apt it lists them and goes on, since they may be there by other names.
require_packages() {
    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        echo "This system has no apt. Make sure that it has its own versions of these Debian packages: $*" >&2
        return 0
    fi

    local name missing=()
    for name in "$@"; do
        is_installed "$name" || missing+=("$name")
    done
    ((${#missing[@]} > 0)) || return 0

    if ((EUID != 0)) && ! command -v sudo >/dev/null; then
        echo "Packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
        return 1
    fi
    echo "Installing ${missing[*]}" >&2
    for name in "${missing[@]}"; do
        [[ $name != *:* ]] || as_root dpkg --add-architecture "${name#*:}" || return
    done
    # One unreachable source fails the update, though the others may have all that is needed.
    as_root apt-get update -qq || echo "Some package lists could not be updated; trying with the rest." >&2
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}
