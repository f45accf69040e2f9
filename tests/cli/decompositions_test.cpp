// qr, svd, eigh and eig

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "small_matrix.hpp"

namespace lapilli::test {
namespace {

using Decompositions = InEveryType;
using Decomposing = InScratchDirectory;
using std::numbers::sqrt2;

/// Its Gram matrix is (9 9; 9 18), and its singular values are 3 times the golden ratio and over
/// it.
const SmallMatrix kTall{3, 2, {1, 3, 2, 3, 2, 0}};
const SmallMatrix kTallValues{2, 1, {3 * std::numbers::phi, 3 / std::numbers::phi}};

testing::AssertionResult orthonormal(const SmallMatrix& q, double tolerance) {
  return close(q.adjoint() * q, SmallMatrix::identity(q.cols), tolerance);
}

TEST_P(Decompositions, QrRebuildsTheMatrix) {
  for (const SmallMatrix& shape : {kTall, kTall.adjoint()}) {
    for (const double scale : scales()) {
      for (const bool full : {false, true}) {
        const SmallMatrix a = twisted(shape) * scale;
        const std::string line = full ? "qr a.npy --full" : "qr a.npy";
        put("a.npy", a);
        run_well(line + " --q q.npy --r r.npy");
        const SmallMatrix q = SmallMatrix::from("q.npy");
        const SmallMatrix r = SmallMatrix::from("r.npy");
        EXPECT_EQ(q.cols, full ? a.rows : 2);
        EXPECT_TRUE(orthonormal(q, tolerance()));
        EXPECT_EQ(r(1, 0), 0.0);
        EXPECT_TRUE(close(q * r, a, tolerance()));

        EXPECT_FALSE(run_well(line + " --r alone.npy").json().contains("orthogonality"));
        EXPECT_TRUE(close(SmallMatrix::from("alone.npy"), r, tolerance()));
      }
    }
  }
}

TEST_P(Decompositions, SvdFindsKnownValuesAndRebuildsTheMatrix) {
  for (const SmallMatrix& shape : {kTall, kTall.adjoint()}) {
    for (const double scale : scales()) {
      const SmallMatrix a = twisted(shape) * scale;
      put("a.npy", a);
      run_well("svd a.npy --values s.npy");
      EXPECT_TRUE(close(SmallMatrix::from("s.npy"), kTallValues * scale, tolerance()));
      EXPECT_TRUE(load("s.npy").info().vector);
      EXPECT_EQ(load("s.npy").info().dtype, single() ? Dtype::float32 : Dtype::float64);

      for (const bool full : {false, true}) {
        run_well(std::string("svd a.npy --values s.npy --u u.npy --vh vh.npy") +
                 (full ? " --full" : ""));
        const SmallMatrix u = SmallMatrix::from("u.npy");
        const SmallMatrix vh = SmallMatrix::from("vh.npy");
        EXPECT_EQ(u.cols + vh.rows, full ? 5 : 4);
        EXPECT_TRUE(orthonormal(u, tolerance()));
        EXPECT_TRUE(orthonormal(vh.adjoint(), tolerance()));
        const auto s = SmallMatrix::diagonal(entries_of(load("s.npy")), u.cols, vh.rows);
        EXPECT_TRUE(close(u * s * vh, a, tolerance()));
      }
    }
  }
}

TEST_P(Decompositions, EighFindsAKnownSpectrumFromEitherTriangle) {
  for (const double scale : scales()) {
    for (const std::string option : {"", " --triangle lower", " --triangle upper"}) {
      const SmallMatrix a = twisted({3, 3, {1, -1, 0, -1, 1, -1, 0, -1, 1}}) * scale;
      SmallMatrix saved = a;
      if (!option.empty()) saved.entries[option.ends_with("lower") ? 1 : 3] = std::nan("");
      put("a.npy", saved);
      const SmallMatrix w = SmallMatrix{3, 1, {1 - sqrt2, 1, 1 + sqrt2}} * scale;
      for (const char* vectors : {"", " --vectors v.npy"}) {
        run_well("eigh a.npy --values w.npy" + option + vectors);
        EXPECT_TRUE(close(SmallMatrix::from("w.npy"), w, tolerance()));
        EXPECT_EQ(load("w.npy").info().dtype, single() ? Dtype::float32 : Dtype::float64);
      }
      const SmallMatrix v = SmallMatrix::from("v.npy");
      EXPECT_TRUE(orthonormal(v, tolerance()));
      EXPECT_TRUE(close(a * v, v * SmallMatrix::diagonal(w.entries, 3, 3), tolerance()));
    }
  }
}

TEST_P(Decompositions, EighSolvesTheGeneralizedProblem) {
  const SmallMatrix b = twisted({3, 3, {2, -1, 0, -1, 2, -1, 0, -1, 2}});
  put("a.npy", b * b);
  put("b.npy", b);
  const SmallMatrix w{3, 1, {2 - sqrt2, 2, 2 + sqrt2}};
  run_well("eigh a.npy --b b.npy --values w.npy --vectors v.npy");
  const SmallMatrix v = SmallMatrix::from("v.npy");
  EXPECT_TRUE(close(b * v, v * SmallMatrix::diagonal(w.entries, 3, 3), 4 * tolerance()));
  EXPECT_TRUE(close(v.adjoint() * b * v, SmallMatrix::identity(3), 4 * tolerance()));
  ASSERT_TRUE(succeeded(run("eigh a.npy --b b.npy --values alone.npy")));
  EXPECT_TRUE(close(SmallMatrix::from("alone.npy"), w, 4 * tolerance()));

  put("b.npy", b * -1.0);
  EXPECT_TRUE(failed(run("eigh a.npy --b b.npy"), 1, "(b) is not positive definite"));
  put("b.npy", SmallMatrix::identity(2));
  EXPECT_TRUE(failed(run("eigh a.npy --b b.npy"), 2, "must be 3 x 3"));
}

TEST_P(Decompositions, TridiagonalizeGivesFactorsOfTheMatrix) {
  for (const double scale : scales()) {
    for (const std::string option : {"", " --triangle upper --devices cpu,cpu"}) {
      const SmallMatrix a = twisted({3, 3, {1, 3, 4, 3, 2, 1, 4, 1, 5}}) * scale;
      SmallMatrix saved = a;
      if (!option.empty()) saved.entries[3] = std::nan("");
      put("a.npy", saved);
      run_well("tridiagonalize a.npy" + option);
      run_well("tridiagonalize a.npy -o t.mtx --q q.npy" + option);
      const SmallMatrix t = SmallMatrix::from("t.mtx");
      const SmallMatrix q = SmallMatrix::from("q.npy");
      EXPECT_EQ(load("t.mtx").info().dtype, Dtype::float64);
      EXPECT_EQ(t.entries[2], 0.0);
      EXPECT_TRUE(orthonormal(q, tolerance()));
      EXPECT_TRUE(close(a * q, q * t, tolerance()));
    }
  }
}

TEST_P(Decompositions, EigFindsAKnownComplexSpectrum) {
  for (const double scale : scales()) {
    const SmallMatrix a = twisted({3, 3, {1, -4, 5, 1, 1, 7, 0, 0, 3}}) * scale;
    put("a.npy", a);
    for (const std::string vectors : {"", " --vectors v.npy"}) {
      run_well("eig a.npy --values w.npy" + vectors);
      EXPECT_EQ(load("w.npy").info().dtype, single() ? Dtype::complex64 : Dtype::complex128);
      SmallMatrix w = SmallMatrix::from("w.npy");
      std::ranges::sort(w.entries, {}, [](Complex128 value) { return value.imag(); });
      EXPECT_TRUE(close(w, SmallMatrix{3, 1, {{1, -2}, 3, {1, 2}}} * scale, tolerance()));
    }
    const SmallMatrix v = SmallMatrix::from("v.npy");
    EXPECT_NEAR(v.norm(), std::sqrt(3), tolerance());
    EXPECT_TRUE(
        close(a * v, v * SmallMatrix::diagonal(entries_of(load("w.npy")), 3, 3), tolerance()));
  }
}

TEST_P(Decompositions, AZeroOrEmptyMatrixHasAZeroResidual) {
  for (const auto& [m, n] :
       {std::pair<Index, Index>{6, 4}, {6, 6}, {1, 1}, {0, 0}, {0, 3}, {3, 0}}) {
    put("a.npy", {m, n, Entries(m * n)});
    Names commands{"qr", "qr --q q.npy --full", "svd", "svd --u u.npy --vh vh.npy --full"};
    if (m == n) {
      commands.insert(commands.end(),
                      {"tridiagonalize", "tridiagonalize -o t.npy --q v.npy", "eigh",
                       "eigh --vectors v.npy", "eig", "eig --vectors v.npy"});
    }
    for (const std::string& command : commands) {
      EXPECT_EQ(run_well(command + " a.npy").number("residual"), 0) << m << " x " << n;
    }
    EXPECT_TRUE(close(SmallMatrix::from("q.npy"), SmallMatrix::identity(m), tolerance()));
    EXPECT_TRUE(orthonormal(SmallMatrix::from("vh.npy"), tolerance()));
  }
}

INSTANTIATE_TEST_SUITE_P(, Decompositions, kEveryType, name_of_type);

TEST_F(Decomposing, ValuesAreOneColumnInText) {
  save("a.npy", {2, 2}, {2, 0, 0, -3});
  ASSERT_TRUE(succeeded(run("svd a.npy --values s.csv")));
  EXPECT_TRUE(close(SmallMatrix::from("s.csv"), {2, 1, {3, 2}}, 1e-15));
  ASSERT_TRUE(succeeded(run("eigh a.npy --values w.mtx")));
  EXPECT_TRUE(contains(read_file("w.mtx"), "\n2 1\n-3\n2\n"));
}

TEST_F(Decomposing, TheSummaryShowsTheEndsOfALongList) {
  Entries values;
  for (int k = 101; k <= 130; ++k) values.emplace_back(k);
  save("a.npy", {30, 30}, SmallMatrix::diagonal(values, 30, 30).entries);
  EXPECT_TRUE(contains(run("svd a.npy").out, "values     130\n           129\n"));
  EXPECT_TRUE(contains(run("eig a.npy").out, "values     130+0i\n"));
  EXPECT_TRUE(contains(run("eigh a.npy").out, "105\n           ...\n           126\n"));
  EXPECT_TRUE(contains(run("qr a.npy").out, "R          101    0    0  ...    0"));
  EXPECT_EQ(list_files(), Names{"a.npy"});
}

TEST_F(Decomposing, FullFormsNoSquareFactorThatIsNotWritten) {
  write_file("a.mtx", "%%MatrixMarket matrix coordinate real general\n2000000 2 1\n1 1 7\n");
  ASSERT_TRUE(succeeded(run("svd a.mtx --full --vh vh.npy --devices cpu")));
  EXPECT_TRUE(orthonormal(SmallMatrix::from("vh.npy"), 1e-15));
  EXPECT_TRUE(failed(run("svd a.mtx --full --u u.npy --devices cpu"), 3, "results need"));
}

/// Each command on a matrix that is large enough for blocked code and for random probes.
void expect_every_command_to_run_on(const std::string& device, const std::string& options) {
  ASSERT_TRUE(succeeded(run("generate covariance 150 -o k.npy --dtype complex64")));
  ASSERT_TRUE(succeeded(run("generate general 150 -o a.npy --dtype float32")));
  for (const std::string line :
       {"solve a.npy k.npy -o x.npy", "inv a.npy", "inv k.npy --positive", "lstsq a.npy k.npy",
        "qr a.npy", "qr a.npy --q q.npy", "svd a.npy", "svd k.npy --u u.npy", "eigh k.npy",
        "eigh k.npy --vectors v.npy", "eig a.npy", "eig a.npy --vectors v.npy"}) {
    SCOPED_TRACE(line);
    const Outcome outcome = run(fmt::format("{} --devices {} {}", line, device, options));
    ASSERT_TRUE(succeeded(outcome));
    EXPECT_TRUE(contains(outcome.out, "devices    " + device + "\n"));
    EXPECT_TRUE(contains(outcome.out, "FLOP/s"));
    const double residual = std::stod(outcome.out.substr(outcome.out.find("residual") + 8));
    EXPECT_GT(residual, 0);
    EXPECT_LT(residual, 1e-4);
  }
}

TEST_F(Decomposing, EveryCommandWorksInScratchFiles) {
  std::filesystem::create_directory("scratch");
  expect_every_command_to_run_on("cpu", "--scratch scratch");
  EXPECT_EQ(list_files("scratch"), Names{});
}

class GpuCommands : public InScratchDirectory {
 protected:
  void SetUp() override { require_gpu(); }
};

TEST_F(GpuCommands, EachRunsOnTheCard) { expect_every_command_to_run_on("cuda:0", ""); }

TEST_F(GpuCommands, StartAgainWhenFastMathFails) {
  ASSERT_TRUE(succeeded(run("generate hermitian 600 -o h.npy --dtype float32")));
  const Outcome outcome = run("cholesky h.npy --devices cuda:0,cuda:0 --math fast");
  EXPECT_TRUE(failed(outcome, 1, "is not positive\n"));
  EXPECT_TRUE(contains(outcome.err, "starting again with standard"));
}

}  // namespace
}  // namespace lapilli::test
