// The ways in which CUDA kernels share a maximum.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_fp16.h>
namespace cg = cooperative_groups;
#define LARGER(a, b) ((a) > (b) ? (a) : (b))

extern "C" __global__ void tree(const float* in, const int* keep, float* out, int n) {
    extern __shared__ float shared[];
    const int t = threadIdx.x;
    const float v = keep[t] == 0 ? __int_as_float(0xff800000) : in[t];
    shared[t] = v;
    __syncthreads();
    for (int s = blockDim.x / 2; s > 0; s >>= 1) {
        if (t < s && shared[t + s] > shared[t]) shared[t] = shared[t + s];
        __syncthreads();
    }
    const float e = expf(v - shared[0]);  // expect: error masked-softmax
    __syncthreads();
    shared[t] = e;
    __syncthreads();
    for (int s = blockDim.x / 2; s > 0; s >>= 1) {
        if (t < s) shared[t] += shared[t + s];
        __syncthreads();
    }
    out[t] = e / shared[0];
}

__global__ void vectors(const float* in, float* out) {
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    float4 v = reinterpret_cast<const float4*>(in)[warp.thread_rank()];
    const float top = cg::reduce(warp, LARGER(LARGER(v.x, v.y), LARGER(v.z, v.w)), cg::greater<float>());
    v.x = __expf(v.x - top);  // expect: warning masked-softmax
    v.y = __expf(fmaxf(v.y - top, -80.f));
    reinterpret_cast<float4*>(out)[warp.thread_rank()] = v;
}

__global__ void packed(const half2* in, const bool* keep, half2* out) {
    const half2 v = __hadd2(in[threadIdx.x], __float2half2_rn(keep[threadIdx.x] ? 0.f : -1e9f));  // expect: error half-overflow
    half2 top = v;
    for (int s = 16; s; s /= 2) top = __hmax2(top, __shfl_xor_sync(~0u, top, s));
    out[threadIdx.x] = h2exp(v - top);  // expect: error masked-softmax
}

struct __align__(8) Partial { float top, sum; };
__device__ Partial joined(Partial a, Partial b) {
    const bool first = a.top > b.top;
    const Partial big = first ? a : b, small = first ? b : a;
    return {big.top, big.sum + small.sum * __expf(small.top - big.top)};  // expect: warning masked-softmax
}
__global__ void online(const float* in, float* out, int n) {
    Partial p{-INFINITY, 0.f};
    for (int i = threadIdx.x; i < n; i += 32) p = joined(p, Partial{in[i], 1.f});
    out[threadIdx.x] = p.sum;
}

__global__ void row_maximum(const float* in, float* tops, int n) {
    float top = -INFINITY;
    for (int i = 0; i < n; ++i) top = fmaxf(top, in[threadIdx.x * n + i]);
    tops[threadIdx.x] = top;
}
__global__ void exponentiate(float* data, const float* tops, int n) {
    data[blockIdx.x * n + threadIdx.x] = expf(data[blockIdx.x * n + threadIdx.x] - tops[blockIdx.x]);  // expect: warning masked-softmax
}
void in_two_launches(float* data, float* tops, int rows, int n) {
    row_maximum<<<1, rows>>>(data, tops, n);
    exponentiate<<<rows, n>>>(data, tops, n);
}

__device__ float two_to(float x) {
    float y;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
    return y;
}
__global__ void attention(const float* q, const float* k, const float* v, float* out, int n, int d, int length, float scale) {
    float top = -INFINITY, sum = 0, acc[64] = {};
    for (int j = 0; j < n; ++j) {
        float s = 0;
        for (int c = 0; c < d; ++c) s += q[threadIdx.x * d + c] * k[j * d + c];
        s = j < length ? s * scale : -INFINITY;
        const float next = fmaxf(top, s);
        const float p = two_to(s - next);  // expect: error masked-softmax
        const float shrink = top == -INFINITY ? 0.f : two_to(top - next);
        sum = sum * shrink + p;
        for (int c = 0; c < d; ++c) acc[c] = acc[c] * shrink + p * v[j * d + c];
        top = next;
    }
    for (int c = 0; c < d; ++c) out[threadIdx.x * d + c] = acc[c] / sum;
}

// A finite seed, and idle lanes that hold -inf: the maximum is never -inf.
__global__ void seeded(const float* in, float* out, int n) {
    __shared__ float partial[32];
    float top = -1e30f;
    for (int i = threadIdx.x; i < n; i += blockDim.x) top = fmaxf(top, in[i]);
    if ((threadIdx.x & 31) == 0) partial[threadIdx.x >> 5] = top;
    __syncthreads();
    top = threadIdx.x < (blockDim.x + 31) / 32 ? partial[threadIdx.x] : -INFINITY;
    for (int s = 16; s; s /= 2) top = fmaxf(top, __shfl_down_sync(~0u, top, s));
    for (int i = threadIdx.x; i < n; i += blockDim.x) out[i] = expf(in[i] - top);
}
