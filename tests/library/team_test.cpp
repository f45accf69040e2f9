// The team kernels with as many threads as a GPU gives them. Two opposite orders of the threads
// must give the same bits, and about what one thread gives.

#include <gtest/gtest.h>

#include "dense/blas/ops/ops.hpp"
#include "dense/blas/ops/small_ops.hpp"
#include "dense/cholesky/split/ops.hpp"
#include "dense/eigh/ops/column_steps.hpp"
#include "dense/lu/ops/ops.hpp"
#include "dense/lu/ops/warp_lu.hpp"
#include "support/fibers.hpp"
#include "support/wide.hpp"

namespace lapilli::testing {
namespace {

using T = Complex128;

/// The memory of one run, in which the batches of a kernel are laid out.
class Arrays {
 public:
  template <class U>
  MatrixBatch<U> add(const Dense& a) {
    const Members<U> entries(1, [&](Index) { return a; });
    U* const data = reinterpret_cast<U*>(memory_.data() + used_);
    std::ranges::copy(entries.storage, data);
    used_ += 2 * a.rows * a.cols;
    return MatrixBatch<U>::of(row_major(data, a.rows, a.cols));
  }

  MatrixBatch<Index> add_pivots(Index n) {
    pivots_.resize(n);
    return MatrixBatch<Index>::of(col_major(pivots_.data(), n, 1));
  }

  [[nodiscard]] double distance(const Arrays& other) const {
    double sum = pivots_ == other.pivots_ ? 0 : 1;
    for (Index i = 0; i < used_; ++i) {
      if (memory_[i] != other.memory_[i]) sum += std::abs(memory_[i] - other.memory_[i]);
    }
    return sum;
  }

