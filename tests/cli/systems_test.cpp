// solve, inv and lstsq

#include <cmath>

#include "small_matrix.hpp"

namespace lapilli::test {
namespace {

using Systems = InEveryType;
using Solving = InScratchDirectory;

/// Its first pivot is zero.
const SmallMatrix kGeneral{3, 3, {0, 1, 2, 1, 0, 3, 4, -3, 8}};
const SmallMatrix kGeneralInverse{3, 3, {-4.5, 7, -1.5, -2, 4, -1, 1.5, -2, 0.5}};
const SmallMatrix kPositive{3, 3, {2, -1, 0, -1, 2, -1, 0, -1, 2}};
const SmallMatrix kPositiveInverse{3, 3, {0.75, 0.5, 0.25, 0.5, 1, 0.5, 0.25, 0.5, 0.75}};

TEST_P(Systems, SolveFindsAKnownSolutionAtAnyScale) {
  const SmallMatrix x = twisted({3, 2, {1, -2, 3, 0, 2, 5}});
  for (const double scale : scales()) {
    const SmallMatrix a = twisted(kGeneral) * scale;
    put("a.npy", a);
    put("b.npy", a * x);
    EXPECT_LT(run_well("solve a.npy b.npy -o x.npy").number("error_estimate"), 10 * tolerance());
    EXPECT_TRUE(close(SmallMatrix::from("x.npy"), x, 10 * tolerance()));
    EXPECT_EQ(load("x.npy").info().dtype, GetParam());
  }
}

TEST_P(Systems, InvFindsAKnownInverseAtAnyScale) {
  for (const double scale : scales()) {
    put("a.npy", twisted(kGeneral) * scale);
    EXPECT_LT(run_well("inv a.npy -o x.npy").number("error_estimate"), 10 * tolerance());
    EXPECT_TRUE(
        close(SmallMatrix::from("x.npy") * scale, twisted(kGeneralInverse), 10 * tolerance()));
  }
}

TEST_P(Systems, InvPositiveReadsEitherTriangle) {
  for (const std::string option : {"", " --triangle lower", " --triangle upper"}) {
    SmallMatrix a = twisted(kPositive);
    if (!option.empty()) a.entries[option.ends_with("lower") ? 1 : 3] = std::nan("");
    put("a.npy", a);
    run_well("inv a.npy -o x.npy --positive" + option);
    EXPECT_TRUE(close(SmallMatrix::from("x.npy"), twisted(kPositiveInverse), tolerance()));
  }
}

TEST_P(Systems, LstsqFitsALineAtAnyScale) {
  for (const double scale : scales()) {
    put("a.npy", twisted({4, 2, {1, 1, 1, 2, 1, 3, 1, 4}}) * scale);
    put("b.npy", twisted({4, 1, {6, 5, 7, 10}}) * scale, true);
    const Outcome outcome = run_well("lstsq a.npy b.npy -o x.npy");
    EXPECT_EQ(outcome.number("rank"), 2);
    EXPECT_NEAR(outcome.number("residual_norm") / scale, std::sqrt(4.2), tolerance());
    EXPECT_TRUE(load("x.npy").info().vector);
    EXPECT_TRUE(close(SmallMatrix::from("x.npy"), twisted({2, 1, {3.5, 1.4}}), tolerance()));
  }
}

TEST_P(Systems, LstsqGivesTheShortestSolution) {
  put("a.npy", twisted({1, 2, {3, 4}}));
  put("b.npy", {1, 1, {25}});
  EXPECT_EQ(run_well("lstsq a.npy b.npy -o x.npy").number("rank"), 1);
  EXPECT_FALSE(load("x.npy").info().vector);
  EXPECT_TRUE(close(SmallMatrix::from("x.npy"), twisted({2, 1, {3, 4}}), tolerance()));

  put("b.npy", {3, 1, {2, 4, 4}});
  for (const double rank : {1, 0}) {
    put("a.npy", SmallMatrix{3, 2, {1, 1, 2, 2, 2, 2}} * rank);
    const Outcome outcome = run("lstsq a.npy b.npy -o x.npy --json");
    EXPECT_TRUE(failed(outcome, 0, "warning: the matrix is rank-deficient"));
    EXPECT_TRUE(contains(outcome.json().at("warning"), "of 2"));
    EXPECT_EQ(outcome.number("rank"), rank);
    EXPECT_LT(outcome.number("residual"), tolerance());
    EXPECT_TRUE(close(SmallMatrix::from("x.npy"), {2, 1, {rank, rank}}, tolerance()));
  }
}

TEST_P(Systems, AMatrixThatIsSingularToWorkingPrecisionIsRefused) {
  const Index n = 40;
  SmallMatrix hilbert{n, n};
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j)
      hilbert.entries.emplace_back(1.0 / static_cast<double>(i + j + 1));
  }
  put("a.npy", twisted(hilbert));
  for (const std::string command : {"solve", "inv"}) {
    EXPECT_TRUE(failed(run(command + " a.npy -o x.npy"), 1, "singular to working precision"));
  }

