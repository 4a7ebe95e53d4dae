// The part of the standard library that numeric code uses. A function with no body gets its meaning from library.py.
#pragma once

typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned uint32_t, uint;
typedef long int64_t, ptrdiff_t, intptr_t, ssize_t;
typedef unsigned long uint64_t, size_t, uintptr_t;

#define NULL __null
#define offsetof __builtin_offsetof
#define assert(...) sfpu_lint_assert(bool(__VA_ARGS__))
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX INT_MAX
#define INT_MAX __INT_MAX__
#define INT_MIN (-INT_MAX - 1)
#define INT32_MAX INT_MAX
#define UINT_MAX (~0u)
#define UINT32_MAX UINT_MAX
#define INT64_MAX __LONG_MAX__
#define SIZE_MAX (~0ul)
#define FLT_MAX __FLT_MAX__
#define FLT_MIN __FLT_MIN__
#define FLT_EPSILON __FLT_EPSILON__
#define DBL_MAX __DBL_MAX__
#define DBL_MIN __DBL_MIN__
#define DBL_EPSILON __DBL_EPSILON__
#define INFINITY __builtin_inff()
#define HUGE_VALF __builtin_inff()
#define HUGE_VAL __builtin_inf()
#define NAN __builtin_nanf("")
#define M_E 2.718281828459045
#define M_PI 3.141592653589793
#define M_LN2 0.6931471805599453
#define M_LOG2E 1.4426950408889634

namespace sfpu_lint {
// Stands for a type whose header is absent. It takes part in any expression.
struct unknown {
    template <class... A> constexpr unknown(const A&...) {}
    template <class T> operator T() const;
    template <class I> unknown& operator[](const I&) const;
    template <class... A> unknown& operator()(const A&...) const;
    unknown* operator->() const;
    unknown& operator*() const;
    unknown operator-() const;
    bool operator!() const;
    unknown& operator++();
    unknown operator++(int);
};
#define SFPU_LINT_BINARY(result, op)                                        \
    template <class T> result operator op(const unknown&, const T&);        \
    template <class T> result operator op(const T&, const unknown&);        \
    result operator op(const unknown&, const unknown&);
#define SFPU_LINT_ARITHMETIC(op)                                            \
    SFPU_LINT_BINARY(unknown, op)                                           \
    template <class T> unknown& operator op##=(unknown&, const T&);         \
    template <class T> requires(!__is_same(T, unknown)) T& operator op##=(T&, const unknown&);
SFPU_LINT_ARITHMETIC(+) SFPU_LINT_ARITHMETIC(-) SFPU_LINT_ARITHMETIC(*) SFPU_LINT_ARITHMETIC(/)
SFPU_LINT_ARITHMETIC(%) SFPU_LINT_ARITHMETIC(&) SFPU_LINT_ARITHMETIC(<<) SFPU_LINT_ARITHMETIC(>>)
SFPU_LINT_BINARY(bool, <) SFPU_LINT_BINARY(bool, >) SFPU_LINT_BINARY(bool, <=) SFPU_LINT_BINARY(bool, >=)
SFPU_LINT_BINARY(bool, ==) SFPU_LINT_BINARY(bool, !=)

template <class T> struct real_of { using type = T; };
template <class T> requires(__is_integral(T)) struct real_of<T> { using type = double; };
template <class T> using real = typename real_of<T>::type;
template <class T> T&& any() noexcept;
template <class A, class B> using common = decltype(A() + B());

// Whatever is indexed like an array: its methods are in containers.py.
template <class T> struct sequence {
    using value_type = T;
    using size_type = size_t;
    using iterator = T*;
    using const_iterator = const T*;
    template <class I> T& operator[](const I&) const;
    T &at(size_t) const, &front() const, &back() const;
    T *data() const, *begin() const, *end() const, *cbegin() const, *cend() const, *get() const;
    size_t size() const;
    bool empty() const;
    void push_back(const T&), emplace_back(const T&), fill(const T&), reserve(size_t), clear();
    void resize(size_t), resize(size_t, const T&), assign(size_t, const T&), assign(const T*, const T*);
};
}  // namespace sfpu_lint

#define SFPU_LINT_UNARY_MATH(X)                                                                          \
    X(exp) X(exp2) X(exp10) X(expm1) X(log) X(log2) X(log10) X(log1p) X(sqrt) X(rsqrt) X(fabs) X(tanh) \
    X(sin) X(cos) X(erf) X(floor) X(ceil) X(round) X(rint) X(trunc) X(nearbyint)                       \
    X(sinh) X(cosh) X(asin) X(acos) X(atan) X(atanh)
#define SFPU_LINT_BINARY_MATH(X) X(fmax) X(fmin) X(pow) X(copysign) X(fmod) X(hypot)
// The overloaded ones are templates, so that a program's own function of the same name wins.
#define SFPU_LINT_UNARY(name) template <class T> sfpu_lint::real<T> name(T); extern "C" float name##f(float);
#define SFPU_LINT_PAIR(name) \
    template <class A, class B> sfpu_lint::common<A, B> name(A, B); extern "C" float name##f(float, float);
