find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

# An emulated process cannot load the host's OpenCL driver.
if(CMAKE_CROSSCOMPILING_EMULATOR)
  set(default_targets "reference,cpu")
else()
  set(default_targets "reference,cpu,opencl")
endif()

add_library(test_support STATIC
  support/compare.c support/expect.c support/fence.c support/layout.c support/main.c support/operators.c
  support/random.c support/recorded.c support/targets.c support/tensors.c)
dlprim_compile_options(test_support)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC dlprim::dlprim PkgConfig::CHECK Threads::Threads)
target_compile_definitions(test_support
  PUBLIC _DEFAULT_SOURCE _XOPEN_SOURCE=700 SCRATCH_DIR="${CMAKE_CURRENT_BINARY_DIR}/scratch"
  PRIVATE CASES_DIR="${CMAKE_CURRENT_SOURCE_DIR}/cases" DEFAULT_TARGETS="${default_targets}")

# FOLDER/NAME.c becomes the program tests/FOLDER_NAME and the test FOLDER/NAME.
function(dlprim_add_suites folder)
  foreach(name IN LISTS ARGN)
    add_executable(${folder}_${name} ${folder}/${name}.c)
    dlprim_compile_options(${folder}_${name})
    target_link_libraries(${folder}_${name} PRIVATE test_support)
    add_test(NAME ${folder}/${name} COMMAND ${folder}_${name})
  endforeach()
endfunction()

dlprim_add_suites(core dtype shape status)
dlprim_add_suites(runtime buffer context device plan tensor)
dlprim_add_suites(ops copy crop paths resize slice split)
if(NOT CMAKE_CROSSCOMPILING_EMULATOR)
  dlprim_add_suites(runtime cache)
endif()
target_compile_definitions(core_status PRIVATE PROJECT_VERSION="${PROJECT_VERSION}")

if(DLPRIM_BUILD_TOOL AND NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(tool)
endif()
