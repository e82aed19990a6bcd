# A user's project. It finds an installed dlprim, or fetches the repository at DLPRIM_URL.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(DLPRIM_URL)
  include(FetchContent)
  FetchContent_Declare(dlprim GIT_REPOSITORY ${DLPRIM_URL} GIT_TAG main)
  FetchContent_MakeAvailable(dlprim)
else()
  find_package(dlprim 0.1 REQUIRED COMPONENTS onnx)
endif()

add_executable(affine affine.cpp)
target_link_libraries(affine PRIVATE dlprim::onnx)
add_executable(affine_static affine.cpp)
target_link_libraries(affine_static PRIVATE dlprim::onnx_static)

# Only now, so that dlprim has been found by a project with no C compiler.
enable_language(C)
add_executable(quickstart quickstart.c)
target_link_libraries(quickstart PRIVATE dlprim::dlprim)
add_executable(quickstart_static quickstart.c)
target_link_libraries(quickstart_static PRIVATE dlprim::dlprim_static)
