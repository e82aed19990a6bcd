# The C suites. The Python tests here need the onnx package, and tools/test_onnx.sh runs them.
set(suites api control operators paths precision sessions spares state tiling)

# This one replaces functions that dlprim calls, which only a static link allows.
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT CMAKE_CROSSCOMPILING AND NOT BUILD_SHARED_LIBS)
  list(APPEND suites resources)
endif()
# Sanitizers and unoptimised code take more stack than a release does.
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT CMAKE_BUILD_TYPE STREQUAL Debug AND NOT CMAKE_C_FLAGS MATCHES "-O[0g]")
  list(APPEND suites stack)
endif()

dlprim_add_suites(model ${suites})
foreach(name IN LISTS suites)
  target_link_libraries(model_${name} PRIVATE dlprim::onnx)
  target_compile_definitions(model_${name} PRIVATE MODELS_DIR="${DLPRIM_TEST_DATA}/model/files")
  set_tests_properties(model/${name} PROPERTIES RESOURCE_LOCK model_programs)
endforeach()

if(TARGET model_resources)
  # The passes are internal, so this one needs a static link too.
  dlprim_add_suites(model passes)
  target_link_libraries(model_passes PRIVATE dlprim::onnx)
  target_include_directories(model_passes PRIVATE ${PROJECT_SOURCE_DIR}/src)

  target_sources(model_resources PRIVATE ../backend/opencl/heap.c)
  target_link_libraries(model_resources PRIVATE opencl_headers ${DLPRIM_OPENCL_LOADER})
  target_link_options(model_resources PRIVATE
    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign,--wrap=free
    LINKER:--wrap=dlp_conv_pack,--wrap=dlp_matmul_pack)
endif()
