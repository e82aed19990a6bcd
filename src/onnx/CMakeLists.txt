find_package(PkgConfig REQUIRED)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
find_package(Threads REQUIRED)
find_program(PROTOC_C protoc-c REQUIRED)

add_custom_command(
  OUTPUT schema.pb-c.c schema.pb-c.h
  COMMAND ${PROTOC_C} --c_out=${CMAKE_CURRENT_BINARY_DIR} --proto_path=${CMAKE_CURRENT_SOURCE_DIR} schema.proto
  DEPENDS schema.proto
  VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS *.c handlers/*.c tiling/*.c ../graph/*.c)
set(system ../os/posix_files.c ../os/posix_threads.c)
add_library(dlprim_onnx ${sources} ${system} schema.pb-c.c)
add_library(dlprim::onnx ALIAS dlprim_onnx)
dlprim_compile_options(dlprim_onnx)
set_target_properties(dlprim_onnx PROPERTIES C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
set_source_files_properties(${system} PROPERTIES COMPILE_DEFINITIONS "_GNU_SOURCE;_FILE_OFFSET_BITS=64")
target_include_directories(dlprim_onnx PRIVATE ..)
target_include_directories(dlprim_onnx SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(dlprim_onnx PUBLIC dlprim::dlprim PRIVATE PkgConfig::PROTOBUF_C Threads::Threads m)

# A shared core keeps these helpers to itself. They have no state, so a second copy does no harm.
if(BUILD_SHARED_LIBS)
  target_sources(dlprim_onnx PRIVATE ../core/element.c ../core/half.c ../core/text.c)
endif()
