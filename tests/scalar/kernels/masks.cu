// Which rows count as visibly masked, and how a constant gets to fp16.
#include <cassert>
#include <cuda_fp16.h>
#include <vector>

__global__ void skipping(const float* x, const bool* keep, float* y, int n) {
    float top = -FLT_MAX, sum = 0;
    for (int i = 0; i < n; ++i)
        if (keep[i] && x[i] > top) top = x[i];
    for (int i = 0; i < n; ++i) sum += y[i] = keep[i] ? expf(x[i] - top) : 0;
    for (int i = 0; i < n; ++i) y[i] /= sum;  // expect: error masked-softmax
}

__global__ void zeros_and_ones(const float* x, const float* keep, float* y, int n) {
    float top = -INFINITY;
    for (int i = 0; i < n; ++i) top = max(top, y[i] = keep[i] == 0 ? -INFINITY : x[i]);
    for (int i = 0; i < n; ++i) y[i] = expf(y[i] - top);  // expect: error masked-softmax
}

// The mask is dealt with, but the scores themselves may be -inf.
__global__ void mask_is_checked(const float* x, const bool* keep, float* y, int n) {
    float top = -INFINITY;
    bool any = false;
    for (int i = 0; i < n; ++i) top = max(top, y[i] = keep[i] ? x[i] : -INFINITY), any |= keep[i];
    for (int i = 0; i < n; ++i) y[i] = any ? expf(y[i] - top) : 0;  // expect: warning masked-softmax
}

// Threads beyond the row's end hold -inf, but compute no exponential.
__global__ void bounds(float* x, int n) {
    const float v = threadIdx.x < n ? x[threadIdx.x] : -INFINITY;
    float top = v;
    for (int s = 16; s; s /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, s));
    if (threadIdx.x < n) x[threadIdx.x] = expf(v - top);  // expect: warning masked-softmax
}

__global__ void precondition(float* x, int n) {
    float top = -INFINITY;
    for (int i = 0; i < n; ++i) top = fmaxf(top, x[i]);
    assert(top > -INFINITY);
    for (int i = 0; i < n; ++i) x[i] = expf(x[i] - top);
}

struct Settings { half masked = half(-1e30f); };  // expect: error half-overflow
static const half kLimit = (half)1e6;             // expect: error half-overflow
__device__ void put(half* x, float v) { *x = __float2half(v); }

__global__ void constants(half* x) {
    put(x, -1e9f);                      // expect: error half-overflow
    const half table[] = {0.f, -70000};  // expect: error half-overflow
    x[1] = table[threadIdx.x];
    x[2] += -1e9f;  // expect: error half-overflow
    put(x + 3, -6e4f);
}

std::vector<half> padding(int n) { return std::vector<half>(n, -1e9f); }  // expect: error half-overflow
