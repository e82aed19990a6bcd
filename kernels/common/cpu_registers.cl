/* The processor's vectors and registers, which size the tiles of the cpu schedule. Only its compiler knows.
 */

#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define HOST_COMPILER 1
#else
#define HOST_COMPILER 0
#endif

#if defined(__AVX512F__)
#define MATH_LANES 16
#define FLOAT_REGISTERS 32
#elif defined(__aarch64__)
#define MATH_LANES 4
#define FLOAT_REGISTERS 32
#elif defined(__SSE2__) && !defined(__AVX__)
#define MATH_LANES 4
#define FLOAT_REGISTERS 16
#else
#define MATH_LANES 8
#define FLOAT_REGISTERS 16
#endif
