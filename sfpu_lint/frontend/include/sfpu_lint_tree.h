// What the vendor's build puts in front of every kernel. Many kernel headers do not compile without it.
#include <sfpi.h>
#include <sfpu_lint_defines.h>

#ifndef APPROX
constexpr bool APPROX = false;
#endif
#ifndef DST_ACCUM_MODE
constexpr bool DST_ACCUM_MODE = true;
#endif
#ifndef DST_SYNC_MODE
#define DST_SYNC_MODE DstSync::SyncHalf
#endif
#ifdef ARCH_QUASAR  // The other architectures' llk_defs.h has it.
constexpr bool UnpackToDestEn = false;
#endif
#define ALWI inline __attribute__((always_inline))
#ifndef NAMESPACE
#define NAMESPACE chlkc_math
#endif
#define SFPU_LINT_16(x) x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x
#define SFPU_LINT_64(x) SFPU_LINT_16(x), SFPU_LINT_16(x), SFPU_LINT_16(x), SFPU_LINT_16(x)
#ifndef KERNEL_COMPILE_TIME_ARGS
#define KERNEL_COMPILE_TIME_ARGS SFPU_LINT_64(1)
#endif
#ifndef KERNEL_COMPILE_TIME_ARG_MAP
constexpr uint32_t get_named_compile_time_arg_val(const char*) { return 1; }
#endif
namespace sfpu_lint {
enum class NamedArgument : uint32_t {};
constexpr uint32_t get_arg(NamedArgument) { return 1; }
}
#ifdef TRISC_PACK
#include <sfpu_lint_program.h>
#else
extern const uint8_t unpack_src_format[64], unpack_dst_format[64], pack_src_format[64], pack_dst_format[64];
#endif
// Every buffer holds full tiles, of four faces of 16 by 16.
constexpr uint8_t unpack_tile_num_faces[] = {SFPU_LINT_64(4)}, unpack_tile_face_r_dim[] = {SFPU_LINT_64(16)};
constexpr uint8_t unpack_partial_face[64] = {}, unpack_narrow_tile[64] = {};
constexpr uint8_t unpack_tile_r_dim[] = {SFPU_LINT_64(32)}, unpack_tile_c_dim[] = {SFPU_LINT_64(32)};
constexpr uint8_t unpack_num_faces_r_dim[] = {SFPU_LINT_64(2)}, unpack_num_faces_c_dim[] = {SFPU_LINT_64(2)};

// Instructions go to the analysis, not to the assembler.
#include "ckernel_ops.h"
#undef TTI_INSN
#undef TT_INSN
#undef INSTRUCTION_WORD
#undef TRISC_OP_SWIZZLE
#define TTI_INSN(word) __sfpu_lint_issue(word)
#define TT_INSN(word) __sfpu_lint_issue(word)
#define INSTRUCTION_WORD(word) __sfpu_lint_issue(word)
#define TRISC_OP_SWIZZLE(word) (word)

#include "ckernel.h"
#include "ckernel_defs.h"
#if __has_include("llk_defs.h")
#include "llk_defs.h"
#endif
#define MATH_FIDELITY static_cast<::ckernel::MathFidelity>(4)
#if __has_include("api/compute/common_globals.h")
#include "api/compute/common_globals.h"
#elif __has_include("compute_kernel_api/common_globals.h")
#include "compute_kernel_api/common_globals.h"
#endif
#if __has_include("api/compile_time_args.h")
#include "api/compile_time_args.h"
#endif
#include "cmath_common.h"
using namespace ckernel;
#if __has_include("ckernel_sfpu_converter.h")
#include "ckernel_sfpu_converter.h"
#endif
using namespace sfpi;
#if __has_include("llk_math_eltwise_unary_sfpu.h")
#include "llk_math_eltwise_unary_sfpu.h"
#elif __has_include("llk_math_eltwise_unary_sfpu_common.h")
#include "llk_math_eltwise_unary_sfpu_common.h"
#endif
#ifdef SFPU_LINT_SHARES_API
#include <sfpu_lint_api.h>
#endif
