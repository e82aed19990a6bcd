# What the interop examples and tests build against. The library itself needs neither DLPack nor the loader.
if(DLPRIM_BUILD_TESTS)
  set(needed REQUIRED)
endif()

# As with OpenCL's, only the header's own folder may go on a cross build's include path.
find_path(DLPRIM_DLPACK_HEADERS dlpack.h PATH_SUFFIXES dlpack include/dlpack PATHS /usr /usr/local ${needed}
          CMAKE_FIND_ROOT_PATH_BOTH DOC "The folder that holds dlpack.h")
if(DLPRIM_DLPACK_HEADERS)
  file(COPY ${DLPRIM_DLPACK_HEADERS}/dlpack.h DESTINATION ${PROJECT_BINARY_DIR}/dlpack-header/dlpack)
  add_library(dlpack_header INTERFACE)
  target_include_directories(dlpack_header SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/dlpack-header)
endif()

add_library(opencl_headers INTERFACE)
target_include_directories(opencl_headers SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/src/khronos)

# An emulated process cannot load the host's driver.
if(NOT CMAKE_CROSSCOMPILING_EMULATOR)
  find_library(DLPRIM_OPENCL_LOADER NAMES libOpenCL.so.1 OpenCL ${needed} DOC "The OpenCL library to link to")
endif()