#define SFPU_LINT_USING(name) using ::name, ::name##f;
SFPU_LINT_UNARY_MATH(SFPU_LINT_UNARY)
SFPU_LINT_BINARY_MATH(SFPU_LINT_PAIR)
template <class T> long lround(T x) { return round(x); }
template <class T> long lrint(T x) { return rint(x); }
inline long lroundf(float x) { return roundf(x); }
inline long lrintf(float x) { return rintf(x); }
template <class A, class B, class C> A fma(A, B, C);
extern "C" float fmaf(float, float, float);
template <class T> T abs(T);
template <class T> bool isnan(T);
template <class T> bool isinf(T);
template <class T> bool isfinite(T);
template <class T> bool signbit(T);
enum { FP_NAN, FP_INFINITE, FP_ZERO, FP_SUBNORMAL, FP_NORMAL };
template <class T> int fpclassify(T x) { return isnan(x) ? FP_NAN : isinf(x) ? FP_INFINITE : x == 0 ? FP_ZERO : FP_NORMAL; }
template <class T> bool isnormal(T x) { return isfinite(x) && x != 0; }
extern "C" {
void *memcpy(void*, const void*, size_t), *memset(void*, int, size_t), *malloc(size_t), *calloc(size_t, size_t);
void free(void*), abort(), exit(int), srand(unsigned), sfpu_lint_assert(bool);
int printf(const char*, ...), fprintf(struct _IO_FILE*, const char*, ...), puts(const char*), rand();
extern struct _IO_FILE *stdout, *stderr;
}

