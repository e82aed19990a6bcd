cmake_minimum_required(VERSION 3.21)
project(dlprim VERSION 0.1.0 LANGUAGES C)

option(DLPRIM_BUILD_TOOL "Build the dlprim tool and the examples" ${PROJECT_IS_TOP_LEVEL})
option(DLPRIM_BUILD_TESTS "Build the test suites" OFF)
option(DLPRIM_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/CompileOptions.cmake)
add_subdirectory(src)

if(DLPRIM_BUILD_TOOL)
  add_subdirectory(tools)
  add_subdirectory(examples)
endif()
if(DLPRIM_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
