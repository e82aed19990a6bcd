# Finds what the ONNX library, the provider and the tool need, and settles their AUTO options for this run of CMake.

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
  if(NOT (DLPRIM_PROTOBUF_C_HEADERS AND DLPRIM_PROTOBUF_C_LIBRARY AND DLPRIM_PROTOC_C))
    dlprim_leave_out(DLPRIM_BUILD_ONNX "libprotobuf-c and protoc-c")
  endif()
endif()

# Few systems package ONNX Runtime, so even a build with tests goes on without it.
if(DLPRIM_BUILD_PROVIDER)
  find_path(DLPRIM_ONNXRUNTIME_HEADERS onnxruntime_ep_c_api.h HINTS ${onnxruntime_ROOT} ENV onnxruntime_ROOT
            PATH_SUFFIXES include include/onnxruntime include/onnxruntime/core/session onnxruntime onnxruntime/core/session)
  if(NOT (UNIX AND DLPRIM_BUILD_ONNX AND DLPRIM_ONNXRUNTIME_HEADERS))
    set(needs "POSIX, the ONNX library, and the headers of ONNX Runtime 1.23 or later, which onnxruntime_ROOT finds")
    if(NOT DLPRIM_BUILD_PROVIDER STREQUAL "AUTO")
      message(FATAL_ERROR "DLPRIM_BUILD_PROVIDER needs ${needs}.")
    endif()
    message(STATUS "dlprim: DLPRIM_BUILD_PROVIDER is off, because it needs ${needs}")
    set(DLPRIM_BUILD_PROVIDER OFF)
  endif()
endif()

if(DLPRIM_BUILD_TOOL AND NOT UNIX AND NOT MINGW)
  dlprim_leave_out(DLPRIM_BUILD_TOOL "POSIX or MinGW")
endif()

if(DLPRIM_BUILD_TOOL AND DLPRIM_PICTURES)
  find_package(PNG QUIET)
  find_package(JPEG QUIET)
  if(NOT (PNG_FOUND AND JPEG_FOUND))
    dlprim_leave_out(DLPRIM_PICTURES "libpng and libjpeg")
  endif()
endif()

# dlprim_add_format(FORMAT NEEDS VARIABLE...): the tool reads FORMAT if all the variables are true.
macro(dlprim_add_format format needs)
  string(REPLACE ";" ";AND;" all_found "${ARGN}")
  if(${all_found})
    list(APPEND DLPRIM_MORE_FORMATS ${format})
  else()
    message(STATUS "dlprim: the tool will not read ${format} files, because that needs ${needs}")
  endif()
endmacro()

# PNG and JPEG are enough for a tool with pictures, so none of these is ever required.
if(DLPRIM_BUILD_TOOL AND DLPRIM_PICTURES)
  find_path(DLPRIM_BMP_HEADERS stb_image.h PATH_SUFFIXES stb)
  find_library(DLPRIM_STB_LIBRARY stb)
  set(DLPRIM_BMP_LINK ${DLPRIM_STB_LIBRARY})
  dlprim_add_format(BMP libstb DLPRIM_BMP_HEADERS DLPRIM_STB_LIBRARY)

  find_package(TIFF 4 QUIET)
  set(DLPRIM_TIFF_LINK TIFF::TIFF)
  dlprim_add_format(TIFF libtiff TIFF_FOUND)

  find_path(DLPRIM_WEBP_HEADERS webp/demux.h)
  find_library(DLPRIM_WEBP_LIBRARY webp)
  find_library(DLPRIM_WEBP_DEMUX_LIBRARY webpdemux)
  set(DLPRIM_WEBP_LINK ${DLPRIM_WEBP_DEMUX_LIBRARY} ${DLPRIM_WEBP_LIBRARY})
  dlprim_add_format(WEBP libwebp DLPRIM_WEBP_HEADERS DLPRIM_WEBP_LIBRARY DLPRIM_WEBP_DEMUX_LIBRARY)
endif()

# It is part of most C libraries. Without it, labels must be in UTF-8.
if(DLPRIM_BUILD_TOOL AND DLPRIM_BUILD_ONNX)
  find_package(Iconv QUIET)
endif()
