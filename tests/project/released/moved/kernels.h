#include "sfpi.h"

using namespace sfpi;

inline void tail_sum() {
    for (int row = 0; row < 8; ++row) {
        vFloat x = dst_reg[0];
        vFloat term = x * 1e-30f;
        vFloat sum = term + term;
        dst_reg[0] = sum * 4e29f;
        dst_reg++;
    }
}

inline void line_init() {
    vConstFloatPrgm0 = 0.5f;
    vConstFloatPrgm2 = 4.0f;
}

inline void line() {
    for (int row = 0; row < 8; ++row) {
        vFloat x = dst_reg[0];
        dst_reg[0] = x * vConstFloatPrgm0 + vConstFloatPrgm1;
        dst_reg++;
    }
}

// sfpu-lint: operation sqrt
// sfpu-lint: assume in0 in [0, inf]
inline void root() {
    for (int row = 0; row < 8; ++row) {
        vFloat x = dst_reg[0], y = x;
        v_if (x != 0.0f) {
            vFloat r = as<vFloat>(vUInt(0x5f370000) - (as<vUInt>(x) >> 1));
            r = r * (1.5f - x * r * (0.5f * r));
            y = (x - x * 0.5f) * r * 2.0f;
        }
        v_endif;
        dst_reg[0] = y;
        dst_reg++;
    }
}

// sfpu-lint: operation reciprocal
// sfpu-lint: assume in0 in [0, 1e30]
inline void inverse() {
    for (int row = 0; row < 8; ++row) {
        vFloat x = dst_reg[0];
        vFloat m = setexp(x, 126), r = 2.9142f - 2.0f * m;
        for (int step = 0; step < 3; ++step) r = r * (2.0f - m * r);
        vInt power = exexp(x);
        power = exexp(r) - power + 126;
        dst_reg[0] = setexp(r, power);
        dst_reg++;
    }
}