 private:
  std::vector<double> memory_ = std::vector<double>(1 << 16);
  Index used_ = 0;
  std::vector<Index> pivots_;
};

template <bool kStaged, class Op>
void run_with(const Op& op, const ops::TeamPlan& plan, bool backwards) {
  constexpr auto kFill = std::byte{0xff};
  for (Index item = 0; item < op.needs().items; ++item) {
    std::vector<std::byte> fast(plan.bytes + 256, kFill);
    run_team(plan.size, backwards, [&](FiberThreads threads) {
      ops::Team<FiberThreads, kStaged> team(threads, plan, fast.data());
      op(team, item);
    });
    EXPECT_EQ(std::count(fast.begin() + plan.bytes, fast.end(), kFill), 256);
  }
}

/// `make(arrays, n)` gives the kernel. With `signs_may_differ`, a rounding error may change the
/// path of an iteration and so the signs or order of its results.
template <class Make>
void check_kernel(const Make& make, bool signs_may_differ = false) {
  for (const Index n : {1, 3, 6, 19, 35}) {
    for (const Bytes shared_memory_limit : {200 * kKiB, Bytes{0}}) {
      if (shared_memory_limit == 0 && n != 6) continue;
      SCOPED_TRACE(::testing::Message()
                   << "order " << n << ", fast memory " << shared_memory_limit);
      std::array<Arrays, 3> runs;
      for (const bool backwards : {false, true}) {
        const auto op = make(runs.at(backwards ? 1 : 0), n);
        const ops::TeamPlan plan = ops::plan_team(op.needs(), shared_memory_limit);
        if (plan.staged) {
          run_with<true>(op, plan, backwards);
        } else {
          run_with<false>(op, plan, backwards);
        }
      }
      EXPECT_EQ(runs[0].distance(runs[1]), 0);
      if (signs_may_differ) continue;
      const auto op = make(runs[2], n);
      run_with<false>(op, ops::plan_one_thread(op.needs()), false);
      EXPECT_LT(runs[0].distance(runs[2]), 1e-9);
    }
  }
}

Dense random(Index rows, Index cols) { return Dense::random(rows, cols, true, rows + cols); }
Dense positive(Index n) { return random(n, n) * random(n, n).adjoint() + Dense::identity(n); }

StatusFlag unused;

TEST(Teams, Eliminate) {
  check_kernel([](Arrays& m, Index n) {
    return ops::FactorLu<T>{m.add<T>(random(n + 1, n)), m.add_pivots(n), 0};
  });
  check_kernel([](Arrays& m, Index n) {
    return ops::FactorCholesky<T>{m.add<T>(positive(n)), n, 0, &unused};
  });
  check_kernel([](Arrays& m, Index n) {
    return ops::FactorSignedLu<T>{m.add<T>(random(n, n)), m.add<double>(Dense(n, 1)),
                                  m.add<T>(Dense(n, 1)), m.add<T>(Dense(n, 1)), &unused};
  });
  for (const Index columns : {1, 40}) {
    check_kernel([&](Arrays& m, Index n) {
      return ops::Substitute<T>{m.add<T>(positive(n)), m.add<T>(random(n, columns)),
                                columns == 1 ? Triangle::lower : Triangle::upper, false, true};
    });
  }
}

TEST(Teams, SplitRowsIntoPlanes) {
  constexpr Index kRows = 11;
  constexpr Index kCols = 70;
  const Members<Complex64> l(1, [](Index) { return random(kRows, kCols); });
  const std::vector<int> exponents(kRows, 9);
  const auto [height, width] = ops::Planes<Complex64>::extent_for(kRows, kCols);
  for (const bool backwards : {false, true}) {
    std::vector<ops::Half> memory(height * width, {0x7fff});
    const auto planes = col_major(memory.data(), height, width);
    const ops::SplitRows<Complex64> op{row_major(l.storage.data(), kRows, kCols), exponents.data(),
                                       planes};
    run_with<true>(op, ops::plan_team(op.needs(), 200 * kKiB), backwards);
    const auto left = ops::Planes<Complex64>::as_left(planes);
    const auto right = ops::Planes<Complex64>::as_right(planes);
    Dense product(kRows, kRows);
    for (Index i = 0; i < kRows; ++i) {
      for (Index j = 0; j < kRows; ++j) {
        for (Index k = 0; k < left.rows; ++k) {
          const Complex128 x(left(k, 2 * i).value(), -left(k, 2 * i + 1).value());
          product(i, j) += x * std::ldexp(double{right(k, j).value()}, -18);
        }
      }
    }
    const Dense exact = l[0] * l[0].adjoint();
    EXPECT_LT((product - exact).norm(), 0x1p-22 * exact.norm());
  }
}

TEST(Teams, LuInRegistersIsTheSameLu) {
  for (const auto& [rows, cols] : {ops::Extent{32, 32}, {17, 17}, {30, 5}, {3, 20}}) {
    // Small integers make ties, and the zero column a zero pivot.
    Dense a = random(rows, cols);
    for (Complex128& x : a.entries) x = std::round(2 * x.real());
    for (Index i = 0; i < rows; ++i) a(i, 1) = 0;
    const auto make = [&a](Arrays& m) {
      return ops::FactorLu<double>{m.add<double>(a), m.add_pivots(std::min(a.rows, a.cols)), 7};
    };
    Arrays expected;
    const auto general = make(expected);
    run_with<false>(general, ops::plan_one_thread(general.needs()), false);
    for (const bool backwards : {false, true}) {
      Arrays arrays;
      const ops::FactorLuInRegisters<double> quick{make(arrays)};
      ASSERT_TRUE(quick.applies());
      run_with<true>(quick, ops::plan_team(quick.needs(), 200 * kKiB), backwards);
      EXPECT_EQ(arrays.distance(expected), 0) << rows << " x " << cols;
    }
  }
}

/// `run(arrays, launch)` calls `launch(kernel)` for each of its kernels in turn.
template <class Run>
void check_kernels(const Run& run) {
  std::array<Arrays, 3> runs;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    run(runs.at(i), [i]<class Op>(const Op& op) {
      constexpr bool kStaged = requires { Op::kAlwaysStaged; };
      run_with<kStaged>(op,
                        i < 2 ? ops::plan_team(op.needs(), 200 * kKiB)
                              : ops::plan_one_thread(op.needs(), kStaged),
                        i == 1);
    });
  }
  EXPECT_EQ(runs[0].distance(runs[1]), 0);
  EXPECT_LT(runs[0].distance(runs[2]), 1e-9);
}

TEST(Teams, SwapRowsAndSolveWithProbes) {
  for (const Index n : {3, 6, 19, 32, 40}) {
    check_kernels([n](Arrays& m, const auto& launch) {
      const MatrixBatch<Index> pivots = m.add_pivots(n);
      for (Index k = 0; k < n; ++k) pivots(0, k) = k + 7 * k % (n - k);
      const MatrixBatch<T> a = m.add<T>(Dense::identity(n) + 0.1 * random(n, n));
      const Index width = std::min<Index>(n - 1, 32);
      launch(ops::SwapAndSolve<T>{m.add<T>(0.1 * random(n, n + 40)), pivots.take_rows(0, width), 0,
                                  n + 40});
      launch(ops::SwapRows<T>{m.add<T>(random(n, 21)), pivots, 0});
      const MatrixBatch<double> weights = m.add<double>(random(n, 1));
      for (const Index columns : {1, 70}) {
        for (const MatrixBatch<Index> own : {pivots, MatrixBatch<Index>{}}) {
          launch(ops::SolveWithProbes<T>{
              a, own, m.add<T>(random(n, columns)), {weights, weights}, &unused});
        }
      }
    });
  }
}

TEST(Teams, SumAcrossWarps) {
  check_kernels([](Arrays& m, const auto& launch) {
    constexpr Index kOrder = 70;
    const auto columns = [&]<class U>(U /*type*/, const Dense& a) {
      return m.add<U>(a).transposed();
    };
    ops::ColumnStep<T> step{columns(T{}, 0.01 * positive(kOrder)), columns(0.0, Dense(2, kOrder)),
                            columns(T{}, Dense(1, kOrder)), columns(T{}, Dense(2, kOrder)), 0};
    for (; step.k < 3; ++step.k) {
      launch(ops::StartColumnStep<T>{step});
      launch(ops::FinishColumnStep<T>{step});
    }
    launch(ops::MeasureProbes<T>{columns(T{}, random(4, 300)), columns(0.0, random(1, 300)), 1e9,
                                 &unused});
  });
}

TEST(Teams, Reflect) {
  check_kernel([](Arrays& m, Index n) {
    return ops::FactorQr<T>{m.add<T>(random(n + 1, n)), m.add<T>(Dense(n, 1))};
  });
  check_kernel([](Arrays& m, Index n) {
    return ops::ApplyQ<T>{m.add<T>(0.1 * random(n, n)), m.add<T>(random(n, 1)),
                          m.add<T>(random(n, 2)), true};
  });
}

TEST(Teams, Diagonalize) {
  check_kernel(
      [](Arrays& m, Index n) {
        // A zero column leaves a zero on the bidiagonal.
        Dense a = random(n, n);
        for (Index i = 0; i < n; ++i) a(i, 0) = 0;
        return ops::DiagonalizeSquare<T>{m.add<T>(a), m.add<double>(Dense(n, 1)),
                                         m.add<T>(Dense(n, n)), &unused};
      },
      true);
}

/// For the kernels that always stage. `make(arrays, a)` gives one for the matrix `a`, and
/// `error(kernel, a)` judges its results.
template <class Make, class Error>
void check_small_kernel(const std::vector<ops::Extent>& shapes, const Make& make,
                        const Error& error) {
  for (const auto [rows, cols] : shapes) {
    SCOPED_TRACE(::testing::Message() << rows << " x " << cols);
    // So large that it is scaled.
    const Dense a = 1e200 * random(rows, cols);
    std::array<Arrays, 2> runs;
    for (const bool backwards : {false, true}) {
      const auto op = make(runs.at(backwards ? 1 : 0), a);
      const ops::TeamPlan plan = ops::plan_team(op.needs(), 200 * kKiB);
      ASSERT_TRUE(plan.staged);
      run_with<true>(op, plan, backwards);
      EXPECT_LT(error(op, a), 1e-13);
    }
    EXPECT_EQ(runs[0].distance(runs[1]), 0);
  }
}

template <class U>
Dense dense(MatrixBatch<U> a) {
  Dense copy(a.rows, a.cols);
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = 0; j < a.cols; ++j) copy(i, j) = a(0, i, j);
  }
  return copy;
}

