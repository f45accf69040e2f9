#include <vector>

#include "bench/peer.hpp"
#include "device/cuda/vendor.hpp"
#include "lapilli/error.hpp"

namespace lapilli::bench {
namespace {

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

  [[nodiscard]] std::string name() const override { return "cuSOLVER"; }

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
    if (!solver_) {
      cusolverDnHandle_t handle = nullptr;
      check(cusolverDnCreate(&handle), "start cuSOLVER");
      solver_.reset(handle);
    }
    const cudaDataType type = gpu::data_type(dtype);
    std::size_t host_bytes = 0;
    check(cusolverDnXpotrf_bufferSize(solver_.get(), nullptr, CUBLAS_FILL_MODE_LOWER, n, type,
                                      nullptr, n, type, &workspace_bytes_, &host_bytes),
          "size potrf's workspace");
    workspace_ = allocate(workspace_bytes_);
    host_workspace_.resize(host_bytes);
  }

  void potrf(Dtype dtype, Index n, void* a) override {
    const cudaDataType type = gpu::data_type(dtype);
    check(cusolverDnXpotrf(solver_.get(), nullptr, CUBLAS_FILL_MODE_LOWER, n, type, a, n, type,
                           workspace_.get(), workspace_bytes_, host_workspace_.data(),
                           host_workspace_.size(), static_cast<int*>(info_.get())),
          "run potrf");
    check(cudaStreamSynchronize(nullptr), "finish potrf");
  }

  void check_potrf() override {
    int info = 0;
    check(cudaMemcpy(&info, info_.get(), sizeof info, cudaMemcpyDeviceToHost), "read potrf's info");
    if (info != 0) throw LinAlgError("cuSOLVER failed to factor the benchmark's matrix", info);
  }

 private:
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

}  // namespace

std::unique_ptr<Peer> make_cusolver_peer(int ordinal) {
  return std::make_unique<CusolverPeer>(ordinal);
}

}  // namespace lapilli::bench
