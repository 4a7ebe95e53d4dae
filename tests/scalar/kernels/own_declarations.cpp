// A file that declares the little of the toolkits that it needs.
#include <cmath>

struct __half {
    unsigned short bits;
    __half() = default;
    __half(float);
    operator float() const;
};
__half __float2half(float);
float __shfl_xor_sync(unsigned, float, int);
namespace sycl {
float max(float, float);
namespace native { float exp(float); }
}  // namespace sycl

void pad(__half* mask) {
    mask[0] = -1e9f;                // expect: error half-overflow
    mask[1] = __float2half(-1e9f);  // expect: error half-overflow
    mask[2] = -1e4f;
}

void softmax(const float* x, const __half* mask, float* y) {
    const float v = *x + *mask;
    float top = v;
    for (int step = 16; step; step /= 2) top = sycl::max(top, __shfl_xor_sync(~0u, top, step));
    y[0] = sycl::native::exp(v - top);                    // expect: error masked-softmax
    y[1] = sycl::native::exp(sycl::max(v - top, -80.f));  // expect: note masked-softmax
}