double skew(const Dense& q) { return (q.adjoint() * q - Dense::identity(q.cols)).norm(); }

const std::vector<ops::Extent> kRectangles{{1, 1},  {3, 3},  {7, 2},   {2, 7},  {19, 19},
                                           {70, 5}, {5, 70}, {40, 34}, {34, 40}};

template <bool kDivided>
void check_eigh(const std::vector<ops::Extent>& shapes) {
  check_small_kernel(
      shapes,
      [](Arrays& m, const Dense& a) {
        return ops::SmallEigh<T, kDivided>{
            ops::InputView<T>::of(m.add<T>(a + a.adjoint()), Part::upper),
            m.add<double>(Dense(a.rows, 1)),
            m.add<T>(a),
            0,
            {&unused, &unused}};
      },
      [](const auto& op, const Dense& a) {
        const Dense v = dense(op.vectors);
        const Dense values = dense(op.values).as_diagonal(a.rows, a.rows);
        return skew(v) + ((a + a.adjoint()) * v - v * values).norm() / a.norm();
      });
}

TEST(Teams, DoAWholeEigh) {
  check_eigh<false>({{1, 1}, {3, 3}, {6, 6}, {19, 19}, {32, 32}});
  check_eigh<true>({{33, 33}, {66, 66}});
}

