#include "sfpi.h"

using namespace sfpi;

inline void sixteenth() {
    for (int row = 0; row < 8; ++row) {
        vFloat x = dst_reg[0];
        dst_reg[0] = addexp(x, -4);
        dst_reg++;
    }
}

// sfpu-lint: operation expm1
// sfpu-lint: assume in0 in [-0.01, 0.01]
inline void growth() {
    for (int row = 0; row < 8; ++row) {
        vFloat x = dst_reg[0];
        vFloat half = ((x * 0.083333333f + 0.25f) * x + 0.5f) * x + 0.5f;
        dst_reg[0] = (half - 0.5f) * 2.0f;
        dst_reg++;
    }
}

inline void decay() {
    for (int row = 0; row < 8; ++row) {
        vFloat t = abs(vFloat(dst_reg[0]));
        vInt n = as<vInt>(convert<vUInt8>(
            min(t, 126.0f), RoundMode::Nearest));
        vFloat r = convert<vFloat>(n, RoundMode::Nearest) - t;
        vFloat p = ((r * 1.33907e-3f + 9.618263e-3f) * r + 5.5503577e-2f) * r + 2.4022649e-1f;
        p = (p * r + 6.931472e-1f) * r + 1.0f;
        dst_reg[0] = p * setexp(vFloat(1.0f), 127 - n);
        dst_reg++;
    }
}

// sfpu-lint: operation log2
// sfpu-lint: assume in0 in [4, 1e30]
inline void rough_log2() {
    for (int row = 0; row < 8; ++row) {
        vFloat x = dst_reg[0];
        vFloat whole = as<vFloat>(exexp(x) + 0x4b400000) - 12582912.0f;
        dst_reg[0] = whole + setexp(x, 127);
        dst_reg++;
    }
}
