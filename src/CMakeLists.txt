option(DLPRIM_EMULATE_AVX512 "Build the AVX-512 level over SIMDe, to test it on any AVX2 processor" OFF)

file(GLOB sources CONFIGURE_DEPENDS core/*.c cache/*.c primitive/*.c reference/*.c cpu/*.c cpu/portable/*.c opencl/*.c
                                   runtime/*.c ops/*.c tune/*.c selftest/*.c)
file(GLOB kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*.cl */*_format.h */*_shared.h)

add_custom_command(
  OUTPUT kernel_texts.c
  BYPRODUCTS kernel_texts.h
  COMMAND ${CMAKE_COMMAND} "-DSOURCES=${kernels}" -DOUTPUT_DIR=${CMAKE_CURRENT_BINARY_DIR}
          -P ${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake
  DEPENDS ${kernels} ${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake
  COMMENT "Embedding the kernels"
  VERBATIM)

dlprim_add_objects(dlprim ${sources} kernel_texts.c)
target_include_directories(dlprim_objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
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

# "omp simd" loops become vectors with or without threads. Nothing reads errno or the floating-point flags, and
# keeping them exact would stop the compiler from making vectors of square roots and choices.
target_compile_options(dlprim_objects PRIVATE -fopenmp-simd -fno-math-errno -fno-trapping-math)

find_package(OpenMP COMPONENTS C)
set(link "")
set(needs "")
if(OpenMP_C_FOUND)
  target_link_libraries(dlprim_objects PRIVATE OpenMP::OpenMP_C)
  set(link OpenMP::OpenMP_C)
  set(needs ${OpenMP_C_LIB_NAMES})
endif()

if(WIN32)
  target_sources(dlprim_objects PRIVATE os/windows.c os/windows_threads.c)
  target_compile_definitions(dlprim_objects PRIVATE $<$<BOOL:${BUILD_SHARED_LIBS}>:DLP_BUILDING_DLL>)
  set(system_libraries advapi32)
else()
  find_package(Threads REQUIRED)
  target_sources(dlprim_objects PRIVATE os/posix.c os/posix_threads.c)
  set_source_files_properties(os/posix.c os/posix_threads.c PROPERTIES COMPILE_DEFINITIONS
    "_GNU_SOURCE;_FILE_OFFSET_BITS=64;DLPRIM_MULTIARCH=\"${CMAKE_LIBRARY_ARCHITECTURE}\"")
  set(system_libraries m ${CMAKE_DL_LIBS})
  list(APPEND link Threads::Threads)
  if(CMAKE_THREAD_LIBS_INIT)
    list(APPEND needs pthread)
  endif()
endif()

dlprim_add_libraries(dlprim dlprim LINK ${link} ${system_libraries} NEEDS ${needs} ${system_libraries})

# Only a level's own files get its instructions, so the library starts on any processor of its architecture.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  file(GLOB avx2_sources CONFIGURE_DEPENDS cpu/x86/avx2*.c)
  file(GLOB avx512_sources CONFIGURE_DEPENDS cpu/x86/avx512*.c)
  target_sources(dlprim_objects PRIVATE ${avx2_sources} ${avx512_sources})
  target_compile_definitions(dlprim_objects PRIVATE DLPRIM_X86)
  set(avx2 -mavx2 -mfma -mf16c)
  set(avx512 ${avx2} -mavx512bw)
  if(DLPRIM_EMULATE_AVX512)
    set(avx512 ${avx2} -Wno-psabi)
    set_source_files_properties(cpu/device.c ${avx512_sources} PROPERTIES COMPILE_DEFINITIONS DLPRIM_EMULATE_AVX512)
  endif()
  set_source_files_properties(${avx2_sources} PROPERTIES COMPILE_OPTIONS "${avx2}")
  set_source_files_properties(${avx512_sources} PROPERTIES COMPILE_OPTIONS "${avx512}")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm|ARM64)")
  file(GLOB neon CONFIGURE_DEPENDS cpu/neon/*.c)
  target_sources(dlprim_objects PRIVATE ${neon})
  target_compile_definitions(dlprim_objects PRIVATE DLPRIM_ARM)
  if(CMAKE_SIZEOF_VOID_P EQUAL 4)
    set_source_files_properties(${neon} PROPERTIES COMPILE_OPTIONS -mfpu=neon)
  endif()
endif()

# The core must stay under a megabyte, and most of it is loops. Those are unrolled by hand, so they want only the
# vectoriser from -O3. Code that only checks and plans is built for size.
dlprim_release_options(-Os cache/*.c core/*.c opencl/*.c ops/*.c os/*.c primitive/*.c reference/*.c runtime/*.c
                           selftest/*.c tune/*.c)
dlprim_release_options("-O2;-ftree-vectorize" cpu/gather.c cpu/map.c cpu/scatter.c cpu/*/*map.c cpu/*/*product.c
                                              cpu/*/*reduce.c cpu/*/*resample.c)
dlprim_release_options(-fno-tree-vectorize cpu/*/*product.c)
if(DLPRIM_EMULATE_AVX512)
  # Emulation is for results, not speed, and takes minutes to optimise fully.
  dlprim_release_options(-O1 cpu/x86/avx512*.c)
endif()
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  dlprim_release_options("-fno-align-functions;-fno-align-jumps;-fno-align-labels" cpu/*.c cpu/*/*.c)
  dlprim_release_options(-freorder-blocks-algorithm=simple cpu/*/*product.c cpu/*/*reduce.c)
endif()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT WIN32)
  # With three levels of loops, there is no room for these. A debugger has its own with -g.
  target_compile_options(dlprim_objects PRIVATE $<$<CONFIG:Release>:-fno-asynchronous-unwind-tables>)
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64|aarch64|arm64|ARM64)$")
  # Here few processors lack a better level.
  dlprim_release_options(-Os cpu/portable.c cpu/portable/*.c)
  dlprim_release_options(-DDLPRIM_SMALL_LOOPS cpu/portable/reduce.c cpu/portable/resample.c)
endif()