  const double epsilon = single() ? 0x1p-23 : 0x1p-52;
  put("a.npy", twisted({2, 2, {1, 1, 1, 1 + epsilon}}));
  EXPECT_TRUE(failed(run("solve a.npy --positive -o x.npy"), 1, "singular to working precision"));
  EXPECT_EQ(list_files(), Names{"a.npy"});
  put("a.npy", twisted({2, 2, {0x1p40, 0x1p20, 0x1p20, 1 + 64 * epsilon}}));
  EXPECT_EQ(run("solve a.npy --positive").status, 0);
}

TEST_P(Systems, AnUnknownThatIsLostInRoundingGetsAWarning) {
  // Not twisted: a phase of i would keep the small column's share apart, in the imaginary part.
  put("a.npy", {2, 2, {1, 1e-20, 1, 3e-20}});
  const Outcome outcome = run("solve a.npy --json");
  EXPECT_TRUE(failed(outcome, 0, "a.npy: warning: the matrix is nearly singular or badly scaled"));
  EXPECT_GT(outcome.number("error_estimate"), 0.1);
  EXPECT_TRUE(outcome.json().contains("warning"));
}

TEST_P(Systems, ScaledRowsAloneRaiseNoWarning) {
  put("a.npy", SmallMatrix::diagonal({1e12, 1, 1e-12}, 3, 3));
  for (const std::string command : {"solve", "solve --positive", "inv", "inv --positive"}) {
    EXPECT_LT(run_well(command + " a.npy").number("error_estimate"), tolerance());
  }
}

INSTANTIATE_TEST_SUITE_P(, Systems, kEveryType, name_of_type);

TEST_F(Solving, ShapesAndTypesFollowTheRightHandSide) {
  save("a.npy", {2, 2, Dtype::float32}, {0, 2, 4, 0});
  ASSERT_TRUE(succeeded(run("solve a.npy -o x.npy")));
  EXPECT_TRUE(load("x.npy").info().vector);
  EXPECT_EQ(entries_of(load("x.npy")), (Entries{0.25, 0.5}));

  for (const std::string command : {"solve", "lstsq"}) {
    for (const bool vector : {false, true}) {
      save("b.npy", {2, 1, Dtype::complex128, Layout::col_major, vector}, {{0, 2}, 8});
      ASSERT_TRUE(succeeded(run(command + " a.npy b.npy -o x.npy --scratch .")));
      EXPECT_EQ(load("x.npy").info().vector, vector);
      EXPECT_EQ(load("x.npy").info().dtype, Dtype::complex128);
      EXPECT_TRUE(close(SmallMatrix::from("x.npy"), {2, 1, {2, {0, 1}}}, 1e-15));
    }
  }
}

TEST_F(Solving, ManyRightHandSides) {
  ASSERT_TRUE(succeeded(run("generate general 70 -o a.npy --order F")));
  for (const std::string command : {"solve", "lstsq"}) {
    ASSERT_TRUE(succeeded(run(command + " a.npy a.npy -o x.npy")));
    EXPECT_TRUE(close(SmallMatrix::from("x.npy"), SmallMatrix::identity(70), 1e-12));
  }
  save("a.npy", {2, 1}, {1, 0});
  save("b.npy", {2, 6}, {9, 9, 9, 9, 9, 9, 1, 2, 2, 0, 4, 12});
  EXPECT_NEAR(run("lstsq a.npy b.npy --json").number("residual_norm"), 13, 1e-13);
}

