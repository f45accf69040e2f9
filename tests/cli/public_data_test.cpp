#include <cmath>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "command.hpp"
#include "lapilli/context.hpp"

namespace lapilli::test {
namespace {

/// A row of matrices.tsv, by the names of its columns.
using Row = std::map<std::string, std::string>;

class PublicData : public testing::Test {
 protected:
  void SetUp() override {
    const char* const folder = std::getenv("LAPILLI_TEST_DATA");
    if (folder == nullptr) GTEST_SKIP() << "LAPILLI_TEST_DATA is not set";
    std::ifstream table(Path(folder) / "matrices.tsv");
    std::string line;
    std::getline(table, line);
    const Names columns = words(line);
    while (std::getline(table, line)) {
      std::istringstream cells(line);
      Row& row = rows.emplace_back();
      for (const std::string& column : columns) std::getline(cells, row[column], '\t');
      row["path"] = Path(folder) / row["path"];
    }
    ASSERT_FALSE(rows.empty());
  }

  static void expect_close(double found, const std::string& listed, double tolerance) {
    EXPECT_NEAR(found, std::stod(listed), tolerance * std::abs(std::stod(listed)) + 1e-13);
  }

  static Outcome expect_logdet(const Row& row, const std::string& options) {
    const Outcome outcome = run("cholesky --json " + options, row.at("path"));
    EXPECT_TRUE(succeeded(outcome));
    expect_close(outcome.number("logdet"), row.at("logdet"), 1e-9);
    EXPECT_LT(outcome.number("residual"), 1e-14);
    return outcome;
  }

  /// bcsstk13 and mhd1280b. `cap` is 0 for none.
  void expect_large_matrices(const std::string& devices, Bytes cap) const {
    const std::string options =
        "--devices " + devices + (cap > 0 ? " --memory " + std::to_string(cap) : "");
    int count = 0;
    for (const Row& row : rows) {
      const std::string& path = row.at("path");
      if (!path.ends_with("bcsstk13.mtx") && !path.ends_with("mhd1280b.mtx")) continue;
      SCOPED_TRACE(path);
      ++count;
      const Outcome factored = expect_logdet(row, options);
      EXPECT_EQ(factored.json().at("devices/0"), '"' + devices.substr(0, devices.find(',')) + '"');
      if (cap > 0) {
        EXPECT_LE(factored.number("peak_device_bytes"), cap);
      }
      const Outcome solved = run("solve --positive --json " + options, path);
      ASSERT_TRUE(succeeded(solved));
      EXPECT_LT(solved.number("residual"), 1e-14);
    }
    EXPECT_EQ(count, 2);
  }

  std::vector<Row> rows;
};

bool contradicts_its_banner(const Row& row) {
  return row.at("note").find("diagonal") != std::string::npos;
}

TEST_F(PublicData, InfoGivesEverySizeAndNorm) {
  for (const Row& row : rows) {
    SCOPED_TRACE(row.at("path"));
    const Outcome outcome = run("info --json --devices cpu", row.at("path"));
    if (contradicts_its_banner(row)) {
      EXPECT_TRUE(failed(outcome, 2, "line 6: entry (3, 3)"));
      continue;
    }
    ASSERT_TRUE(succeeded(outcome));
    EXPECT_EQ(outcome.json().at("rows"), row.at("rows"));
    EXPECT_EQ(outcome.json().at("cols"), row.at("cols"));
    if (row.at("frobenius") == "nan") {
      EXPECT_EQ(outcome.json().at("frobenius_norm"), "null");
    } else {
      expect_close(outcome.number("frobenius_norm"), row.at("frobenius"), 1e-11);
    }
  }
}

TEST_F(PublicData, CholeskyGivesEveryLogdetOrTheRightRefusal) {
  for (const Row& row : rows) {
    SCOPED_TRACE(row.at("path"));
    if (!row.at("logdet").empty()) {
      expect_logdet(row, "--devices cpu");
      continue;
    }
    const Outcome outcome = run("cholesky --devices cpu", row.at("path"));
    if (contradicts_its_banner(row)) {
      EXPECT_TRUE(failed(outcome, 2, "on the diagonal"));
    } else if (row.at("rows") != row.at("cols")) {
      EXPECT_TRUE(failed(outcome, 2, "must be square"));
    } else if (row.at("frobenius") == "nan") {
      EXPECT_TRUE(failed(outcome, 1, "is nan"));
    } else if (row.at("eig_min").empty()) {
      EXPECT_TRUE(failed(outcome, 2, "Hermitian"));
    } else {
      EXPECT_TRUE(failed(outcome, 1, "not positive definite"));
    }
  }
}

TEST_F(PublicData, StreamsThroughThreeLogicalCpus) { expect_large_matrices("cpu,cpu,cpu", kMiB); }

class GpuPublicData : public PublicData {
 protected:
  void SetUp() override {
    if (available_devices().size() < 2) {
      if (std::getenv("LAPILLI_TEST_REQUIRE_GPU") != nullptr) FAIL() << "there is no GPU";
      GTEST_SKIP() << "there is no GPU";
    }
    PublicData::SetUp();
  }
};

TEST_F(GpuPublicData, Resident) { expect_large_matrices("cuda:0", 0); }

TEST_F(GpuPublicData, StreamsThroughTwoLogicalDevices) {
  expect_large_matrices("cuda:0,cuda:0", 8 * kMiB);
}

}  // namespace
}  // namespace lapilli::test
