# NAME.c becomes the program examples/NAME, and a test that its output ends as given.
function(dlprim_add_example name output)
  add_executable(${name} ${name}.c)
  dlprim_compile_options(${name})
  target_link_libraries(${name} PRIVATE dlprim::dlprim ${ARGN})
  if(DLPRIM_BUILD_TESTS)
    add_test(NAME examples/${name} COMMAND ${name})
    set_tests_properties(examples/${name} PROPERTIES PASS_REGULAR_EXPRESSION "${output}$"
      ENVIRONMENT "DLPRIM_CACHE_DIR=${DLPRIM_TEST_SCRATCH}/programs;POCL_CACHE_DIR=${DLPRIM_TEST_SCRATCH}/pocl")
  endif()
endfunction()

dlprim_add_example(quickstart "3 3 2 2 1 1\n3 3 2 2 1 1\n6 6 5 5 4 4\n6 6 5 5 4 4\n")
if(DLPRIM_DLPACK_HEADERS)
  dlprim_add_example(dlpack "the producer has its memory back\n1 4\n2 5\n3 6\n" dlpack_header)
endif()
if(DLPRIM_OPENCL_LOADER)
  dlprim_add_example(interop "22 23\n32 33\n" opencl_headers ${DLPRIM_OPENCL_LOADER})
endif()

# These take files, so tests/tool/test_examples.py runs them.
if(DLPRIM_BUILD_ONNX AND DLPRIM_PICTURES)
  foreach(name classify detect)
    add_executable(${name} ${name}.c files.c)
    dlprim_compile_options(${name})
    target_link_libraries(${name} PRIVATE dlprim::onnx JPEG::JPEG m)
  endforeach()
  target_sources(detect PRIVATE detector.c)
  if(CMAKE_SYSTEM_NAME MATCHES "Linux|Android") # tests/backend/opencl/test_camera.py runs it
    add_executable(camera camera.c capture.c detector.c files.c)
    dlprim_compile_options(camera)
    target_link_libraries(camera PRIVATE dlprim::onnx JPEG::JPEG m)
  endif()
endif()

# These carry state from one run to the next. tests/tool/built/test_stateful_examples.py runs them.
if(DLPRIM_BUILD_ONNX)
  foreach(name generate listen)
    add_executable(${name} ${name}.c)
    dlprim_compile_options(${name})
    target_link_libraries(${name} PRIVATE dlprim::onnx)
  endforeach()
endif()

# It loads the plugin, and links only to ONNX Runtime. tests/provider/test_examples.py runs it.
if(DLPRIM_BUILD_PROVIDER)
  find_library(DLPRIM_ONNXRUNTIME_LIBRARY onnxruntime HINTS ${onnxruntime_ROOT} ENV onnxruntime_ROOT PATH_SUFFIXES lib)
  if(DLPRIM_ONNXRUNTIME_LIBRARY)
    add_executable(provider provider.c)
    dlprim_compile_options(provider)
    target_include_directories(provider SYSTEM PRIVATE ${DLPRIM_ONNXRUNTIME_HEADERS})
    target_link_libraries(provider PRIVATE ${DLPRIM_ONNXRUNTIME_LIBRARY})
    # That library may come with a newer C++ library than the linker's, and finds it when it is loaded.
    target_link_options(provider PRIVATE $<$<NOT:$<PLATFORM_ID:Darwin>>:LINKER:--allow-shlib-undefined>)
  endif()
endif()
