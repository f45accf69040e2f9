// The kernels of the reductions to bidiagonal form, run on the CPU.

#include "dense/svd/ops/bulge_chase.hpp"
#include "dense/svd/ops/resident_reduction.hpp"
#include "support/bidiagonal.hpp"
#include "support/fiber_block.hpp"

namespace lapilli::testing {
namespace {

/// Each kernel takes over from the other and from the plain loops, so all must leave the same form.
template <Scalar T>
void check_bidiagonal_chase(Index n, bool backwards) {
  TriangularChase<T> chase(n);
  const auto in_registers = [&](Range cols) {
    ops::ResidentBidiagonalChase<T> op{{chase.band.matrices(), chase.sweeps().part(cols)}};
    std::vector<typename ops::ResidentBidiagonalChase<T>::Mail> mail(op.mail_count());
    op.mail = mail.data();
    run_blocks(op, op.blocks(), op.kWarps, backwards);
  };
  ops::TicketedBidiagonalChase<T> ticketed{
      {chase.band.matrices(), chase.sweeps().part({n - 7, n - 2})}};
  std::vector<int> counters(ticketed.counter_count());
  ticketed.counters = counters.data();

  with_cpu_kernels<T>([&](auto& cpu) {
    cpu.chase_triangular_band(chase.band.matrices(), chase.sweeps().part({n - 2, n}));
  });
  run_blocks(ticketed, 1, ticketed.kWarps, backwards);
  in_registers({n / 3, n - 7});
  in_registers({0, n / 3});
  chase.expect_reduced();
}

TEST(Blocks, BidiagonalChase) {
  check_bidiagonal_chase<float>(20, false);
  check_bidiagonal_chase<double>(133, true);
  check_bidiagonal_chase<Complex128>(76, false);
}

/// Reduces A in a group of blocks, checks the result, and returns its τ.
template <Scalar T, int kWarps>
std::vector<T> check_bidiagonalization(Array<T> left, ops::ResidentGroups groups, bool backwards) {
  using R = Real<T>;
  Dense a = left.dense();
  const Index n = a.rows;
  const double norm = a.norm();
  std::vector<double> squares(n);
  for (Index k = 0; k < n * n; ++k) squares[k / n] += std::norm(a(k % n, k / n));
  Array<T> right(n, n, 2);
  Array<R> diagonals(n, 2, 3);
  std::vector<T> taus(2 * n);
  ops::ResidentBidiagonalization<T> op{left.matrices(),
                                       right.matrices(),
                                       diagonals.matrices(),
                                       MatrixBatch<T>::of(col_major(taus.data(), n, 2)),
                                       MatrixBatch<double>::of(col_major(squares.data(), n, 1)),
                                       groups};
  std::vector<ops::Packet<R>> packets(op.packets_needed());
  op.packets = packets.data();
  std::vector shared(groups.blocks, std::vector(op.shared_bytes(), std::byte{0xff}));
  run_team(groups.blocks * kWarps * kBand, backwards, [&](FiberThreads threads) {
    const FiberBlock block{threads, kWarps};
    op.template run<kWarps>(block, shared[block.index].data());
  });

  // Hᴴ A for the reflector of column k, whose leading 1 is `depth` below the diagonal.
  const auto reflected = [&](const Dense& x, Index k, Index depth) {
    Dense v(n, 1);
    for (Index i = k + depth; i < n; ++i)
      v(i, 0) = i == k + depth ? T{1} : (depth == 0 ? op.a : op.right)(0, i, k);
    Dense tau(1, 1);
    tau(0, 0) = op.taus(0, k, depth);
    return x - v * tau.adjoint() * (v.adjoint() * x);
  };
  for (Index k = 0; k < n; ++k) {
    a = reflected(a, k, 0);
    if (k + 1 < n) a = reflected(a.adjoint(), k, 1).adjoint();
  }
  for (Index k = 0; k < 2 * n - 1; ++k) a(k / 2, k - k / 2) -= op.diagonals(0, k / 2, k % 2);
  EXPECT_EQ(op.diagonals(0, n - 1, 1), 0);
  EXPECT_LT(ratio<T>(a, norm), 2);
  return taus;
}

TEST(Blocks, ResidentBidiagonalization) {
  for (const bool backwards : {false, true}) {
    check_bidiagonalization<double, 1>({2, 2, 1}, {2, 1}, backwards);
    check_bidiagonalization<float, 2>({37, 37, 1}, {1, 37}, backwards);
    check_bidiagonalization<Complex64, 1>({70, 70, 1}, {3, 0}, backwards);
    check_bidiagonalization<Complex128, 2>({45, 45, 1}, {4, 7}, backwards);
  }
  check_bidiagonalization<double, 1>({23, 23, 1}, {9, 2}, false);
}

TEST(Blocks, ResidentBidiagonalizationMakesNoReflectorsOfRoundingErrors) {
  Array<double> ones(60, 60, 1);
  std::ranges::fill(ones.entries, 1);
  const std::vector<double> taus = check_bidiagonalization<double, 1>(ones, {2, 0}, false);
  EXPECT_LE(std::ranges::count_if(taus, [](double tau) { return tau != 0; }), 4);
}

}  // namespace
}  // namespace lapilli::testing
