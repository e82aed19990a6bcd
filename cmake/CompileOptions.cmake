# The language level and warnings that every target of this project is built with.
function(dlprim_compile_options target)
  set_target_properties(${target} PROPERTIES C_STANDARD 11 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF)
  # Index rules are defined without fused multiply-add, so the compiler must not introduce it.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wvla
    -ffp-contract=off $<$<BOOL:${DLPRIM_WERROR}>:-Werror>)
endfunction()
