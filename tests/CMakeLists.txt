find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

# The suites take longer to optimise fully than to run.
add_compile_options($<$<CONFIG:Release>:-O1>)

set(DLPRIM_TEST_SCRATCH ${CMAKE_CURRENT_BINARY_DIR}/scratch CACHE PATH
    "Where tests keep compiled programs; builds that share it compile each only once")
set(DLPRIM_TEST_DATA ${CMAKE_CURRENT_SOURCE_DIR} CACHE PATH "Where the suites find this folder's files as they run")
if(IS_ABSOLUTE ${DLPRIM_TEST_SCRATCH})
  file(MAKE_DIRECTORY ${DLPRIM_TEST_SCRATCH})
endif()

# An emulated process cannot load the host's OpenCL driver, but Wine passes OpenCL's calls on to it.
if(CMAKE_CROSSCOMPILING_EMULATOR AND NOT WIN32)
  set(default_targets "reference,cpu")
else()
  set(default_targets "reference,cpu,opencl")
endif()

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support} support/os/${DLPRIM_OS}.c)
dlprim_compile_options(test_support)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC dlprim::dlprim PkgConfig::CHECK Threads::Threads m)
target_compile_definitions(test_support
  PUBLIC _DEFAULT_SOURCE _XOPEN_SOURCE=700 SCRATCH_DIR="${DLPRIM_TEST_SCRATCH}"
  PRIVATE CASES_DIR="${DLPRIM_TEST_DATA}/cases" DEFAULT_TARGETS="${default_targets}")

# PoCL would otherwise compile every kernel again for each size of work-group, which nearly doubles its time.
set(compile_once POCL_WORK_GROUP_SPECIALIZATION=0)
set(pytest_environment DLPRIM_TOOL=${PROJECT_BINARY_DIR}/dlprim${CMAKE_EXECUTABLE_SUFFIX} POCL_CACHE_DIR=${DLPRIM_TEST_SCRATCH}/pocl)

# [PARENT/]FOLDER/NAME.c becomes the program tests/FOLDER_NAME.
function(dlprim_add_programs path)
  get_filename_component(folder ${path} NAME)
  foreach(name IN LISTS ARGN)
    add_executable(${folder}_${name} ${PROJECT_SOURCE_DIR}/tests/${path}/${name}.c)
    set_target_properties(${folder}_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    dlprim_compile_options(${folder}_${name})
    target_link_libraries(${folder}_${name} PRIVATE test_support)
  endforeach()
endfunction()

# The same, and the test FOLDER/NAME.
function(dlprim_add_suites path)
  get_filename_component(folder ${path} NAME)
  dlprim_add_programs(${path} ${ARGN})
  foreach(name IN LISTS ARGN)
    add_test(NAME ${folder}/${name} COMMAND ${folder}_${name})
    set_tests_properties(${folder}/${name} PROPERTIES TIMEOUT 900 LABELS c_suite ENVIRONMENT ${compile_once})
  endforeach()
endfunction()

# Runs suites again with fewer cases, as FOLDER/NAME-LABEL, on TARGETS of a processor that has those EXTENSIONS.
# QEMU takes the CORE in place of the toolchain's.
function(dlprim_repeat_suites label)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TARGETS;EXTENSIONS;CORE" "SUITES")
  foreach(suite IN LISTS arg_SUITES ITEMS cpu/extensions)
    string(REPLACE / _ program ${suite})
    if(arg_CORE)
      add_test(NAME ${suite}-${label} COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} -cpu ${arg_CORE} $<TARGET_FILE:${program}>)
    else()
      add_test(NAME ${suite}-${label} COMMAND ${program})
    endif()
    set_tests_properties(${suite}-${label} PROPERTIES TIMEOUT 900
      ENVIRONMENT "DLPRIM_TEST_TARGETS=${arg_TARGETS};DLPRIM_TEST_EXTENSIONS=${arg_EXTENSIONS};DLPRIM_TEST_SCALE=0.15")
  endforeach()
endfunction()

# FOLDER/test_NAME.py becomes the test FOLDER/NAME.
function(dlprim_add_pytests path)
  get_filename_component(folder ${path} NAME)
  # Distributions install NumPy, Pillow and pytest for the system's Python, which may not be first on the PATH.
  find_program(DLPRIM_PYTHON python3 HINTS /usr/bin REQUIRED DOC "A Python with NumPy, Pillow and pytest")
  foreach(name IN LISTS ARGN)
    add_test(NAME ${folder}/${name} COMMAND ${DLPRIM_PYTHON} -B -m pytest -q -p no:cacheprovider
                                            ${PROJECT_SOURCE_DIR}/tests/${path}/test_${name}.py)
    set_tests_properties(${folder}/${name} PROPERTIES TIMEOUT 900 ENVIRONMENT "${pytest_environment};${compile_once}")
  endforeach()
