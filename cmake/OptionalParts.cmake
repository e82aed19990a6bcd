# Finds what the ONNX library and the tool need, and settles their AUTO options for this run of CMake.

# Tests must not pass for want of a part, so with them AUTO means ON.
macro(dlprim_leave_out option needs)
  if(NOT ${option} STREQUAL "AUTO" OR DLPRIM_BUILD_TESTS)
    message(FATAL_ERROR "${option} needs ${needs}. Install what is missing, or pass -D${option}=OFF.")
  endif()
  message(STATUS "dlprim: ${option} is off, because it needs ${needs}")
  set(${option} OFF)
endmacro()

if(DLPRIM_BUILD_ONNX)
  find_path(DLPRIM_PROTOBUF_C_HEADERS protobuf-c/protobuf-c.h)
  find_library(DLPRIM_PROTOBUF_C_LIBRARY protobuf-c)
  find_program(DLPRIM_PROTOC_C protoc-c)
  if(NOT (UNIX AND DLPRIM_PROTOBUF_C_HEADERS AND DLPRIM_PROTOBUF_C_LIBRARY AND DLPRIM_PROTOC_C))
    dlprim_leave_out(DLPRIM_BUILD_ONNX "POSIX, libprotobuf-c and protoc-c")
  endif()
endif()

if(DLPRIM_BUILD_TOOL AND NOT UNIX)
  dlprim_leave_out(DLPRIM_BUILD_TOOL "POSIX")
endif()

if(DLPRIM_BUILD_TOOL AND DLPRIM_PICTURES)
  find_package(PNG QUIET)
  find_package(JPEG QUIET)
  if(NOT (PNG_FOUND AND JPEG_FOUND))
    dlprim_leave_out(DLPRIM_PICTURES "libpng and libjpeg")
  endif()
endif()