namespace std {
using ::int8_t, ::uint8_t, ::int16_t, ::uint16_t, ::int32_t, ::uint32_t, ::int64_t, ::uint64_t;
using ::size_t, ::ptrdiff_t, ::intptr_t, ::uintptr_t, ::memcpy, ::memset, ::malloc, ::calloc, ::free;
using ::abort, ::exit, ::printf, ::fprintf, ::puts, ::rand, ::fma, ::fmaf, ::abs, ::isnan, ::isinf, ::isfinite, ::signbit;
SFPU_LINT_UNARY_MATH(SFPU_LINT_USING)
SFPU_LINT_BINARY_MATH(SFPU_LINT_USING)
using ::fpclassify, ::isnormal, ::lround, ::lrint, ::lroundf, ::lrintf;
using nullptr_t = decltype(nullptr);
using string = sfpu_lint::unknown;
using runtime_error = sfpu_lint::unknown;
using invalid_argument = sfpu_lint::unknown;
extern sfpu_lint::unknown cout, cerr, endl;
using float16_t = _Float16;

template <class T, T V> struct integral_constant {
    static constexpr T value = V;
    constexpr operator T() const { return V; }
};
template <bool V> using bool_constant = integral_constant<bool, V>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;
template <class T, class U> struct is_same : bool_constant<__is_same(T, U)> {};
template <class T, class U> inline constexpr bool is_same_v = __is_same(T, U);
#define SFPU_LINT_TRAIT(name)                                       \
    template <class T> struct name : bool_constant<__##name(T)> {}; \
    template <class T> inline constexpr bool name##_v = __##name(T);
SFPU_LINT_TRAIT(is_integral) SFPU_LINT_TRAIT(is_floating_point) SFPU_LINT_TRAIT(is_arithmetic)
SFPU_LINT_TRAIT(is_signed) SFPU_LINT_TRAIT(is_unsigned) SFPU_LINT_TRAIT(is_pointer)
#define SFPU_LINT_TRANSFORM(name, builtin)                       \
    template <class T> struct name { using type = builtin(T); }; \
    template <class T> using name##_t = builtin(T);
SFPU_LINT_TRANSFORM(decay, __decay) SFPU_LINT_TRANSFORM(remove_cv, __remove_cv)
SFPU_LINT_TRANSFORM(remove_const, __remove_const) SFPU_LINT_TRANSFORM(remove_reference, __remove_reference_t)
template <bool, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { using type = T; };
template <bool B, class T = void> using enable_if_t = typename enable_if<B, T>::type;
template <bool, class T, class F> struct conditional { using type = T; };
template <class T, class F> struct conditional<false, T, F> { using type = F; };
template <bool B, class T, class F> using conditional_t = typename conditional<B, T, F>::type;
template <class T> concept floating_point = __is_floating_point(T);
template <class T> remove_reference_t<T>&& move(T&&);
template <class T> T&& forward(remove_reference_t<T>&);
template <class T, class U> T bit_cast(const U&);

#define SFPU_LINT_LIMITS(T, infinite, least, most, step)              \
    static constexpr bool has_infinity = infinite != 0;               \
    static constexpr T infinity() { return T(infinite); }             \
    static constexpr T quiet_NaN() { return T(NAN); }                 \
    static constexpr T max() { return T(most); }                      \
    static constexpr T lowest() { return T(-most); }                  \
    static constexpr T min() { return T(least); }                     \
    static constexpr T epsilon() { return T(step); }
// A type that is not known yet is taken to be float.
template <class T> struct numeric_limits { SFPU_LINT_LIMITS(T, INFINITY, FLT_MIN, FLT_MAX, FLT_EPSILON) };
template <> struct numeric_limits<double> { SFPU_LINT_LIMITS(double, HUGE_VAL, DBL_MIN, DBL_MAX, DBL_EPSILON) };
template <> struct numeric_limits<_Float16> { SFPU_LINT_LIMITS(_Float16, INFINITY, 0x1p-14f, 65504.0f, 0x1p-10f) };
template <> struct numeric_limits<__bf16> { SFPU_LINT_LIMITS(__bf16, INFINITY, FLT_MIN, 0x1.fep127f, 0x1p-7f) };
template <class T> requires(__is_integral(T)) struct numeric_limits<T> {
    static constexpr int bits = 8 * sizeof(T) - __is_signed(T);
    SFPU_LINT_LIMITS(T, 0, __is_signed(T) ? ~0ul << (bits - 1) << 1 : 0, (~0ul >> (64 - bits)), 0)
};

template <class T> struct initializer_list {
    const T* first;
    size_t count;
    const T *begin() const, *end() const;
};
template <class T> struct vector : sfpu_lint::sequence<T> {
    vector();
    explicit vector(size_t);
    vector(size_t, const T&);
    vector(const T*, const T*);
    vector(initializer_list<T>);
};
template <class T, size_t N> struct array : sfpu_lint::sequence<T> {
    array();
    array(initializer_list<T>);
};
template <class T, size_t N = 0> struct span : sfpu_lint::sequence<T> {
    template <class... A> span(const A&...);
    span subspan(size_t, size_t = 0) const;
};
template <class I> struct iterator_traits { using value_type = decay_t<decltype(*sfpu_lint::any<I>())>; };
template <class A, class B> struct pair { A first; B second; };
template <class A, class B> pair<A, B> make_pair(A a, B b) { return {a, b}; }
template <class C> auto begin(C& c) { return &c[0]; }
template <class C> auto end(C& c) { return &c[0] + 1; }

// These return their first argument when a comparison with NaN fails, as the standard words them.
template <class T> constexpr T max(T a, T b) { return a < b ? b : a; }
template <class T> constexpr T min(T a, T b) { return b < a ? b : a; }
template <class T> constexpr T clamp(T v, T low, T high) { return v < low ? low : high < v ? high : v; }
template <class T> T max(initializer_list<T> all) { return max(all.begin()[0], all.begin()[1]); }
template <class T> T min(initializer_list<T> all) { return min(all.begin()[0], all.begin()[1]); }
template <class T> void swap(T& a, T& b) { T old = a; a = b; b = old; }
template <class T = void> struct plus { template <class A> A operator()(A a, A b) const { return a + b; } };

// One turn of a loop stands for all of them, so each algorithm is written for one element.
template <class I, class... F> I max_element(I, I, F...);
template <class I, class... F> I min_element(I, I, F...);
template <class I> pair<I, I> minmax_element(I i, I end) { return {min_element(i, end), max_element(i, end)}; }
template <class I, class F, class T> void replace_if(I i, I, F f, const T& v) { do if (f(*i)) *i = v; while (0); }
template <class I, class J, class T> T inner_product(I i, I, J j, T sum) { return sum + *i * *j; }
template <class I, class T> T accumulate(I i, I, T sum) { return sum + *i; }
template <class I, class T, class F> T accumulate(I i, I, T sum, F f) { return f(sum, *i); }
template <class I> auto reduce(I i, I) { return 0 + *i; }
template <class I, class T> T reduce(I i, I, T sum) { return sum + *i; }
template <class I, class T, class F> T reduce(I i, I, T sum, F f) { return f(sum, *i); }
template <class I, class T, class F, class G> T transform_reduce(I i, I, T sum, F f, G g) { return f(sum, g(*i)); }
template <class I, class O, class F> O transform(I i, I, O o, F f) { do *o = f(*i); while (0); return o; }
template <class I, class J, class O, class F> O transform(I i, I, J j, O o, F f) { do *o = f(*i, *j); while (0); return o; }
template <class I, class F> void for_each(I i, I, F f) { do f(*i); while (0); }
template <class I, class O> O copy(I i, I, O o) { do *o = *i; while (0); return o; }
template <class I, class N, class O> O copy_n(I i, N, O o) { do *o = *i; while (0); return o; }
template <class O, class T> void fill(O o, O, const T& v) { do *o = v; while (0); }
template <class O, class N, class T> void fill_n(O o, N, const T& v) { do *o = v; while (0); }
template <class I, class F> bool all_of(I i, I, F f) { return f(*i); }
template <class I, class F> bool any_of(I i, I, F f) { return f(*i); }
template <class I, class F> bool none_of(I i, I, F f) { return !f(*i); }
template <class C> auto back_inserter(C& c) { return c.begin(); }
namespace ranges {
template <class C> auto max_element(C&& c) { return std::max_element(&c[0], &c[0]); }
template <class C> auto max(C&& c) { return *std::max_element(&c[0], &c[0]); }
template <class C, class T> void fill(C&& c, const T& v) { do c[0] = v; while (0); }
}  // namespace ranges
}  // namespace std