endfunction()

dlprim_add_suites(base dtype inflate shape status)
dlprim_add_suites(runtime buffer context device dlpack launch_cache plan reserved tensor)
dlprim_add_suites(ops normalize pool reduce)
dlprim_add_suites(ops elementwise elementwise_recorded elementwise_values gather)
target_compile_definitions(ops_elementwise_recorded PRIVATE CASES_DIR="${DLPRIM_TEST_DATA}/cases")
dlprim_add_suites(ops chain concat pad rearrange)
dlprim_add_suites(ops preprocess resample resize_axes)
dlprim_add_suites(ops attention conv half_arithmetic matmul winograd)
dlprim_add_suites(ops integer_layers quantize quantized_weights)
dlprim_add_suites(ops copy crop resize slice split)
dlprim_add_suites(ops gather_sum nonzero recurrent suppress wide_matmul)
dlprim_add_suites(backend/cpu extensions paths short_filter)
if(CMAKE_CROSSCOMPILING_EMULATOR MATCHES "qemu-.*cortex-a(9|53)$")
  set_property(TEST cpu/extensions APPEND PROPERTY ENVIRONMENT DLPRIM_TEST_EXTENSIONS=none)
endif()
if(CMAKE_CROSSCOMPILING_EMULATOR MATCHES qemu-aarch64)
  dlprim_repeat_suites(a76 CORE cortex-a76 EXTENSIONS sdot,fp16 TARGETS cpu-neon
                       SUITES ops/integer_layers ops/half_arithmetic ops/conv ops/matmul)
  dlprim_repeat_suites(max CORE max,sve=off,pauth=off EXTENSIONS sdot,i8mm,fp16 TARGETS cpu-neon SUITES ops/integer_layers)
  dlprim_repeat_suites(plain CORE cortex-a76 EXTENSIONS sdot,fp16 TARGETS cpu-neon-plain)
elseif(DLPRIM_EMULATE_AVX512)
  set_property(TEST cpu/extensions APPEND PROPERTY ENVIRONMENT DLPRIM_TEST_EXTENSIONS=vnni)
  dlprim_repeat_suites(others EXTENSIONS vnni TARGETS cpu-avx2,cpu-avx2-plain,cpu-avx512-plain SUITES ops/integer_layers)
endif()
if(default_targets MATCHES opencl)
  dlprim_add_suites(runtime tune)
  dlprim_add_suites(backend/opencl cache gpu_schedules)
  dlprim_add_suites(backend/cpu elementwise_streaming streaming)
endif()
target_link_libraries(runtime_dlpack PRIVATE dlpack_header)
target_compile_definitions(base_status PRIVATE PROJECT_VERSION="${PROJECT_VERSION}")
target_include_directories(base_inflate PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_sources(base_inflate PRIVATE ${PROJECT_SOURCE_DIR}/src/base/inflate.c) # a shared library hides it

# These reach the self-test's cases, or replace functions that dlprim calls, which only a static link allows.
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT CMAKE_CROSSCOMPILING AND NOT BUILD_SHARED_LIBS)
  add_subdirectory(backend/opencl)
  add_subdirectory(fuzz)
  dlprim_add_suites(backend/cpu guest)
  target_link_options(cpu_guest PRIVATE LINKER:--wrap=pthread_create)
  dlprim_add_programs(long large soak)
  target_include_directories(long_large PRIVATE ${PROJECT_SOURCE_DIR}/src)
endif()
if(DLPRIM_BUILD_TOOL AND NOT CMAKE_CROSSCOMPILING)
  dlprim_add_pytests(tool bench devices formats npy operators outputs paths pictures resampling selftest usage)
  # These two run the kernels as PoCL compiles them for a user. The first shares its programs with backend/opencl.
  set_tests_properties(tool/selftest tool/bench PROPERTIES ENVIRONMENT "${pytest_environment}")
  set_tests_properties(tool/selftest PROPERTIES RESOURCE_LOCK selftest_programs)
elseif(DLPRIM_BUILD_TOOL AND WIN32)
  dlprim_add_pytests(tool paths)
endif()
if(DLPRIM_BUILD_ONNX)
  add_subdirectory(model)
  dlprim_add_suites(import inspect)
  target_link_libraries(import_inspect PRIVATE dlprim::onnx)
  target_compile_definitions(import_inspect PRIVATE MODELS_DIR="${DLPRIM_TEST_DATA}/model/files")
  if(DLPRIM_BUILD_TOOL AND NOT CMAKE_CROSSCOMPILING)
    dlprim_add_pytests(tool examples models)
  endif()
endif()
