// What NumPy, SciPy and LAPACK's own tests do not ask of the drop-in.

#include <gtest/gtest.h>
#include <lapack.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <thread>
#include <utility>
#include <vector>

namespace {

constexpr int kOrder = 60;

class DropIn : public ::testing::Test {
 protected:
  static void SetUpTestSuite() {
    setenv("LAPILLI_LAPACK_MIN_N", "50", 1);
    setenv("LAPILLI_DEVICES", "cpu,cpu", 1);
    setenv("LAPILLI_VERBOSE", "2", 1);
  }

  /// Its Cholesky factor is all ones.
  static std::vector<double> random_walk(int cols = kOrder) {
    std::vector<double> a;
    for (int j = 0; j < cols; ++j) {
      for (int i = 0; i < kOrder; ++i) a.push_back(std::min(i, j) + 1);
    }
    return a;
  }

  template <class Call>
  static std::string log_of(const Call& call) {
    ::testing::internal::CaptureStderr();
    call();
    return ::testing::internal::GetCapturedStderr();
  }
};

TEST_F(DropIn, TakesOnlyLargeCallsAndSaysWhyNot) {
  const auto factor = [](int n, double corner) {
    std::vector<double> a = random_walk();
    a[0] = corner;
    int info = -1;
    const std::string log = log_of([&] { LAPACK_dpotrf("L", &n, a.data(), &kOrder, &info); });
    EXPECT_TRUE(std::isnan(corner) || (info == 0 && a[n - 1] == 1));
    return log;
  };
  EXPECT_EQ(factor(49, 1), "");
  EXPECT_TRUE(factor(50, 1).starts_with("lapilli: dpotrf_, n = 50, "));
  EXPECT_TRUE(factor(50, NAN).starts_with("lapilli: handed on dpotrf_, n = 50: an entry is NaN"));
}

TEST_F(DropIn, AnswersQueriesAndLeavesTheBestSizes) {
  std::vector<double> a = random_walk();
  std::vector<double> values(kOrder);
  std::vector<double> work(1);
  std::vector<int> iwork(1);
  int info = -1;
  const auto run = [&](int lwork, int liwork) {
    return log_of([&] {
      LAPACK_dsyevd("V", "U", &kOrder, a.data(), &kOrder, values.data(), work.data(), &lwork,
                    iwork.data(), &liwork, &info);
    });
  };
  EXPECT_EQ(run(-1, -1), "");
  EXPECT_EQ(a, random_walk());
  const int lwork = static_cast<int>(work[0]);
  const int liwork = iwork[0];
  work.assign(lwork, 0);
  iwork.assign(liwork, 0);
  EXPECT_EQ(run(lwork, -1), "");
  work[0] = iwork[0] = 0;
  EXPECT_NE(run(lwork, liwork).find("dsyevd_"), std::string::npos);
  EXPECT_EQ(info, 0);
  EXPECT_EQ(work[0], lwork);
  EXPECT_EQ(iwork[0], liwork);
  EXPECT_NEAR(values.back(), 0.25 / std::pow(std::sin(M_PI / (4 * kOrder + 2)), 2), 1e-9);
}

TEST_F(DropIn, TakesGelsdWithTheDocumentedWorkspaceAndLeavesTheBestSizes) {
  constexpr int kCols = 50;
  const int one = 1;
  const double rcond = -1;
  std::vector<double> a = random_walk(kCols);
  std::vector<double> b = random_walk(1);
  std::vector<double> values(kCols);
  // 12 n + 2 n SMLSIZ + 8 n NLVL + n nrhs + (SMLSIZ + 1)², with SMLSIZ = 25 and NLVL = 1.
  std::vector<double> work(71 * kCols + 26 * 26);
  std::vector<int> iwork(std::size_t{14} * kCols);
  int rank = -1;
  int info = -1;
  const auto run = [&](int lwork) {
    return log_of([&] {
      LAPACK_dgelsd(&kOrder, &kCols, &one, a.data(), &kOrder, b.data(), &kOrder, values.data(),
                    &rcond, &rank, work.data(), &lwork, iwork.data(), &info);
    });
  };
  EXPECT_EQ(run(-1), "");
  const std::pair best(std::exchange(work[0], 0), std::exchange(iwork[0], 0));
  EXPECT_TRUE(run(static_cast<int>(work.size())).starts_with("lapilli: dgelsd_, n = 50, "));
  EXPECT_EQ(info, 0);
  EXPECT_EQ(rank, kCols);
  EXPECT_EQ(std::pair(work[0], iwork[0]), best);
  for (int i = 0; i < kOrder; ++i) EXPECT_NEAR(b[i], i == 0 ? 1 : 0, 1e-11);
}

TEST_F(DropIn, TakesGetriWithTheLeastWorkspaceAndLeavesTheBestSize) {
  std::vector<double> a = random_walk();
  std::vector<int> pivots(kOrder);
  std::vector<double> work(kOrder);
  int info = -1;
  const auto invert = [&](int lwork) {
    return log_of([&] {
      LAPACK_dgetri(&kOrder, a.data(), &kOrder, pivots.data(), work.data(), &lwork, &info);
    });
  };
  log_of([&] { LAPACK_dgetrf(&kOrder, &kOrder, a.data(), &kOrder, pivots.data(), &info); });
  EXPECT_EQ(invert(-1), "");
  const double best = std::exchange(work[0], 0);
  EXPECT_TRUE(invert(kOrder).starts_with("lapilli: dgetri_, n = 60, "));
  EXPECT_EQ(info, 0);
  EXPECT_EQ(work[0], best);
  // The inverse is the matrix of second differences.
  for (int i = 0; i < kOrder; ++i) EXPECT_NEAR(a[i], i == 0 ? 2 : i == 1 ? -1 : 0, 1e-12);
}

TEST_F(DropIn, ServesSeveralThreads) {
  const std::string log = log_of([] {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([] {
        std::vector<double> a = random_walk();
        std::vector<double> b = random_walk(1);
        std::vector<int> pivots(kOrder);
        const int one = 1;
        int info = -1;
        LAPACK_dgesv(&kOrder, &one, a.data(), &kOrder, pivots.data(), b.data(), &kOrder, &info);
        EXPECT_EQ(info, 0);
        EXPECT_NEAR(b[0], 1, 1e-12);
      });
    }
  });
  EXPECT_EQ(std::ranges::count(log, '\n'), 8) << log;
}

}  // namespace
