#include "bench/peer.hpp"
#include "device/cpu/lapack.hpp"
#include "lapilli/error.hpp"

namespace lapilli::bench {
namespace {

class LapackPeer final : public Peer {
 public:
  [[nodiscard]] std::string name() const override { return "LAPACK"; }

  void gemm(Dtype dtype, Index n, const void* a, void* c) override {
    with_scalar(dtype, [&]<Scalar T>(T zero) {
      const auto m = static_cast<int>(n);
      const T one{1};
      cpu::gemm<T>(CblasColMajor, CblasNoTrans, CblasConjTrans, m, m, m, cpu::factor(one),
                   static_cast<const T*>(a), m, static_cast<const T*>(a), m, cpu::factor(zero),
                   static_cast<T*>(c), m);
    });
  }

  void potrf(Dtype dtype, Index n, void* a) override {
    with_scalar(dtype, [&]<Scalar T>(T) {
      const auto m = static_cast<int>(n);
      info_ = cpu::potrf<T>(LAPACK_COL_MAJOR, 'L', m, static_cast<T*>(a), m);
    });
  }

  void check_potrf() override {
    if (info_ != 0) throw LinAlgError("LAPACK failed to factor the benchmark's matrix", info_);
  }

 private:
  Index info_ = 0;
};

}  // namespace

std::unique_ptr<Peer> make_lapack_peer() { return std::make_unique<LapackPeer>(); }

}  // namespace lapilli::bench
