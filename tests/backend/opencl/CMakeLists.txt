# The suites that need a driver, and the test driver that most of them run on.
add_library(test_driver SHARED
  driver/driver.c driver/identity.c driver/imports.c driver/poses.c driver/programs.c driver/queue.c)
dlprim_compile_options(test_driver)
target_include_directories(test_driver PUBLIC ../.. ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(test_driver PUBLIC opencl_headers PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(test_driver
  PRIVATE _GNU_SOURCE OPENCL_LOADER="${DLPRIM_OPENCL_LOADER}"
  INTERFACE TEST_DRIVER="$<TARGET_FILE:test_driver>")

dlprim_add_suites(backend/opencl capabilities discovery fallback faults images imports integers interop limits replay reports threads)
foreach(name capabilities discovery fallback faults images imports integers limits reports)
  target_link_libraries(opencl_${name} PRIVATE test_driver)
endforeach()
target_link_libraries(opencl_interop PRIVATE opencl_headers dlpack_header ${DLPRIM_OPENCL_LOADER})
# This has the name of Android's library, so dlprim finds it in a program that is linked to it.
add_library(nativewindow SHARED driver/hardware_buffer.c)
dlprim_compile_options(nativewindow)
target_include_directories(nativewindow PRIVATE ../..)
target_link_libraries(opencl_imports PRIVATE nativewindow)
target_compile_definitions(opencl_imports PRIVATE _GNU_SOURCE)
target_link_options(opencl_imports PRIVATE LINKER:--no-as-needed,--wrap=ioctl)
target_link_libraries(opencl_faults PRIVATE dlpack_header)
foreach(name faults imports)
  target_sources(opencl_${name} PRIVATE heap.c)
  target_link_options(opencl_${name} PRIVATE
    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign,--wrap=free)
endforeach()

# The second client has its own copy of the system module, built to search as on Android.
add_executable(client client.c)
add_executable(client_android client.c ${PROJECT_SOURCE_DIR}/src/base/os/posix.c)
target_compile_definitions(client_android PRIVATE __ANDROID__)
target_include_directories(client_android PRIVATE ${PROJECT_SOURCE_DIR}/src)
foreach(client client client_android)
  dlprim_compile_options(${client})
  target_compile_definitions(${client} PRIVATE _GNU_SOURCE)
  target_link_libraries(${client} PRIVATE dlprim::dlprim)
  target_link_options(${client} PRIVATE LINKER:--wrap=write)
endforeach()
dlprim_add_pytests(backend/opencl disk_cache loading)
if(DLPRIM_BUILD_TOOL AND DLPRIM_BUILD_ONNX)
  dlprim_add_pytests(tool report)
  set_property(TEST tool/report APPEND PROPERTY ENVIRONMENT DLPRIM_TEST_PROGRAMS=${CMAKE_CURRENT_BINARY_DIR})
endif()

# The camera example again, with a file that poses as its camera.
if(DLPRIM_BUILD_TOOL AND DLPRIM_BUILD_ONNX AND DLPRIM_PICTURES)
  set(example_files camera.c capture.c detector.c files.c)
  list(TRANSFORM example_files PREPEND ${PROJECT_SOURCE_DIR}/examples/)
  add_executable(posed_camera posing_camera.c ${example_files})
  dlprim_compile_options(posed_camera)
  set_property(SOURCE posing_camera.c PROPERTY COMPILE_DEFINITIONS _GNU_SOURCE)
  target_link_libraries(posed_camera PRIVATE dlprim::onnx JPEG::JPEG m)
  target_link_options(posed_camera PRIVATE LINKER:--wrap=ioctl)
  dlprim_add_pytests(backend/opencl camera)
  set_property(TEST opencl/camera APPEND PROPERTY ENVIRONMENT
    DLPRIM_TEST_PROGRAMS=${CMAKE_CURRENT_BINARY_DIR} DLPRIM_CACHE_DIR=${DLPRIM_TEST_SCRATCH}/programs)
endif()

set_property(TEST opencl/disk_cache opencl/faults opencl/limits opencl/loading opencl/reports opencl/threads
  APPEND PROPERTY ENVIRONMENT DLPRIM_TEST_PROGRAMS=${CMAKE_CURRENT_BINARY_DIR})
# Side by side, these would each compile all of the self-test's programs.
set_tests_properties(opencl/capabilities opencl/fallback opencl/faults opencl/limits opencl/threads
  PROPERTIES RESOURCE_LOCK selftest_programs)