TEST(Teams, DoAWholeSvd) {
  check_small_kernel(
      kRectangles,
      [](Arrays& m, const Dense& a) {
        return ops::SmallSvd<T>{ops::InputView<T>::of(m.add<T>(a), Part::all),
                                {&unused, &unused},
                                m.add<double>(Dense(std::min(a.rows, a.cols), 1)),
                                m.add<T>(Dense(a.rows, a.rows)),
                                m.add<T>(Dense(a.cols, a.cols))};
      },
      [](const auto& op, const Dense& a) {
        const Dense product =
            dense(op.u) * dense(op.values).as_diagonal(a.rows, a.cols) * dense(op.vh);
        return skew(dense(op.u)) + skew(dense(op.vh)) + (product - a).norm() / a.norm();
      });
  check_small_kernel(
      kRectangles,
      [](Arrays& m, const Dense& a) {
        return ops::SmallSvd<T>{.a = ops::InputView<T>::of(m.add<T>(a), Part::all),
                                .failures = {&unused, &unused},
                                .inverse = m.add<T>(Dense(a.cols, a.rows))};
      },
      [](const auto& op, const Dense& a) {
        return (a * dense(op.inverse) * a - a).norm() / a.norm();
      });
}

TEST(Teams, DoAWholeQr) {
  check_small_kernel(
      kRectangles,
      [](Arrays& m, const Dense& a) {
        return ops::SmallQr<T>{ops::InputView<T>::of(m.add<T>(a), Part::all),
                               m.add<T>(Dense(a.rows, a.rows)),
                               m.add<T>(a),
                               {},
                               {&unused, &unused}};
      },
      [](const auto& op, const Dense& a) {
        return skew(dense(op.q)) + (dense(op.q) * dense(op.r) - a).norm() / a.norm();
      });
}

