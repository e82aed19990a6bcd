# What the wheel holds besides the Python sources. The targets that it names are defined later, by the project.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB sources CONFIGURE_DEPENDS extension/*.c)
Python_add_library(dlprim_python MODULE ${sources})
dlprim_compile_options(dlprim_python)
set_target_properties(dlprim_python PROPERTIES OUTPUT_NAME _core SUFFIX .abi3.so C_VISIBILITY_PRESET hidden)
target_link_libraries(dlprim_python PRIVATE dlprim_onnx_static)
if(NOT APPLE)
  # Another copy of dlprim or protobuf-c in the process must not stand in for this one.
  target_link_options(dlprim_python PRIVATE LINKER:--exclude-libs,ALL)
endif()
install(TARGETS dlprim_python DESTINATION dlprim)

add_dependencies(dlprim_python dlprim_tool)
install(PROGRAMS $<TARGET_FILE:dlprim_tool> DESTINATION ${SKBUILD_SCRIPTS_DIR})