TEST_F(Solving, StreamsFromAScratchFile) {
  ASSERT_TRUE(succeeded(run("generate general 400 -o a.npy --order C")));
  save("b.npy", {400, 1}, std::vector<std::complex<double>>(400, 1));
  for (const std::string command : {"solve", "lstsq"}) {
    const Outcome outcome =
        run(command + " a.npy b.npy -o x.npy --devices cpu --memory 1MiB --scratch . --json");
    ASSERT_TRUE(succeeded(outcome));
    EXPECT_LT(outcome.number("residual"), 1e-14);
    EXPECT_LE(outcome.number("peak_device_bytes"), 1 << 20);
  }
}

TEST_F(Solving, RcondSetsTheRank) {
  save("a.npy", {2, 2}, {1, 0, 0, 1e-4});
  save("b.npy", {2, 1}, {1, 1});
  EXPECT_EQ(run("lstsq a.npy b.npy --json").number("rank"), 2);
  const Outcome outcome = run("lstsq a.npy b.npy -o x.npy --rcond 1e-3 --json");
  EXPECT_EQ(outcome.number("rank"), 1);
  EXPECT_NEAR(outcome.number("residual_norm"), 1, 1e-15);
  EXPECT_TRUE(close(SmallMatrix::from("x.npy"), {2, 1, {1, 0}}, 1e-15));
}

TEST_F(Solving, RefusesAMatrixWhoseInverseOverflows) {
  // The inverse holds 3^199, but this right-hand side never meets it.
  const Index n = 200;
  SmallMatrix a = SmallMatrix::identity(n);
  for (Index i = 0; i + 1 < n; ++i) a.entries[i * n + i + 1] = -3;
  const SmallMatrix b = SmallMatrix::diagonal({1}, n, 1);
  save("a.npy", {n, n, Dtype::float32}, a.entries);
  save("b.npy", {n, 1, Dtype::float32}, b.entries);
  EXPECT_TRUE(failed(run("solve a.npy b.npy -o x.npy"), 1, "too large to estimate"));
  EXPECT_EQ(list_files(), (Names{"a.npy", "b.npy"}));
}

TEST_F(Solving, TakesEmptyAndSingleEntries) {
  save("a.npy", {0, 0}, {});
  for (const std::string command : {"solve", "inv", "inv --positive", "lstsq a.npy"}) {
    const Outcome outcome = run(command + " a.npy -o x.npy --json");
    ASSERT_TRUE(succeeded(outcome)) << command;
    EXPECT_EQ(outcome.number("residual"), 0);
    EXPECT_EQ(load("x.npy").info().rows, 0);
  }

  save("a.npy", {2, 0}, {});
  save("b.npy", {2, 1}, {3, 4});
  EXPECT_EQ(run("lstsq a.npy b.npy --json").number("residual_norm"), 5);
  save("a.npy", {2, 2}, {1, 2, 3, 4});
  save("b.npy", {2, 0}, {});
  for (const std::string command : {"solve", "lstsq"}) {
    ASSERT_TRUE(succeeded(run(command + " a.npy b.npy -o x.npy")));
    EXPECT_EQ(load("x.npy").info().describe(), "2 x 0 float64");
  }

  write_file("a.txt", "4\n");
  for (const std::string command : {"solve", "inv"}) {
    ASSERT_TRUE(succeeded(run(command + " a.txt -o x.txt")));
    EXPECT_EQ(read_file("x.txt"), "0.25\n");
  }
}

TEST_F(Solving, TheSummaryShowsWhatIsNotWritten) {
  save("a.npy", {2, 2}, {0, 2, -4, 0});
  EXPECT_TRUE(contains(run("inv a.npy").out, "inverse      0  -0.25\n           0.5      0\n"));
  EXPECT_TRUE(contains(run("solve a.npy").out, "X          -0.25\n           0.5\n"));
  EXPECT_FALSE(contains(run("solve a.npy -o x.npy").out, "-0.25"));
  EXPECT_TRUE(contains(run("lstsq a.npy a.npy").out, "rank       2\n"));
}

}  // namespace
}  // namespace lapilli::test
