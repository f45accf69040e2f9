#include <fmt/core.h>

#include <cmath>
#include <fstream>
#include <limits>

#include "command.hpp"
#include "lapilli/hmatrix.hpp"

namespace lapilli::test {
namespace {

using Cli = InScratchDirectory;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// Matrices whose factors and solutions are exact in every type.
const Entries kReal{4, 2, 2, 17};
const Entries kRealFactor{2, 0, 1, 4};
const Entries kComplex{4, {2, -4}, {2, 4}, 21};
const Entries kComplexFactor{2, 0, {1, 2}, 4};

TEST_F(Cli, GivesItsVersionAndHelp) {
  EXPECT_EQ(run("--version").out, "lapilli " + version() + "\n");
  EXPECT_TRUE(contains(run("--help").out, "cholesky"));
  const Outcome help = run("solve --help");
  EXPECT_TRUE(succeeded(help));
  EXPECT_TRUE(contains(help.out, "--positive"));
}

TEST_F(Cli, InfoListsTheDevices) {
  EXPECT_TRUE(run("info").out.starts_with("cpu "));
  const Outcome outcome = run("info --json");
  EXPECT_EQ(outcome.json().at("devices/0"), "\"cpu\"");
  EXPECT_GT(outcome.number("hardware/0/total_bytes"), 0);
}

TEST_F(Cli, InfoDescribesAnHMatrixAndFindsDamage) {
  Context context({.devices = "cpu"});
  const std::vector<double> points{0, 1, 2};
  HMatrix<float>::from_kernel(context, tensor_view(points.data(), {3}), {"laplace"}, {1e-4})
      .save("a.lph");
  const Outcome outcome = run("info a.lph --json");
  EXPECT_EQ(outcome.number("rows"), 3);
  EXPECT_EQ(outcome.json().at("dtype"), "\"float32\"");
  EXPECT_EQ(outcome.number("hmatrix/tol"), 1e-4);
  EXPECT_EQ(outcome.number("hmatrix/entry_bytes"), 36);
  EXPECT_TRUE(contains(run("info a.lph").out, "3 x 3 of float32, symmetric"));
  std::fstream("a.lph", std::ios::in | std::ios::out).seekp(-8, std::ios::end).put('x');
  EXPECT_TRUE(contains(run("info a.lph").err, "checksum"));
}

TEST_F(Cli, InfoDescribesAFile) {
  save("a.npy", {2, 1, Dtype::complex64}, {3, {0, 4}});
  const Outcome outcome = run("info a.npy --json");
  EXPECT_EQ(outcome.number("rows"), 2);
  EXPECT_EQ(outcome.number("cols"), 1);
  EXPECT_EQ(outcome.json().at("dtype"), "\"complex64\"");
  EXPECT_EQ(outcome.number("frobenius_norm"), 5);

  save("a.mtx", {2, 2}, kReal);
  EXPECT_TRUE(contains(run("info a.mtx").out, "hermitian  yes"));
  save("a.mtx", {2, 2}, {1, 2, kNan, 4});
  EXPECT_TRUE(contains(run("info a.mtx").out, "entry (2, 1) is nan"));
  EXPECT_EQ(run("info a.mtx --json").json().at("frobenius_norm"), "null");
}

TEST_F(Cli, GeneratesTheSameMatrixInEveryFormatOrderAndPlace) {
  for (const char* kind : {"covariance", "spd", "hermitian", "general"}) {
    const std::string line = fmt::format("generate {} 20 --dtype complex64 --seed 3 ", kind);
    ASSERT_TRUE(succeeded(run(line + "-o c.npy")));
    ASSERT_TRUE(succeeded(run(line + "-o f.npy --order F --scratch .")));
    ASSERT_TRUE(succeeded(run(line + "-o t.mtx.gz")));
    EXPECT_EQ(load("c.npy").info().layout, Layout::row_major);
    EXPECT_EQ(load("f.npy").info().layout, Layout::col_major);
    EXPECT_EQ(entries_of(load("f.npy")), entries_of(load("c.npy")));
    EXPECT_EQ(entries_of(load("t.mtx.gz")), entries_of(load("c.npy")));
  }
  EXPECT_EQ(list_files(), (Names{"c.npy", "f.npy", "t.mtx.gz"}));
}

TEST_F(Cli, CholeskyWritesTheLowerFactorWhicheverTriangleIsRead) {
  for (const Dtype dtype : {Dtype::float32, Dtype::float64, Dtype::complex64, Dtype::complex128}) {
    const bool complex = dtype == Dtype::complex64 || dtype == Dtype::complex128;
    for (const Layout layout : {Layout::col_major, Layout::row_major}) {
      for (const std::string_view option : {"", "--triangle lower", "--triangle upper"}) {
        SCOPED_TRACE(fmt::format("{} {}", name_of(dtype), option));
        Entries a = complex ? kComplex : kReal;
        if (!option.empty()) a[option.ends_with("lower") ? 1 : 2] = kNan;
        save("a.npy", {2, 2, dtype, layout}, a);
        const std::string before = read_file("a.npy");

        const Outcome outcome = run(fmt::format("cholesky a.npy -o l.npy --json {}", option));
        ASSERT_TRUE(succeeded(outcome));
        EXPECT_NEAR(outcome.number("logdet"), std::log(64), 1e-6);
        EXPECT_LT(outcome.number("residual"), 1e-15);
        EXPECT_EQ(load("l.npy").info().dtype, dtype);
        EXPECT_EQ(entries_of(load("l.npy")), complex ? kComplexFactor : kRealFactor);
        EXPECT_EQ(read_file("a.npy"), before);
      }
    }
  }
}

TEST_F(Cli, CholeskyGivesTheSameBitsInAScratchFile) {
  ASSERT_TRUE(succeeded(run("generate covariance 300 -o a.mtx")));
  std::filesystem::create_directory("scratch");
  const std::string line = "--devices cpu,cpu --memory 512KiB cholesky a.mtx ";
  ASSERT_TRUE(succeeded(run(line + "-o ram.npy")));
  EXPECT_TRUE(contains(run(line + "-o disk.npy --scratch scratch").out, "a scratch file"));
  EXPECT_TRUE(read_file("ram.npy") == read_file("disk.npy"));
  EXPECT_EQ(list_files("scratch"), Names{});
}

TEST_F(Cli, SummaryAndJsonReportTheRun) {
  ASSERT_TRUE(succeeded(run("generate covariance 200 -o a.npy --dtype float32")));
  const Outcome summary = run("cholesky a.npy");
  for (const char* part : {"200 x 200 float32", "devices", "time", "FLOP/s", "residual"}) {
    EXPECT_TRUE(contains(summary.out, part));
  }

  const Launch launch{.environment = {"LAPILLI_DEVICES=cpu,cpu", "LAPILLI_MEMORY=1MiB"}};
  const Outcome outcome = Command(words("--json cholesky a.npy"), launch).wait();
  EXPECT_EQ(outcome.json().at("devices/1"), "\"cpu\"");
  EXPECT_GT(outcome.number("seconds"), 0);
  EXPECT_GT(outcome.number("peak_device_bytes"), 0);
  EXPECT_LE(outcome.number("peak_device_bytes"), 1 << 20);
  EXPECT_GT(outcome.number("residual"), 1e-9);
  EXPECT_LT(outcome.number("residual"), 1e-6);
  EXPECT_EQ(list_files(), Names{"a.npy"});
}

TEST_F(Cli, ToleratesAsymmetryFromRounding) {
  save("a.npy", {2, 2}, {1e10, 1e-7, -1e-7, 1e10});
  EXPECT_TRUE(succeeded(run("cholesky a.npy")));
  save("a.npy", {2, 2, Dtype::float32}, {4, 2, 2.000001, 17});
  save("b.npy", {2, 1}, {1, 1});
  EXPECT_TRUE(succeeded(run("solve a.npy b.npy --positive")));
  save("a.npy", {2, 2}, {4e-30, 2e-30, 2.000001e-30, 17e-30});
  EXPECT_TRUE(failed(run("cholesky a.npy"), 2, "not symmetric"));
}

TEST_F(Cli, SolveDefaultsToAVectorOfOnes) {
  save("a.mtx", {2, 2}, kReal);
  const Outcome outcome = run("solve a.mtx -o x.npy --positive --json");
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_LT(outcome.number("residual"), 1e-15);
  EXPECT_TRUE(load("x.npy").info().vector);
  EXPECT_EQ(entries_of(load("x.npy")), (Entries{15.0 / 64, 2.0 / 64}));
}

TEST_F(Cli, SolveScalesARightHandSideAtTheThreshold) {
  constexpr double kTop = 0x1.8p127;
  save("a.npy", {2, 2, Dtype::float32}, {kTop, kTop / 2, kTop / 2, kTop});
  save("b.npy", {2, 1, Dtype::float32}, {kTop, -kTop});
  ASSERT_TRUE(succeeded(run("solve a.npy b.npy -o x.npy --positive")));
  const Entries x = entries_of(load("x.npy"));
  EXPECT_LT(std::abs(x.at(0) - 2.0) + std::abs(x.at(1) + 2.0), 1e-5);
}

TEST_F(Cli, SolveKeepsTheShapeOfTheRightHandSide) {
  save("a.npy", {2, 2, Dtype::complex128}, {4, {2, -4}, kNan, 21});
  save("b.npy", {2, 3, Dtype::complex128, Layout::row_major}, {4, {2, -4}, 8, {2, 4}, 21, {4, 8}});
  ASSERT_TRUE(succeeded(run("solve a.npy b.npy -o x.npy --positive --triangle upper --scratch .")));
  EXPECT_EQ(entries_of(load("x.npy")), (Entries{1, 0, 2, 0, 1, 0}));

  for (const bool vector : {false, true}) {
    save("b.npy", {2, 1, Dtype::float64, Layout::col_major, vector}, {1, 1});
    ASSERT_TRUE(succeeded(run("solve a.npy b.npy -o x.npy --positive --triangle upper")));
    EXPECT_EQ(load("x.npy").info().vector, vector);
  }
}

TEST_F(Cli, SolvePromotesMixedTypes) {
  save("a.npy", {2, 2, Dtype::float32}, kReal);
  save("a.mtx", {2, 2}, kReal);
  save("b.npy", {2, 1, Dtype::complex64}, {{4, 2}, {2, 17}});
  for (const auto& [a, dtype] :
       {std::pair{"a.npy", Dtype::complex64}, std::pair{"a.mtx", Dtype::complex128}}) {
    ASSERT_TRUE(succeeded(run(fmt::format("solve {} b.npy -o x.npy --positive", a))));
    EXPECT_EQ(load("x.npy").info().dtype, dtype);
    EXPECT_EQ(entries_of(load("x.npy")), (Entries{1, {0, 1}}));
  }
}

TEST_F(Cli, TakesEmptyMatrices) {
  ASSERT_TRUE(succeeded(run("generate spd 0 -o a.npy")));
  EXPECT_EQ(run("cholesky a.npy -o l.npy --json").number("logdet"), 0);
  EXPECT_EQ(load("l.npy").info().rows, 0);
  EXPECT_EQ(run("solve a.npy --positive --json --scratch .").number("residual"), 0);

  save("a.npy", {2, 2}, kReal);
  save("b.npy", {2, 0}, {});
  ASSERT_TRUE(succeeded(run("solve a.npy b.npy -o x.mtx --positive")));
  EXPECT_EQ(load("x.mtx").info().cols, 0);
}

TEST_F(Cli, SolvesTablesAndSaysWhatItSkipped) {
  write_file("a.csv", ",x,y\nx,4,2\ny,2,17\n");
  write_file("b.txt", "load\n6\n19\n");
  const Outcome outcome = run("solve a.csv b.txt -o x.csv --positive --json");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.number("rows"), 2);
  EXPECT_EQ(read_file("x.csv"), "1.0\n1.0\n");
  EXPECT_TRUE(contains(outcome.err, "a.csv: skipped the first column"));
  EXPECT_TRUE(contains(outcome.err, "b.txt: skipped line 1"));
}

TEST_F(Cli, BenchPrintsATableOrJson) {
  const Outcome table = run("bench --devices cpu --max-n 128");
  EXPECT_TRUE(succeeded(table));
  EXPECT_TRUE(contains(table.out, "ratio"));
  EXPECT_TRUE(contains(table.out, "ok on cpu"));
  EXPECT_TRUE(contains(table.out, "hetrd"));
  EXPECT_TRUE(contains(table.out, "band to tridiagonal"));

  const Outcome json = run("bench --devices cpu --max-n 128 --json");
  EXPECT_LE(json.number("cases/0/n"), 128);
  EXPECT_TRUE(contains(json.out, "\"correct\":true"));
  EXPECT_TRUE(failed(run("bench --devices cpu --filter nonsense"), 2, "nonsense"));
  EXPECT_TRUE(failed(run("bench --devices cpu --max-n 128 --filter cap --memory 100"), 3, "cap"));
}

}  // namespace
}  // namespace lapilli::test
