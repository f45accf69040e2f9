// The kernels of Jacobi's method and the one-stage reduction, run on the CPU.

#include "dense/eigh/ops/jacobi.hpp"
#include "dense/eigh/ops/resident_reduction.hpp"
#include "dense/eigh/ops/small_reduction.hpp"
#include "support/fiber_block.hpp"
#include "support/two_stage.hpp"

namespace lapilli::testing {
namespace {

template <Scalar T>
void check_jacobi(Index n, bool of_ones, bool backwards) {
  Array<T> vectors(n, n, 1);
  if (of_ones) std::ranges::fill(vectors.entries, T{1});
  const Dense a = from_lower_triangle(vectors.dense(), n);
  Array<Real<T>> values(n, 1, 2);
  StatusFlag unconverged;
  const ops::JacobiEigh<T> op{vectors.matrices(), values.matrices(), &unconverged};
  run_blocks(op, 1, op.kWarps, backwards);
  EXPECT_FALSE(unconverged.get());
  EXPECT_TRUE(std::is_sorted(values.entries.begin(), values.entries.begin() + n));

  const Dense v = vectors.dense();
  Dense rotated = v.adjoint() * a * v;
  Dense overlaps = v.adjoint() * v;
  for (Index i = 0; i < n; ++i) {
    rotated(i, i) -= values.entries[i];
    overlaps(i, i) -= 1;
  }
  EXPECT_LT(ratio<T>(rotated, a.norm()), 2);
  EXPECT_LT(ratio<T>(overlaps, v.norm()), 2);
}

TEST(Blocks, JacobiEigh) {
  check_jacobi<Complex128>(17, false, false);
  check_jacobi<float>(32, false, true);
  check_jacobi<Complex64>(22, true, false);
}

/// Checks that hetrd's reflectors turn `scale` A into the tridiagonal matrix of `d` and `e`.
template <Scalar T>
void expect_reduction(Dense a, ConstView<T> packed, const T* taus, const Real<T>* d,
                      const Real<T>* e, Real<T> scale) {
  const Index n = a.rows;
  const double norm = a.norm();
  for (Index k = 0; k + 1 < n; ++k) {
    Dense v(n, 1);
    for (Index i = k + 1; i < n; ++i) v(i, 0) = i == k + 1 ? T{1} : packed(i, k);
    Dense tau(1, 1);
    tau(0, 0) = taus[k];
    a = a - a * v * tau * v.adjoint();
    a = a - v * tau.adjoint() * (v.adjoint() * a);
  }
  for (Index k = 0; k < n; ++k) {
    a(k, k) -= d[k] / scale;
    if (k + 1 == n) break;
    a(k + 1, k) -= e[k] / scale;
    a(k, k + 1) -= e[k] / scale;
  }
  EXPECT_LT(ratio<T>(a, norm), 2);
}

template <Scalar T, int kRowsEach>
void check_small_reduction(Index n, Real<T> scale, bool backwards) {
  Array<T> packed(n, n, 1);
  const Dense a = from_lower_triangle(packed.dense(), n);
  for (T& entry : packed.entries) entry *= scale;
  Array<Real<T>> d(n, 1, 2);
  Array<Real<T>> e(n, 1, 3);
  Array<T> taus(n, 1, 4);
  StatusFlag overflow;
  const ops::ReduceInRegisters<T, kRowsEach> op{
      {packed.matrices(), d.matrices(), e.matrices(), taus.matrices(), &overflow}};
  run_blocks(op, 1, op.kWarps, backwards);
  EXPECT_FALSE(overflow.get());
  EXPECT_EQ(e.entries[n - 1], 0);

  for (Index k = 0; k < n; ++k) {
    EXPECT_EQ(packed.matrices()(0, k, k), T{d.entries[k]});
    if (k + 1 < n) {
      EXPECT_EQ(packed.matrices()(0, k + 1, k), T{e.entries[k]});
    }
  }
  expect_reduction<T>(a, packed.matrices()[0], taus.entries.data(), d.entries.data(),
                      e.entries.data(), scale);
}

TEST(Blocks, ReduceInRegisters) {
  for (const bool backwards : {false, true}) {
    check_small_reduction<double, 1>(1, 1, backwards);
    check_small_reduction<float, 1>(32, 0x1p-120F, backwards);
    check_small_reduction<Complex128, 2>(41, 0x1p1015, backwards);
  }
  check_small_reduction<Complex64, 4>(99, 1, false);
}

/// Reduces A in `group` blocks, with a stop after any `steps` columns, checks the result, and
/// returns its τ.
template <Scalar T, int kWarps>
std::vector<T> check_resident_reduction(const Dense& a, int group, int cached, bool backwards,
                                        Index steps = 0) {
  using R = Real<T>;
  const Index n = a.rows;
  Array<T> packed(n, n, 1);
  std::vector<double> squares(n);
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < n; ++i) {
      packed.matrices()(0, i, j) = ops::from_parts<T>(a(i, j).real(), a(i, j).imag());
      if (i > j) squares[j] += std::norm(a(i, j));
    }
  }
  Array<R> diagonals(n, 2, 2);
  std::vector<T> taus(n - 1);
  ops::ResidentReduction<T> op{packed.matrices(),
                               diagonals.matrices(),
                               MatrixBatch<T>::of(col_major(taus.data(), n - 1, 1)),
                               MatrixBatch<double>::of(col_major(squares.data(), n, 1)),
                               {group, cached}};
  const auto run = [&](ops::ResidentReduction<T> part) {
    part.groups = op.groups;
    std::vector<ops::Packet<R>> packets(part.packets_needed());
    part.packets = packets.data();
    std::vector shared(group, std::vector(part.shared_bytes(), std::byte{0xff}));
    run_team(group * kWarps * kBand, backwards, [&](FiberThreads threads) {
      const FiberBlock block{threads, kWarps};
      part.template run<kWarps>(block, shared[block.index].data());
    });
  };
  if (steps > 0) op.steps = steps;
  run(op);
  if (steps > 0) run(op.rest());
  EXPECT_EQ(op.diagonals(0, n - 1, 1), 0);
  expect_reduction<T>(a, op.a[0], taus.data(), op.diagonals.data, &op.diagonals(0, 0, 1), 1);
  return taus;
}

