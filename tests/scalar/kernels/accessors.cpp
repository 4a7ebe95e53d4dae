// SYCL with buffers, local memory and a function object.
#include <CL/sycl.hpp>
#include <iostream>
#include <vector>
using namespace cl::sycl;

void with_buffers(queue& q, std::vector<float>& scores, const std::vector<float>& mask, size_t rows, size_t n) {
    buffer<float, 2> data(scores.data(), range<2>(rows, n));
    buffer hidden(mask);
    q.submit([&](handler& h) {
        auto a = data.get_access<access::mode::read_write>(h);
        accessor m(hidden, h, read_only);
        local_accessor<float, 1> local(range<1>(n), h);
        h.parallel_for<class Softmax>(nd_range<1>{rows * n, n}, [=](nd_item<1> it) {
            const auto r = it.get_group(0), c = it.get_local_id(0);
            const float v = a[r][c] + m[c];
            local[c] = v;
            for (size_t s = n / 2; s > 0; s /= 2) {
                it.barrier(access::fence_space::local_space);
                if (c < s) local[c] = max(local[c], local[c + s]);
            }
            group_barrier(it.get_group());
            a[r][c] = exp(v - local[0]);  // expect: error masked-softmax
        });
    });
}

template <class T> class RowKernel {
public:
    RowKernel(const T* in, T* out, int n) : in_(in), out_(out), n_(n) {}
    [[intel::reqd_sub_group_size(16)]] void operator()(sycl::nd_item<1> it) const {
        const T top = largest(it.get_sub_group());
        for (int i = it.get_local_id(0); i < n_; i += 16) out_[i] = sycl::exp(in_[i] - top);  // expect: warning masked-softmax
    }

private:
    T largest(sycl::sub_group g) const { return sycl::joint_reduce(g, in_, in_ + n_, sycl::maximum<T>()); }
    const T* in_;
    T* out_;
    int n_;
};

void guarded(queue& q, const float* x, float* y, size_t rows, int n) {
    q.parallel_for(rows, [=](auto row) {
        float top = -std::numeric_limits<float>::infinity();
        for (int i = 0; i < n; ++i) top = sycl::max(top, x[row * n + i]);
        for (int i = 0; i < n; ++i) y[row * n + i] = sycl::isinf(top) ? 0.f : sycl::exp(x[row * n + i] - top);
    }).wait();
}

template <class T> void never_instantiated(queue& q, const T* x, const T* mask, T* y, size_t rows, size_t n) {
    q.submit([&](handler& h) {
        local_accessor<T, 1> scores(range<1>(n), h);
        h.parallel_for(nd_range<1>(range<1>(rows * n), range<1>(n)), [=](nd_item<1> it) {
            const size_t i = it.get_global_id(0);
            scores[it.get_local_id(0)] = x[i] + mask[i];
            const T top = reduce_over_group(it.get_group(), scores[it.get_local_id(0)], maximum<T>());
            y[i] = sycl::exp(scores[it.get_local_id(0)] - top);  // expect: error masked-softmax
        });
    });
}
