// The arguments that the host gives to a compute program. frontend/compute/arguments.py defines the three macros.
namespace sfpu_lint {
enum class CompileTimeArgument : uint32_t {};
enum class RuntimeArgument : uint32_t {};

constexpr bool is_same_text(const char* a, const char* b) { return *a == *b && (!*a || is_same_text(a + 1, b + 1)); }
constexpr uint32_t find_argument(const char* name) { return SFPU_LINT_ARGUMENT_NUMBER; }
constexpr uint32_t compile_time_argument(uint32_t number) { return SFPU_LINT_ARGUMENT_VALUE; }
uint32_t runtime_argument(uint32_t number);

constexpr uint32_t get_arg(CompileTimeArgument name) { return compile_time_argument(uint32_t(name)); }
inline uint32_t get_arg(RuntimeArgument name) { return runtime_argument(uint32_t(name)); }

// Stands for a macro of the host's. The error names the type that the program needs: see frontend/compute/choices.py.
template <int NUMBER, class Type> constexpr bool is_supplied = false;
template <int NUMBER> struct HostMacro {
    template <class Type> constexpr operator Type() const {
        static_assert(is_supplied<NUMBER, Type>);
        return Type{};
    }
};
}
namespace experimental {
using sfpu_lint::get_arg;
}
SFPU_LINT_NAMED_ARGUMENTS
uint32_t get_vararg(uint32_t number);

#undef get_compile_time_arg_val
#define get_compile_time_arg_val(number) ::sfpu_lint::compile_time_argument(number)
#define get_named_compile_time_arg_val(name) ::sfpu_lint::compile_time_argument(::sfpu_lint::find_argument(name))
// Each thread has its own name for an older program's entry point.
#undef MAIN
#define MAIN math_main()
#define pack_main math_main
#define unpack_main math_main
