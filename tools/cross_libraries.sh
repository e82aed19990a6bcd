#!/usr/bin/env bash
# Builds static libraries that Debian has no Windows or musl package of, from Debian's sources, into build-libraries/TARGET.
# Usage: tools/cross_libraries.sh windows|musl PACKAGE...    of protobuf-c, check, libpng1.6 and libjpeg-turbo
# BUILD_TYPE is CMake's, and Release by default. A package that is already there is left as it is.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

toolchain=$PWD/cmake/toolchains/${1:?name windows or musl, and then the packages}.cmake
prefix=$PWD/build-libraries/$1
shift
mkdir -p "$prefix"/{include,lib,sources/lists/partial}
cd "$prefix/sources"

# apt with package lists of its own, which needs no root and leaves the system's alone.
own_apt() {
    apt-get -qq -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=- \
        -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" -o APT::Sandbox::User="$(id -un)" "$@"
}

# unpack PACKAGE: into the folder of that name, with Debian's patches.
unpack() {
    if [[ ! -f listed ]]; then
        # shellcheck disable=SC2016  # apt fills in the fields
        apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Origin: Debian' | sort -u >sources.list
        own_apt update
        touch listed
    fi
    own_apt source --download-only --only-source "$1" >/dev/null
    rm -rf "$1"
    dpkg-source -q --no-check --extract "$1"_*.dsc "$1"
}

# build PACKAGE TARGET [CMAKE_ARGUMENT...]
build() {
    cmake -S "$1" -B "$1/built" --toolchain "$toolchain" -DCMAKE_BUILD_TYPE="${BUILD_TYPE:-Release}" \
        -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_POSITION_INDEPENDENT_CODE=ON -Wno-dev -Wno-deprecated "${@:3}"
    cmake --build "$1/built" --target "$2"
}

# The packages' own rules to install would also build their programs and shared libraries.
install_package() {
    case $1 in
    protobuf-c)
        # Its own project needs Protocol Buffers for the target, which the one file of its run time does not.
        printf '%s\n' 'cmake_minimum_required(VERSION 3.21)' 'project(runtime C)' \
            'add_library(protobuf-c STATIC protobuf-c/protobuf-c.c)' >"$1/CMakeLists.txt"
        build "$1" protobuf-c
        install -D -m 644 -t "$prefix/include/protobuf-c" "$1/protobuf-c/protobuf-c.h"
        cp "$1/built/libprotobuf-c.a" "$prefix/lib"
        ;;
    check)
        build "$1" check -DBUILD_TESTING=OFF
        cp "$1"/built/{src/check.h,check_stdint.h} "$prefix/include"
        cp "$1/built/src/libcheck.a" "$prefix/lib/libcheck_pic.a"
        install -D -m 644 -t "$prefix/lib/pkgconfig" "$1/built/check.pc"
        ;;
    libpng1.6)
        build "$1" png_static -DPNG_SHARED=OFF -DPNG_TESTS=OFF
        cp "$1"/{png.h,pngconf.h,built/pnglibconf.h} "$prefix/include"
        cp "$1/built/libpng16.a" "$prefix/lib"
        ;;
    libjpeg-turbo)
        build "$1" jpeg-static -DENABLE_SHARED=OFF -DWITH_TURBOJPEG=OFF -DWITH_SIMD=OFF
        cp "$1"/{jpeglib.h,jerror.h,jmorecfg.h,built/jconfig.h} "$prefix/include"
        cp "$1/built/libjpeg.a" "$prefix/lib"
        ;;
    *)
        echo "There is no recipe for $1." >&2
        return 2
        ;;
    esac
}

for package in "$@"; do
    [[ ! -f $package.done ]] || continue
    unpack "$package"
    install_package "$package" >"$package.log"
    touch "$package.done"
done