template <Scalar T>
Dense random_hermitian(Index n) {
  return from_lower_triangle(Array<T>(n, n, 1).dense(), n);
}

TEST(Blocks, ResidentReduction) {
  for (const bool backwards : {false, true}) {
    check_resident_reduction<double, 1>(random_hermitian<double>(2), 2, 1, backwards);
    check_resident_reduction<float, 2>(random_hermitian<float>(37), 1, 37, backwards);
    check_resident_reduction<Complex64, 1>(random_hermitian<Complex64>(70), 3, 0, backwards);
    check_resident_reduction<Complex128, 2>(random_hermitian<Complex128>(45), 4, 7, backwards);
  }
}

TEST(Blocks, ResidentReductionResumesWhereItStopped) {
  for (const Index steps : {1, 11, 12, 36})
    check_resident_reduction<Complex128, 2>(random_hermitian<Complex128>(41), 3, 7, steps > 11,
                                            steps);
}

TEST(Blocks, ResidentReductionKeepsARealMatrixReal) {
  const Dense a = random_hermitian<double>(20);
  for (const Complex128 tau : check_resident_reduction<Complex128, 1>(a, 2, 10, false)) {
    EXPECT_EQ(tau.imag(), 0);
  }
}

TEST(Blocks, ResidentReductionMakesNoReflectorsOfRoundingErrors) {
  for (const Index n : {43, 60, 77}) {
    Dense a(n, n);
    for (Index k = 0; k < n * n; ++k) a(k % n, k / n) = k % n == k / n ? -3 : 1;
    const std::vector<double> taus = check_resident_reduction<double, 1>(a, 1, 0, false);
    EXPECT_LE(std::ranges::count_if(taus, [](double tau) { return tau != 0; }), 3);
  }
}

TEST(Blocks, ResidentReductionFitsAnyCard) {
  for (const auto& [blocks, shared] :
       {std::pair{132, 227 * kKiB}, {1, 64 * kKiB}, {28, 99 * kKiB}}) {
    for (const Index n : {2, 129, 1000, 2500}) {
      for (const Index count : {1, 7, 133, 5000}) {
        ops::ResidentReduction<Complex128> op{
            {nullptr, n, n, n, Layout::col_major, count, 0}, {}, {}, {}};
        const Index at_once = ops::fit_groups(op, blocks, shared);
        EXPECT_EQ(at_once > 0, n <= 1000 || shared > 200 * kKiB);
        if (at_once == 0) continue;
        EXPECT_LE(op.shared_bytes(), shared);
        EXPECT_TRUE(op.groups.blocks == 1 ||
                    (op.groups.blocks <= n && op.groups.blocks * at_once <= blocks));
      }
    }
  }
}

}  // namespace
}  // namespace lapilli::testing
