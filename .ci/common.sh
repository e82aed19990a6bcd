# The start of every stage: strict mode, the repository's root, a report of the time taken, and shared steps.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source tools/packages.sh

stage=$(basename "$0" .sh)
echo "== $stage"
trap 'echo "== $stage: exit $? after $SECONDS s"' EXIT

JOBS=$(getconf _NPROCESSORS_ONLN)
export CMAKE_GENERATOR=Ninja CMAKE_BUILD_PARALLEL_LEVEL=$JOBS CTEST_PARALLEL_LEVEL=$JOBS

# Builds that call this compile only once a file for which their options are the same.
share_objects() {
    require_tools ccache
    export CMAKE_C_COMPILER_LAUNCHER=ccache CCACHE_DIR=$PWD/build-ccache CCACHE_BASEDIR=$PWD CCACHE_DEPEND=1
}

# run_pytest FOLDER
run_pytest() {
    /usr/bin/python3 -B -m pytest -q -p no:cacheprovider "$@"
}

# require_tools [NAME...]: what every stage needs, and these. Stages that run side by side take turns at apt.
require_tools() {
    # shellcheck disable=SC2086  # the lists are split into names on purpose
    { flock 9 && require_packages $BUILD_PACKAGES $OPENCL_PACKAGES $TEST_PACKAGES git ninja-build "$@"; } 9<.ci/run
}

# The same with Debian's cross compilers, the Arm libraries and QEMU.
require_arm_tools() {
    require_tools gcc-{aarch64-linux-gnu,arm-linux-gnueabihf} libc6-dev-{arm64,armhf}-cross qemu-user \
        {check,libpng-dev,libjpeg-dev,libstb-dev,libtiff-dev,libwebp-dev,libprotobuf-c-dev}:{arm64,armhf}
}

# require_windows_tools [NAME...]: the same with mingw-w64 and the Windows libraries.
require_windows_tools() {
    require_tools gcc-mingw-w64-x86-64-win32 libz-mingw-w64-dev dpkg-dev "$@"
    BUILD_TYPE=None flock tools/cross_libraries.sh tools/cross_libraries.sh windows protobuf-c check libpng1.6 libjpeg-turbo
}

# sources PATTERN...: the project's files, whether committed yet or not.
sources() {
    git ls-files --cached --others --exclude-standard -- "$@"
}

# configure_preset PRESET [CMAKE_ARGUMENT...]
configure_preset() {
    cmake --preset "$@" -DDLPRIM_WERROR=ON --log-level=WARNING --no-warn-unused-cli >/dev/null
}

# build_preset PRESET [BUILD_ARGUMENT...], without the lines of progress.
build_preset() {
    configure_preset "$1"
    cmake --build --preset "$@" | sed -E '/^\[[0-9]+\/[0-9]+\] /d'
}

# test_preset PRESET [CTEST_ARGUMENT...]
test_preset() {
    build_preset "$1"
    ctest --preset "$@"
}
