#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "core/scalar.hpp"

namespace lapilli::bench {

inline double seconds_for(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

enum class Reduction : std::uint8_t { eigvalsh, eigh, hetrd };

/// The vendor's library, called directly and with none of Lapilli's code. Matrices are square,
/// column-major and packed, in the peer's own memory. A call returns when its work is done.
class Peer {
 public:
  virtual ~Peer() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  /// C = A Aᴴ
  virtual void gemm(Dtype dtype, Index n, const void* a, void* c) = 0;
  /// Allocates what potrf() needs, so that it is not timed.
  virtual void prepare_potrf(Dtype /*dtype*/, Index /*n*/) {}
  /// Factors the lower triangle, where the vendors are fastest.
  virtual void potrf(Dtype dtype, Index n, void* a) = 0;
  /// Throws if the last potrf() failed.
  virtual void check_potrf() = 0;
  /// The seconds that syevd or sytrd takes on the lower triangle, once its workspace is allocated.
  /// Throws if it fails.
  virtual double time_reduction(Reduction reduction, Dtype dtype, Index n, void* a) = 0;
};

std::unique_ptr<Peer> make_lapack_peer();

/// The benchmarks' part of gpu::BackEnd.
struct GpuFunctions {
  std::unique_ptr<Peer> (*make_peer)(int ordinal);
};

extern const GpuFunctions kCudaFunctions;

}  // namespace lapilli::bench
