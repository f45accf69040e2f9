#include <vector>

#include "bench/harness.hpp"
#include "dense/blas/cpu/lapack.hpp"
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
      info_ = cpu::potrf<T>('L', m, static_cast<T*>(a), m);
    });
  }

  void check_potrf() override {
    if (info_ != 0) throw LinAlgError("LAPACK failed to factor the benchmark's matrix", info_);
  }

  double time_reduction(Reduction reduction, Dtype dtype, Index n, void* a) override {
    return with_scalar(dtype, [&]<Scalar T>(T) {
      const auto m = static_cast<int>(n);
      std::vector<Real<T>> d(n);
      std::vector<Real<T>> e(n);
      std::vector<T> taus(n);
      const auto hetrd =
          by_scalar<T>(LAPACKE_ssytrd, LAPACKE_dsytrd, LAPACKE_chetrd, LAPACKE_zhetrd);
      const auto heevd =
          by_scalar<T>(LAPACKE_ssyevd, LAPACKE_dsyevd, LAPACKE_cheevd, LAPACKE_zheevd);
      return seconds_for([&] {
        T* const matrix = static_cast<T*>(a);
        const char job = reduction == Reduction::eigh ? 'V' : 'N';
        const int info =
            reduction == Reduction::hetrd
                ? hetrd(LAPACK_COL_MAJOR, 'L', m, matrix, m, d.data(), e.data(), taus.data())
                : heevd(LAPACK_COL_MAJOR, job, 'L', m, matrix, m, d.data());
        if (info != 0) throw LinAlgError("LAPACK failed on the benchmark's matrix", info);
      });
    });
  }

 private:
  Index info_ = 0;
};

}  // namespace

std::unique_ptr<Peer> make_lapack_peer() { return std::make_unique<LapackPeer>(); }

}  // namespace lapilli::bench
