# The language level and warnings that every target of this project is built with.
function(dlprim_compile_options target)
  set_target_properties(${target} PROPERTIES C_STANDARD 11 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF)
  # Index rules are defined without fused multiply-add, so the compiler must not introduce it.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wvla
    -ffp-contract=off $<$<BOOL:${DLPRIM_WERROR}>:-Werror>)
  if(MINGW AND CMAKE_C_COMPILER_ID STREQUAL GNU)
    # Its isnan narrows a double in a branch that is never taken, and GCC spills AVX registers with aligned
    # moves though it cannot align the stack for them there.
    target_compile_options(${target} PRIVATE -Wno-float-conversion -Wa,-muse-unaligned-vector-move)
  endif()
endfunction()

# dlprim_release_options(OPTIONS PATTERN...): options that these sources add to a Release or MinSizeRel build's.
function(dlprim_release_options options)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS "$<$<CONFIG:Release,MinSizeRel>:${options}>")
endfunction()
