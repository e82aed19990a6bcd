# This machine's processor with musl, and the libraries that tools/cross_libraries.sh builds.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR ${CMAKE_HOST_SYSTEM_PROCESSOR})
set(CMAKE_C_COMPILER musl-gcc)

# The programs run as they are, but like emulated ones they cannot load the host's OpenCL driver, which needs glibc.
set(CMAKE_CROSSCOMPILING_EMULATOR env)

set(libraries_of musl)
include(${CMAKE_CURRENT_LIST_DIR}/cross-libraries.cmake)