TEST(Teams, DoAWholeLstsq) {
  for (const bool deficient : {false, true}) {
    // Without its last row and column, the matrix has lost one of its rank.
    const auto matrix = [deficient](Dense a) {
      for (Index i = 0; deficient && i < a.rows; ++i) a(i, a.cols - 1) = 0;
      for (Index j = 0; deficient && j < a.cols; ++j) a(a.rows - 1, j) = 0;
      return a;
    };
    check_small_kernel(
        kRectangles,
        [&](Arrays& m, const Dense& a) {
          return ops::SmallLstsq<T>{ops::InputView<T>::of(m.add<T>(matrix(a)), Part::all),
                                    ops::InputView<T>::of(m.add<T>(matrix(a)), Part::all),
                                    1e-10,
                                    m.add<T>(Dense(a.cols, a.cols)),
                                    m.add<double>(Dense(a.cols, 1)),
                                    m.add_pivots(1),
                                    m.add<double>(Dense(std::min(a.rows, a.cols), 1)),
                                    {&unused, &unused}};
        },
        [&](const auto& op, const Dense& a) {
          EXPECT_EQ(op.ranks(0, 0), std::min(a.rows, a.cols) - (deficient ? 1 : 0));
          // The shortest solution of A X = A is an orthogonal projector.
          const Dense x = dense(op.x);
          return (matrix(a) * x - matrix(a)).norm() / a.norm() + (x - x.adjoint()).norm() / 100;
        });
  }
}

template <Scalar U>
void check_general() {
  check_kernel(
      [](Arrays& m, Index n) {
        // There is a row to isolate and a column to scale.
        Dense a = random(n, n);
        for (Index i = 1; i < n; ++i) {
          a(0, i) = 0;
          a(i, n / 2) *= 1000;
        }
        return ops::DiagonalizeGeneral<U>{m.add<U>(a), m.add<T>(Dense(n, 1)), m.add<U>(Dense(n, n)),
                                          m.add<U>(Dense(n, n)), &unused};
      },
      true);
}

TEST(Teams, FindSchurForms) {
  check_general<double>();
  check_general<Complex128>();
}

// The library would redo on the host a matrix on which the kernel failed, so only this test sees
// it.
TEST(Teams, ConvergeOnCompanionMatricesWithATinyRoot) {
  for (const Index n : {6, 8, 20}) {
    Dense a(n, n);
    for (Index i = 1; i < n; ++i) a(i, i - 1) = 1;
    a(0, n - 2) = -1;
    a(0, n - 1) = -1e-13;
    Arrays m;
    StatusFlag unconverged;
    const ops::DiagonalizeGeneral<float> op{
        m.add<float>(a), m.add<Complex64>(Dense(n, 1)), {}, {}, &unconverged};
    run_with<true>(op, ops::plan_team(op.needs(), 200 * kKiB), false);
    ASSERT_FALSE(unconverged.get()) << n;
    for (Index i = 0; i < n; ++i) {
      const Complex128 root = op.values(0, i);
      EXPECT_LT(std::abs(std::pow(root, n) + root), 1e-4) << n;
    }
  }
}

TEST(Teams, BalanceAGradedMatrix) {
  for (const Index n : {4, 8, 35}) {
    Dense a = random(n, n);
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < n; ++j)
        a(i, j) *= std::pow(1e15, static_cast<double>(i - j) / static_cast<double>(n));
    }
    Arrays m;
    const ops::DiagonalizeGeneral<T> op{m.add<T>(a), m.add<T>(Dense(n, 1)), {}, {}, &unused};
    run_with<true>(op, ops::plan_team(op.needs(), 200 * kKiB), false);
    // The eigenvalues' squares add up to the trace of the matrix's square.
    const Dense square = random(n, n) * random(n, n);
    T difference = 0;
    for (Index i = 0; i < n; ++i) difference += op.values(0, i) * op.values(0, i) - square(i, i);
    EXPECT_LT(std::abs(difference), 1e-11) << n;
  }
}

TEST(Teams, Reduce) {
  check_kernel([](Arrays& m, Index n) {
    return ops::SumSquares<T>{m.add<T>(random(30 * n, 2)), m.add<double>(Dense(2, 1))};
  });
  check_kernel([](Arrays& m, Index n) {
    return ops::UnpackEigenvectors<T>{m.add<T>(random(n, n)), m.add<T>(random(n, 1)),
                                      m.add<T>(Dense(n, n))};
  });
}

}  // namespace
}  // namespace lapilli::testing
