// The vector types and their operators. Whatever has no body here is lowered by sfpu_lint/frontend/sfpi.
#pragma once

#define SFPU_LINT_SCALAR_INTEGER(T) template <class T> requires(std::is_integral_v<T> || std::is_enum_v<T>)

namespace sfpi {
struct vFloat;
struct vInt;
struct vUInt;

// What the compiler's builtins take and give.
struct vRaw {};

struct vVal {
    vRaw& get();
    const vRaw& get() const;
};

struct sFloat16a {
    SFPU_LINT_SCALAR_INTEGER(T) explicit sFloat16a(T bits);
    uint32_t get() const;
};
struct sFloat16b {
    template <class T> requires std::is_arithmetic_v<T> explicit sFloat16b(T value_or_bits);
    uint32_t get() const;
};
using s2vFloat16a = sFloat16a;
using s2vFloat16b = sFloat16b;

struct vFloat : vVal {
    vFloat() = default;
    vFloat(vRaw);
    vFloat(float);
    vFloat(sFloat16a);
    vFloat(sFloat16b);
    vFloat &operator+=(vFloat), &operator-=(vFloat), &operator*=(vFloat);
    vFloat operator++(), operator--(), operator++(int), operator--(int);
};

struct s2vFloat16 {
    enum Format { fp16a, fp16b };
    vFloat value;
    template <class T> s2vFloat16(T x, Format format = fp16b) {
        if constexpr (std::is_integral_v<T>) value = format == fp16a ? vFloat(sFloat16a(x)) : vFloat(sFloat16b(x));
        else value = sFloat16b(x);
    }
    operator vFloat() const { return value; }
};

#define SFPU_LINT_INTEGER_MEMBERS(Self)                                                                   \
    Self() = default;                                                                                     \
    Self(vRaw);                                                                                           \
    SFPU_LINT_SCALAR_INTEGER(T) Self(T);                                                                  \
    template <class T> Self& operator+=(const T&); template <class T> Self& operator-=(const T&);         \
    template <class T> Self& operator&=(const T&); template <class T> Self& operator|=(const T&);         \
    template <class T> Self& operator^=(const T&); template <class T> Self& operator<<=(const T&);        \
    template <class T> Self& operator>>=(const T&);                                                       \
    Self operator++(), operator--(), operator++(int), operator--(int);

struct vUInt : vVal {
    SFPU_LINT_INTEGER_MEMBERS(vUInt)
    template <class T> requires std::is_same_v<T, vInt> vUInt(T);
};
struct vInt : vVal {
    SFPU_LINT_INTEGER_MEMBERS(vInt)
    template <class T> requires std::is_base_of_v<vUInt, T> vInt(T);
};
struct vSMag : vVal {
    vSMag() = default;
    explicit vSMag(vRaw);
    SFPU_LINT_SCALAR_INTEGER(T) explicit vSMag(T);
};

#define SFPU_LINT_NARROW(Self, Base)                                                         \
    struct Self : Base {                                                                     \
        Self() = default;                                                                    \
        explicit Self(vRaw);                                                                 \
        template <class T> requires(!std::is_class_v<T> || std::is_same_v<T, Base> ||        \
            std::is_same_v<T, sFloat16a> || std::is_same_v<T, sFloat16b>) explicit Self(T);  \
    };
SFPU_LINT_NARROW(vFloat16a, vFloat)
SFPU_LINT_NARROW(vFloat16b, vFloat)
SFPU_LINT_NARROW(vMag, vUInt)
SFPU_LINT_NARROW(vUInt16, vMag)
SFPU_LINT_NARROW(vUInt8, vUInt16)
SFPU_LINT_NARROW(vSMag16, vSMag)
SFPU_LINT_NARROW(vSMag8, vSMag16)

struct vBool {
    vBool(vInt);
    vBool(vUInt);
    vBool(vSMag);
    operator vInt() const;
};
using vCond = vBool;
vBool operator&&(vBool, vBool), operator||(vBool, vBool), operator!(vBool), nearby(vBool);

vFloat operator+(vFloat), operator-(vFloat);
vFloat operator+(vFloat, vFloat), operator-(vFloat, vFloat), operator*(vFloat, vFloat);

#define SFPU_LINT_FLOAT_RELATION(op) \
    vBool operator op(vFloat, vFloat), operator op(vFloat, float), operator op(float, vFloat);

// The integer operators take any mixture of vectors, constant registers and scalars.
struct vConstInt;
template <class T> concept IsSigned = std::is_base_of_v<vInt, T> || std::is_same_v<T, vConstInt>;
template <class T> concept IsInteger = IsSigned<T> || std::is_base_of_v<vUInt, T> || std::is_base_of_v<vSMag, T>;
struct vDst;
struct vLReg;
template <class T> concept IsOperand =
    IsInteger<T> || std::is_integral_v<T> || std::is_enum_v<T> || std::is_same_v<T, vDst> || std::is_same_v<T, vLReg>;
template <class A, class B> concept AreIntegers = IsOperand<A> && IsOperand<B> && (IsInteger<A> || IsInteger<B>);
template <class T> concept IsUnsigned = IsInteger<T> && !IsSigned<T> && !std::is_base_of_v<vMag, T>;
template <class A, class B> using Sum =
    std::conditional_t<IsSigned<A> || (IsSigned<B> && !IsUnsigned<A>), vInt, vUInt>;
template <class A, class B> using Logic =
    std::conditional_t<(IsSigned<A> || IsSigned<B>) && !IsUnsigned<A> && !IsUnsigned<B>, vInt, vUInt>;
template <class A, class B> using Masked = std::conditional_t<
    std::is_base_of_v<vMag, A> && (std::is_base_of_v<vMag, B> || !IsInteger<B>), vMag, Logic<A, B>>;
template <class A, class B> using Raised = std::conditional_t<IsSigned<A> || !IsInteger<A>, vInt, vUInt>;
template <class A, class B> using Lowered = std::conditional_t<std::is_base_of_v<vMag, A>, vMag, Raised<A, B>>;
template <class A, class B> using Compared = vBool;

#define SFPU_LINT_INTEGER_OPERATOR(Result, op) \
    template <class A, class B> requires AreIntegers<A, B> Result<A, B> operator op(A, B);
#define SFPU_LINT_RELATION(op) SFPU_LINT_FLOAT_RELATION(op) SFPU_LINT_INTEGER_OPERATOR(Compared, op)
SFPU_LINT_RELATION(==) SFPU_LINT_RELATION(!=) SFPU_LINT_RELATION(<)
SFPU_LINT_RELATION(<=) SFPU_LINT_RELATION(>) SFPU_LINT_RELATION(>=)
SFPU_LINT_INTEGER_OPERATOR(Sum, +) SFPU_LINT_INTEGER_OPERATOR(Sum, -)
SFPU_LINT_INTEGER_OPERATOR(Masked, &) SFPU_LINT_INTEGER_OPERATOR(Logic, |) SFPU_LINT_INTEGER_OPERATOR(Logic, ^)
SFPU_LINT_INTEGER_OPERATOR(Raised, <<) SFPU_LINT_INTEGER_OPERATOR(Lowered, >>)
template <IsInteger T> Raised<T, T> operator+(T);
template <IsInteger T> Raised<T, T> operator-(T);
template <IsInteger T> Raised<T, T> operator~(T);

// Dst and the registers.
enum class DataLayout { Default, FSrcB, F32, F16a, F16b, I32, U32, U16, SM32, SM16, M32, LO16, HI16, U8, SM8, None };

struct vDst {
    vDst with_mode(DataLayout, int address_mode) const;
    template <auto Layout = DataLayout::Default> vDst mode(int address_mode = -1) const {
        if constexpr (std::is_same_v<decltype(Layout), DataLayout>) return with_mode(Layout, address_mode);
        else return with_mode(DataLayout(0x100 | Layout), address_mode);
    }
    int get() const;
    vFloat operator-() const;
    void operator=(const vDst&) const, operator=(float) const, operator=(double) const, operator=(vRaw) const;
    void operator=(int) const, operator=(unsigned) const, operator=(int32_t) const, operator=(uint32_t) const;
#define SFPU_LINT_ACCESS(T) \
    operator T() const;     \
    void operator=(T) const;
    SFPU_LINT_ACCESS(vFloat) SFPU_LINT_ACCESS(vInt) SFPU_LINT_ACCESS(vUInt) SFPU_LINT_ACCESS(vSMag)
#define SFPU_LINT_NARROW_ACCESS(Narrow)                                             \
    template <class T> requires std::is_same_v<T, Narrow> operator T() const;       \
    void operator=(Narrow) const;
    SFPU_LINT_NARROW_ACCESS(vFloat16a) SFPU_LINT_NARROW_ACCESS(vFloat16b) SFPU_LINT_NARROW_ACCESS(vMag)
    SFPU_LINT_NARROW_ACCESS(vUInt16) SFPU_LINT_NARROW_ACCESS(vUInt8) SFPU_LINT_NARROW_ACCESS(vSMag16)
    SFPU_LINT_NARROW_ACCESS(vSMag8)
};
struct vDstFile {
    vDst operator[](int) const;
    void operator++() const, operator++(int) const, operator+=(int) const;
};
inline constexpr vDstFile dst_reg{};

// Quasar's second register file is declared so that its users compile, and is not modelled.
struct vSrcS : vDst {
    using vDst::operator=;
    template <auto Layout = DataLayout::Default> vSrcS mode(int address_mode = -1) const;
    vSrcS done(bool = true) const;
};
struct vSrcSFile {
    vSrcS operator[](int) const;
    void operator++() const, operator++(int) const, operator+=(int) const;
};
using UnpackSrcS = vSrcSFile;
using ComputeSrcS = vSrcSFile;
using PackSrcS = vSrcSFile;

enum class LRegs : uint8_t { LReg0, LReg1, LReg2, LReg3, LReg4, LReg5, LReg6, LReg7, LRegCount };
struct vLReg {
    template <class T> requires std::is_base_of_v<vVal, T> operator T() const;
    void operator=(const vVal&) const, operator=(const vLReg&) const, in_use() const;
};
struct vLRegFile {
    vLReg operator[](LRegs) const;
};
inline constexpr vLRegFile l_reg{};

struct vConstFloat {
    operator vFloat() const;
    void operator=(vFloat) const;
};
struct vConstInt {
    operator vInt() const;
    void operator=(vInt) const;
};
extern const vConstFloat vConst0, vConst1, vConstNeg1, vConst0p8373;
extern const vConstFloat vConstFloatPrgm0, vConstFloatPrgm1, vConstFloatPrgm2;
extern const vConstInt vConstIntPrgm0, vConstIntPrgm1, vConstIntPrgm2, vConstTileId;

namespace flow {
void open(), push(), narrow(vBool), complement(), close();
}
}  // namespace sfpi

#define v_block { ::sfpi::flow::open();
#define v_and(...) ::sfpi::flow::narrow(__VA_ARGS__)
#define v_endblock ::sfpi::flow::close(); }
#define v_if(...) v_block v_and(__VA_ARGS__); {
#define v_elseif(...) } ::sfpi::flow::complement(); ::sfpi::flow::push(); v_and(__VA_ARGS__); {
#define v_else } ::sfpi::flow::complement(); {
#define v_endif } v_endblock
