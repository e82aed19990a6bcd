# Turns the project into a wheel's build. pyproject.toml has CMake read this straight after project().
set(DLPRIM_BUILD_ONNX ON CACHE STRING "")
set(DLPRIM_BUILD_TOOL ON CACHE STRING "")
set(DLPRIM_INSTALL OFF CACHE BOOL "")

# A wheel may count on little but the C library, so it takes archives where the system has them.
option(DLPRIM_WHEEL_STATIC "Link protobuf-c and the picture libraries into the wheel" ON)
if(DLPRIM_WHEEL_STATIC)
  find_library(DLPRIM_PROTOBUF_C_LIBRARY libprotobuf-c.a)
  find_library(PNG_LIBRARY_RELEASE libpng.a)
  find_library(JPEG_LIBRARY_RELEASE libjpeg.a)
  find_library(DLPRIM_STB_LIBRARY libstb.a)
  find_library(DLPRIM_WEBP_LIBRARY libwebp.a)
  find_library(DLPRIM_WEBP_DEMUX_LIBRARY libwebpdemux.a)
  set(CMAKE_DISABLE_FIND_PACKAGE_TIFF ON) # it needs eight more libraries
endif()

include(${PROJECT_SOURCE_DIR}/cmake/CompileOptions.cmake)
add_subdirectory(python)

# Only at its end does the project know whether it has the plugin for ONNX Runtime.
function(dlprim_add_provider_to_wheel)
  if(TARGET dlprim_provider)
    add_dependencies(dlprim_python dlprim_provider)
    install(TARGETS dlprim_provider DESTINATION dlprim)
  endif()
endfunction()
cmake_language(DEFER CALL dlprim_add_provider_to_wheel)
