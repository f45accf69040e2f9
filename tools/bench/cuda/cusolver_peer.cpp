#include <fmt/core.h>

#include <vector>

#include "bench/peer.hpp"
#include "lapilli/error.hpp"
#include "runtime/cuda/vendor.hpp"

namespace lapilli::bench {
namespace {

template <Scalar T>
inline constexpr auto cusolver_hetrd =
    by_scalar<T>(cusolverDnSsytrd, cusolverDnDsytrd, cusolverDnChetrd, cusolverDnZhetrd);
template <Scalar T>
inline constexpr auto cusolver_hetrd_size =
    by_scalar<T>(cusolverDnSsytrd_bufferSize, cusolverDnDsytrd_bufferSize,
                 cusolverDnChetrd_bufferSize, cusolverDnZhetrd_bufferSize);

using gpu::check;
using DeviceMemory = gpu::Owned<void*, cudaFree>;

DeviceMemory allocate(std::size_t bytes) {
  void* data = nullptr;
  check(cudaMalloc(&data, bytes), "allocate cuSOLVER's workspace");
  return DeviceMemory(data);
}

class CusolverPeer final : public Peer {
 public:
  explicit CusolverPeer(int ordinal) : current_(ordinal) {}

  [[nodiscard]] std::string name() const override {
    const auto part = [](libraryPropertyType kind) {
      int number = 0;
      check(cusolverGetProperty(kind, &number), "ask for cuSOLVER's version");
      return number;
    };
    return fmt::format("cuSOLVER {}.{}.{}", part(MAJOR_VERSION), part(MINOR_VERSION),
                       part(PATCH_LEVEL));
  }

  void gemm(Dtype dtype, Index n, const void* a, void* c) override {
    cublasHandle_t handle = blas();
    with_scalar(dtype, [&]<Scalar T>(T) {
      const auto m = static_cast<int>(n);
      const auto one = gpu::native_value(T{1});
      const auto zero = gpu::native_value(T{});
      const auto* const operand = static_cast<const gpu::Native<T>*>(a);
      check(gpu::gemm<T>(handle, CUBLAS_OP_N, CUBLAS_OP_C, m, m, m, &one, operand, m, operand, m,
                         &zero, static_cast<gpu::Native<T>*>(c), m),
            "run gemm");
    });
    check(cudaStreamSynchronize(nullptr), "finish gemm");
  }

  void prepare_potrf(Dtype dtype, Index n) override {
    const cudaDataType type = gpu::data_type(dtype);
    std::size_t host_bytes = 0;
    check(cusolverDnXpotrf_bufferSize(solver(), nullptr, CUBLAS_FILL_MODE_LOWER, n, type, nullptr,
                                      n, type, &workspace_bytes_, &host_bytes),
          "size potrf's workspace");
    workspace_ = allocate(workspace_bytes_);
    host_workspace_.resize(host_bytes);
  }

  void potrf(Dtype dtype, Index n, void* a) override {
    const cudaDataType type = gpu::data_type(dtype);
    check(cusolverDnXpotrf(solver(), nullptr, CUBLAS_FILL_MODE_LOWER, n, type, a, n, type,
                           workspace_.get(), workspace_bytes_, host_workspace_.data(),
                           host_workspace_.size(), static_cast<int*>(info_.get())),
          "run potrf");
    check(cudaStreamSynchronize(nullptr), "finish potrf");
  }

  void check_potrf() override { check_info(); }

  double time_reduction(Reduction reduction, Dtype dtype, Index n, void* a) override {
    workspace_.reset();
    const double seconds = with_scalar(dtype, [&]<Scalar T>(T) {
      const DeviceMemory lists = allocate(3 * n * sizeof(T));
      T* const matrix = static_cast<T*>(a);
      return reduction == Reduction::hetrd
                 ? time_hetrd(static_cast<int>(n), matrix, static_cast<T*>(lists.get()))
                 : time_heevd(reduction == Reduction::eigh, n, matrix, lists.get());
    });
    check_info();
    return seconds;
  }

 private:
  template <Scalar T>
  double time_hetrd(int n, T* a, T* lists) {
    auto* const d = reinterpret_cast<Real<T>*>(lists + n);
    const auto call = [&](auto routine, auto... rest) {
      check(routine(solver(), CUBLAS_FILL_MODE_LOWER, n, gpu::native(a), n, d, d + n,
                    gpu::native(lists), rest...),
            "run sytrd");
    };
    int entries = 0;
    call(cusolver_hetrd_size<T>, &entries);
    const DeviceMemory work = allocate(entries * sizeof(T));
    return seconds_for([&] {
      call(cusolver_hetrd<T>, static_cast<gpu::Native<T>*>(work.get()), entries,
           static_cast<int*>(info_.get()));
      check(cudaStreamSynchronize(nullptr), "finish sytrd");
    });
  }

  template <Scalar T>
  double time_heevd(bool vectors, Index n, T* a, void* values) {
    const cudaDataType type = gpu::data_type(dtype_of<T>);
    const auto call = [&](auto routine, auto... rest) {
      check(routine(solver(), nullptr,
                    vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR,
                    CUBLAS_FILL_MODE_LOWER, n, type, a, n, gpu::data_type(dtype_of<Real<T>>),
                    values, type, rest...),
            "run syevd");
    };
    std::size_t bytes = 0;
    std::size_t host_bytes = 0;
    call(cusolverDnXsyevd_bufferSize, &bytes, &host_bytes);
    const DeviceMemory work = allocate(bytes);
    std::vector<std::byte> host_work(host_bytes);
    return seconds_for([&] {
      call(cusolverDnXsyevd, work.get(), bytes, host_work.data(), host_bytes,
           static_cast<int*>(info_.get()));
      check(cudaStreamSynchronize(nullptr), "finish syevd");
    });
  }

  void check_info() {
    int info = 0;
    check(cudaMemcpy(&info, info_.get(), sizeof info, cudaMemcpyDeviceToHost),
          "read cuSOLVER's info");
    if (info != 0) throw LinAlgError("cuSOLVER failed on the benchmark's matrix", info);
  }

  cusolverDnHandle_t solver() {
    if (!solver_) {
      cusolverDnHandle_t handle = nullptr;
      check(cusolverDnCreate(&handle), "start cuSOLVER");
      solver_.reset(handle);
    }
    return solver_.get();
  }

  cublasHandle_t blas() {
    if (!blas_) {
      cublasHandle_t handle = nullptr;
      check(cublasCreate(&handle), "start cuBLAS");
      blas_.reset(handle);
    }
    return blas_.get();
  }

  gpu::CurrentDevice current_;
  gpu::BlasHandle blas_;
  gpu::SolverHandle solver_;
  DeviceMemory info_ = allocate(sizeof(int));
  DeviceMemory workspace_;
  std::size_t workspace_bytes_ = 0;
  std::vector<std::byte> host_workspace_;
};

std::unique_ptr<Peer> make_cusolver_peer(int ordinal) {
  return std::make_unique<CusolverPeer>(ordinal);
}

}  // namespace

const GpuFunctions kCudaFunctions{make_cusolver_peer};

}  // namespace lapilli::bench
