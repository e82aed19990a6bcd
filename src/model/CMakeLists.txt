# The second library: the model layer and its importer.
find_package(Threads REQUIRED)

set(importer ${PROJECT_SOURCE_DIR}/src/import/onnx)
add_custom_command(
  OUTPUT schema.pb-c.c schema.pb-c.h
  COMMAND ${DLPRIM_PROTOC_C} --c_out=${CMAKE_CURRENT_BINARY_DIR} --proto_path=${importer} schema.proto
  DEPENDS ${importer}/schema.proto
  VERBATIM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c ../import/common/*.c ${importer}/*.c)
set(system ../base/os/${DLPRIM_OS}_files.c)
dlprim_add_objects(dlprim_onnx ${sources} ${system} schema.pb-c.c)
set_source_files_properties(${system} ../base/os/${DLPRIM_OS}_threads.c PROPERTIES COMPILE_DEFINITIONS "_GNU_SOURCE;_FILE_OFFSET_BITS=64")
target_include_directories(dlprim_onnx_objects SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR} ${DLPRIM_PROTOBUF_C_HEADERS})
target_compile_options(dlprim_onnx_objects PRIVATE -fopenmp-simd $<$<CONFIG:Release>:-O2>)

dlprim_add_libraries(dlprim_onnx onnx LINK ${DLPRIM_PROTOBUF_C_LIBRARY} Threads::Threads m NEEDS protobuf-c)
foreach(kind IN LISTS DLPRIM_KINDS)
  target_link_libraries(dlprim_onnx_${kind} PUBLIC dlprim_${kind})
endforeach()

# A shared core keeps these helpers to itself. They have no state, so a second copy does no harm.
dlprim_add_objects(dlprim_helper ../base/element.c ../base/footprint.c ../base/half.c ../base/region.c ../base/text.c ../base/os/${DLPRIM_OS}_threads.c)
if(TARGET dlprim_onnx_shared)
  target_sources(dlprim_onnx_shared PRIVATE $<TARGET_OBJECTS:dlprim_helper_objects>)
endif()
