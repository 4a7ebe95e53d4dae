// A file that is checked without the rest of its project.
#include "project/common.cuh"
#include <torch/extension.h>

template <typename T> static PROJECT_INLINE float widen(T v) { return (float)v; }

template <typename T> PROJECT_KERNEL void softmax(const float* x, const T* mask, float* y, const proj::Shape shape, index_t n) {
    PROJECT_ASSERT(n % LANES == 0);
    const index_t row = blockIdx.x * shape.stride[1];
    __shared__ float cache[MAX_COLUMNS];
    float top = -INFINITY;
    for (index_t i = threadIdx.x; i < n; i += LANES) {
        cache[i] = x[row + i] * shape.scale + widen(mask[i]);
        top = fmaxf(top, cache[i]);
    }
    top = proj::across_warp<LANES>(top);
    float sum = 0;
    for (index_t i = threadIdx.x; i < n; i += LANES) {
        cache[i] = expf(cache[i] - top);  // expect: warning masked-softmax
        sum += cache[i];
    }
    sum = warp_total(sum);
    for (index_t i = threadIdx.x; i < n; i += LANES) y[row + i] = cache[i] / sum;
}

__global__ void with_accessors(torch::PackedTensorAccessor32<float, 2, torch::RestrictPtrTraits> x, const uint8_t* hide, int n) {
    real_t top = -INFINITY;
    for (int i = 0; i < n; ++i) {
        if (hide[i]) x[blockIdx.x][i] = -INFINITY;
        top = fmaxf(top, x[blockIdx.x][i]);
    }
    for (int i = 0; i < n; ++i) x[blockIdx.x][i] = expf(x[blockIdx.x][i] - top);  // expect: error masked-softmax
}

// What is out of sight may be the repair.
__global__ void unknown_clamp(float* x, int n) {
    float top = -INFINITY;
    for (int i = 0; i < n; ++i) top = fmaxf(top, x[i]);
    for (int i = 0; i < n; ++i) x[i] = expf(proj::limit(x[i] - top));
}
__global__ void unknown_guard(float* x, int n) {
    float top = -INFINITY;
    for (int i = 0; i < n; ++i) top = fmaxf(top, x[i]);
    if (is_masked(top)) return;
    for (int i = 0; i < n; ++i) x[i] = expf(x[i] - top);
}
__global__ void unknown_constant(float* x, int n) {
    float top = -INFINITY;
    for (int i = 0; i < n; ++i) top = fmaxf(top, x[i]);
    if (top == NEGATIVE_INFINITY) top = 0;
    for (int i = 0; i < n; ++i) x[i] = expf(x[i] - top);
}

void run(torch::Tensor x, torch::Tensor mask, torch::Tensor y, proj::Shape shape) {
    TORCH_CHECK(x.is_cuda(), "x must be on the device");
    softmax<<<x.size(0), LANES>>>(x.data_ptr<float>(), mask.data_ptr<float>(), y.data_ptr<float>(), shape, x.size(1));
}

void on_a_pool(float* x, int rows, int n) {
    proj::for_each_row(rows, [&](int row) {
        const float top = *std::max_element(x + row * n, x + row * n + n);
        for (int i = 0; i < n; ++i) x[row * n + i] = expf(x[row * n + i] - top);  // expect: warning masked-softmax
    });
}
