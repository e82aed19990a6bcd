# ARMv7 Linux with hardware floating point. Tests run under QEMU.
set(triplet arm-linux-gnueabihf)
include(${CMAKE_CURRENT_LIST_DIR}/debian-cross.cmake)
set(CMAKE_SYSTEM_PROCESSOR armv7l)
# A true ARMv7 core with NEON: QEMU's default would also accept ARMv8 instructions.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-arm -cpu cortex-a9)
