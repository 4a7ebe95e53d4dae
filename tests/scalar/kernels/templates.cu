// Templates that nothing in the file instantiates.
#include <cub/cub.cuh>
#include <limits>

template <class T> struct Larger { __device__ T operator()(const T& a, const T& b) const { return max(a, b); } };
template <class T> struct Total { __device__ T operator()(const T& a, const T& b) const { return a + b; } };

template <template <class> class Op, class T, int Width = 32> __device__ T across_warp(T v) {
    for (int step = Width / 2; step; step /= 2) v = Op<T>()(v, __shfl_xor_sync(~0u, v, step));
    return v;
}

template <class In, class Acc, int N, bool Masked>
__global__ void in_registers(In* out, const In* in, const bool* hide, int n) {
    Acc row[2][N];
    for (int b = 0; b < 2; ++b)
        for (int i = 0; i < N; ++i) {
            row[b][i] = static_cast<Acc>(in[b * n + i * 32 + threadIdx.x]);
            if constexpr (Masked) {
                if (hide[i * 32 + threadIdx.x]) row[b][i] = -std::numeric_limits<Acc>::infinity();
            }
        }
    Acc top[2], sum[2]{0.0f};
    for (int b = 0; b < 2; ++b) {
        top[b] = row[b][0];
        for (int i = 1; i < N; ++i) top[b] = top[b] > row[b][i] ? top[b] : row[b][i];
        top[b] = across_warp<Larger>(top[b]);
    }
    for (int b = 0; b < 2; ++b)
        for (int i = 0; i < N; ++i) {
            row[b][i] = std::exp(row[b][i] - top[b]);  // expect: error masked-softmax
            sum[b] += row[b][i];
        }
    for (int b = 0; b < 2; ++b)
        for (int i = 0; i < N; ++i) out[b * n + i * 32 + threadIdx.x] = In(row[b][i] / across_warp<Total>(sum[b]));
}

template <class T, int Threads> __global__ void with_cub(const T* in, T* out, int n) {
    using Reduce = cub::BlockReduce<float, Threads>;
    __shared__ typename Reduce::TempStorage storage;
    __shared__ float top, scale;
    float mine = -INFINITY;
    for (int i = threadIdx.x; i < n; i += Threads) mine = max(static_cast<float>(in[i]), mine);
    const float all = Reduce(storage).Reduce(mine, cub::Max());
    if (threadIdx.x == 0) top = all;
    __syncthreads();
    mine = 0;
    for (int i = threadIdx.x; i < n; i += Threads) mine += expf(static_cast<float>(in[i]) - top);  // expect: warning masked-softmax
    const float sum = Reduce(storage).Sum(mine);
    if (threadIdx.x == 0) scale = 1.f / sum;
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += Threads) out[i] = T(scale);
}

template <class T> __global__ void one_each(const T* in, const T* mask, T* out) {
    T v = in[threadIdx.x] + mask[threadIdx.x];
    T e = exp(v - across_warp<Larger>(v));  // expect: error masked-softmax
    out[threadIdx.x] = e / across_warp<Total>(e);
}

template <class T> __global__ void guarded(const T* in, const T* mask, T* out) {
    T v = in[threadIdx.x] + mask[threadIdx.x];
    T top = across_warp<Larger>(v);
    if (top == -std::numeric_limits<T>::infinity()) {
        out[threadIdx.x] = T(0);
        return;
    }
    T e = exp(v - top);
    out[threadIdx.x] = e / across_warp<Total>(e);
}
