option(DLPRIM_EMULATE_AVX512 "Build the AVX-512 level over SIMDe and emulate VNNI, to test them on any AVX2 processor" OFF)

set(DLPRIM_CPU_LEVELS "" CACHE STRING "The CPU loops to build, of portable, avx2, avx512 and neon; empty for all that suit")

file(GLOB sources CONFIGURE_DEPENDS base/*.c primitive/*.c schedule/*/*.c simd/c/*.c backend/*/*.c backend/opencl/*/*.c
                                   runtime/*.c ops/*.c selftest/*.c base/os/external.c backend/cpu/portable/portable.c)

# The kernels, and the headers that are both C and OpenCL C.
file(GLOB kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*/*.cl primitive/*_types.h
                                   schedule/*/*format.h schedule/common/divisor.h simd/*/*.h)
list(FILTER kernels EXCLUDE REGEX /simd/c/[^/]+$)
add_custom_command(
  OUTPUT kernel_texts.c
  COMMAND ${CMAKE_COMMAND} "-DSOURCES=${kernels}" -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=kernel_texts.c -DCONFIG=$<CONFIG>
          -P ${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake
  DEPENDS ${kernels} ${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake
  COMMENT "Embedding the kernels"
  VERBATIM)

dlprim_add_objects(dlprim ${sources} kernel_texts.c)
target_compile_definitions(dlprim_objects PRIVATE DLPRIM_VERSION="${PROJECT_VERSION}")

# The headers are the same for every target, so a cross build may use the host's. Only their own folder goes on
# the include path, because its parent may hold the host's C library.
find_path(DLPRIM_OPENCL_HEADERS cl_ext.h PATH_SUFFIXES CL include/CL PATHS /usr /usr/local
          CMAKE_FIND_ROOT_PATH_BOTH DOC "The CL folder of the Khronos OpenCL headers")
if(NOT DLPRIM_OPENCL_HEADERS AND DLPRIM_FETCH_OPENCL_HEADERS)
  include(FetchContent)
  # The folder that SOURCE_SUBDIR names has no project, so nothing is added to the build.
  FetchContent_Declare(opencl_headers SOURCE_SUBDIR CL
    GIT_REPOSITORY https://github.com/KhronosGroup/OpenCL-Headers.git GIT_TAG v2023.02.06 GIT_SHALLOW ON)
  FetchContent_MakeAvailable(opencl_headers)
  set(DLPRIM_OPENCL_HEADERS ${opencl_headers_SOURCE_DIR}/CL)
elseif(NOT DLPRIM_OPENCL_HEADERS)
  message(FATAL_ERROR "The Khronos OpenCL headers are missing. Install them, name their CL folder in "
                      "DLPRIM_OPENCL_HEADERS, or pass -DDLPRIM_FETCH_OPENCL_HEADERS=ON.")
endif()
file(COPY ${DLPRIM_OPENCL_HEADERS}/ DESTINATION ${CMAKE_CURRENT_BINARY_DIR}/khronos/CL FILES_MATCHING PATTERN *.h)
target_include_directories(dlprim_objects SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/khronos)

# "omp simd" loops become vectors, which needs no OpenMP library. Nothing reads errno or the floating-point flags, and
# keeping them exact would stop the compiler from making vectors of square roots and choices.
target_compile_options(dlprim_objects PRIVATE -fopenmp-simd -fno-math-errno -fno-trapping-math)

set(link "")
set(needs "")
if(WIN32)
  target_sources(dlprim_objects PRIVATE base/os/windows.c base/os/windows_threads.c)
  set(system_libraries advapi32)
else()
  find_package(Threads REQUIRED)
  target_sources(dlprim_objects PRIVATE base/os/posix.c base/os/posix_threads.c)
  set_source_files_properties(base/os/posix.c base/os/posix_threads.c base/os/external.c PROPERTIES COMPILE_DEFINITIONS
    "_GNU_SOURCE;_FILE_OFFSET_BITS=64;DLPRIM_MULTIARCH=\"${CMAKE_LIBRARY_ARCHITECTURE}\"")
  set(system_libraries m ${CMAKE_DL_LIBS})
  list(APPEND link Threads::Threads)
  if(CMAKE_THREAD_LIBS_INIT)
    list(APPEND needs pthread)
  endif()
endif()

dlprim_add_libraries(dlprim dlprim LINK ${link} ${system_libraries} NEEDS ${needs} ${system_libraries})

# Packed relocations save 30 KB. They need a recent linker, and glibc 2.36 to load them.
if(CMAKE_BUILD_TYPE STREQUAL MinSizeRel AND TARGET dlprim_shared)
  include(CheckCSourceCompiles)
  set(CMAKE_REQUIRED_LINK_OPTIONS LINKER:-z,pack-relative-relocs,--fatal-warnings)
  check_c_source_compiles("#include <features.h>\nint main(void) { return sizeof(char[__GLIBC_PREREQ(2, 36) ? 1 : -1]); }"
                          DLPRIM_PACKS_RELOCATIONS)
  unset(CMAKE_REQUIRED_LINK_OPTIONS)
  target_link_options(dlprim_shared PRIVATE $<$<BOOL:${DLPRIM_PACKS_RELOCATIONS}>:LINKER:-z,pack-relative-relocs>)
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(levels portable avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm|ARM64)")
  set(levels portable neon)
else()
  set(levels portable)
endif()
if(DLPRIM_CPU_LEVELS)
  list(JOIN DLPRIM_CPU_LEVELS "|" wanted)
  string(REPLACE avx512 "avx2|avx512" wanted ${wanted}) # short lines take AVX2's loops
  list(FILTER levels INCLUDE REGEX "^(${wanted})$")
  if(NOT levels)
    message(FATAL_ERROR "DLPRIM_CPU_LEVELS names no level that suits ${CMAKE_SYSTEM_PROCESSOR}.")
  endif()
endif()

# Only a level's own files get its instructions, so the library starts on any processor of its architecture.
set(portable_files portable/*.c)
set(neon_files neon/*.c)
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  set(neon_options -mfpu=neon)
endif()
set(avx2_files x86/avx2*.c)
set(avx2_options -mavx2 -mfma -mf16c)
set(avx512_files x86/avx512*.c)
set(avx512_options ${avx2_options} -mavx512bw)
if(DLPRIM_EMULATE_AVX512)
  set(avx512_options ${avx2_options} -Wno-psabi)
endif()
foreach(level IN LISTS levels)
  file(GLOB files CONFIGURE_DEPENDS backend/cpu/${${level}_files})
  list(FILTER files EXCLUDE REGEX "/(sdot|i8mm|fp16)_gemm.c$")
  target_sources(dlprim_objects PRIVATE ${files})
  set_property(SOURCE ${files} PROPERTY COMPILE_OPTIONS ${${level}_options})
  string(TOUPPER DLPRIM_LEVEL_${level} definition)
  target_compile_definitions(dlprim_objects PRIVATE ${definition})
endforeach()

# dlprim_add_extension(NAME FOLDER OPTION...): builds FOLDER/NAME_gemm.c, unless the compiler is too old for it.
include(CheckCCompilerFlag)
function(dlprim_add_extension name folder)
  string(TOUPPER DLPRIM_EXTENSION_${name} definition)
  list(GET ARGN -1 newest_option)
  check_c_compiler_flag(${newest_option} ${definition})
  if(${definition})
    target_sources(dlprim_objects PRIVATE backend/cpu/${folder}/${name}_gemm.c)
    set_property(SOURCE backend/cpu/${folder}/${name}_gemm.c PROPERTY COMPILE_OPTIONS ${ARGN})
    set_property(SOURCE backend/cpu/extensions.c backend/cpu/${folder}/gemm.c APPEND PROPERTY COMPILE_DEFINITIONS ${definition})
  endif()
endfunction()

if(neon IN_LIST levels AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  dlprim_add_extension(sdot neon -march=armv8.2-a+dotprod)
  dlprim_add_extension(i8mm neon -march=armv8.2-a+i8mm)
  dlprim_add_extension(fp16 neon -march=armv8.2-a+fp16)
endif()
if(NOT DLPRIM_EMULATE_AVX512)
  set(vnni256_option -mavxvnni)
  set(vnni512_option -mavx512vnni)
endif()
if(avx2 IN_LIST levels)
  dlprim_add_extension(vnni256 x86 ${avx2_options} ${vnni256_option})
endif()
if(avx512 IN_LIST levels)
  dlprim_add_extension(vnni512 x86 ${avx512_options} ${vnni512_option})
endif()

# The loops are unrolled by hand, so they want only the vectoriser from -O3, and a GEMM's tiles not even that.
target_compile_options(dlprim_objects PRIVATE $<$<CONFIG:Release>:-O2>)
dlprim_release_options("-O2;-ftree-vectorize" simd/c/*.c backend/cpu/*.c backend/cpu/*/*.c)
dlprim_release_options(-fno-tree-vectorize backend/cpu/*/*gemm.c)
if(CMAKE_C_COMPILER_ID MATCHES Clang)
  # Or it would unroll a whole Winograd patch, which does not fit the registers.
  dlprim_release_options(-fno-unroll-loops backend/cpu/neon/gemm.c)
endif()
dlprim_release_options(-O3 backend/cpu/remap.c backend/cpu/stream.c backend/cpu/x86/avx2.c backend/cpu/x86/avx2_half.c
                           backend/cpu/x86/avx512.c backend/cpu/neon/neon.c backend/cpu/neon/pixels.c)
if(CMAKE_BUILD_TYPE STREQUAL MinSizeRel AND CMAKE_C_COMPILER_ID STREQUAL GNU)
  # These passes copy much of the loops' code, and gain little. The last two go only where the vectors are written
  # out, since the vectoriser needs them.
  dlprim_release_options("-fno-thread-jumps;-fno-ipa-cp;-fno-partial-inlining;-fno-align-loops;-freorder-blocks-algorithm=simple"
                         backend/cpu/*.c backend/cpu/*/*.c)
  dlprim_release_options("-fno-tree-ch;-fno-tree-pre"
                         backend/cpu/*/*gemm.c backend/cpu/*/*reduce.c)
endif()
if(DLPRIM_EMULATE_AVX512)
  file(GLOB files CONFIGURE_DEPENDS backend/cpu/device.c backend/cpu/extensions.c backend/cpu/${avx512_files}
                                    backend/cpu/x86/vnni*.c)
  set_property(SOURCE ${files} APPEND PROPERTY COMPILE_DEFINITIONS DLPRIM_EMULATE_AVX512)
  # Emulation is for results, not speed, and takes minutes to optimise fully.
  dlprim_release_options(-O1 backend/cpu/${avx512_files})
endif()
