// Failures of the commands that hold the whole matrix on one device.

#include <cmath>

#include "faults.hpp"

namespace lapilli::test {
namespace {

/// Each names the older output, and still lacks its input.
const Names kSquareCommands{"solve -o out.npy",          "inv -o out.npy",
                            "inv --positive -o out.npy", "eigh --values out.npy",
                            "eig --vectors out.npy",     "tridiagonalize -o out.npy"};

Names every_command_on(const std::string& file) {
  Names lines = kSquareCommands;
  lines.insert(lines.end(), {"qr --r out.npy", "svd --u out.npy", "lstsq -o out.npy " + file});
  for (std::string& line : lines) line += " " + file;
  return lines;
}

TEST_F(Faults, EveryCommandNamesANan) {
  save("a.npy", {2, 2}, {4, 2, std::nan(""), 17});
  for (const std::string& line : every_command_on("a.npy")) {
    EXPECT_TRUE(failed(run(line), 1, "entry (2, 1) is nan")) << line;
  }
  for (const std::string command : {"solve", "lstsq"}) {
    EXPECT_TRUE(failed(run(command + " good.npy a.npy -o out.npy"), 1, "a.npy: the matrix is not"));
  }
}

TEST_F(Faults, Singular) {
  save("a.npy", {2, 2}, {1, 2, 2, 4});
  for (const std::string command : {"solve", "inv"}) {
    const Outcome outcome = run(command + " a.npy -o out.npy --json");
    EXPECT_TRUE(failed(outcome, 1, "singular"));
    EXPECT_EQ(outcome.number("info"), 2);
  }
}

TEST_F(Faults, ShapesThatACommandCannotTake) {
  save("a.npy", {3, 2}, {1, 2, 3, 4, 5, 6});
  for (const std::string& line : kSquareCommands) {
    EXPECT_TRUE(failed(run(line, "a.npy"), 2, "must be square, but is 3 x 2")) << line;
  }
  EXPECT_TRUE(failed(run("lstsq a.npy good.npy -o out.npy"), 2, "needs 3 rows"));

  save("a.npy", {2, 2}, {4, 1, 2, 17});
  for (const std::string line :
       {"eigh --values out.npy", "inv --positive -o out.npy", "tridiagonalize --q out.npy"}) {
    EXPECT_TRUE(failed(run(line, "a.npy"), 2, "entry (2, 1) is 2 but entry (1, 2) is 1"));
  }
}

TEST_F(Faults, WorkThatCannotFitIsRefusedBeforeAnyEntryIsRead) {
  const std::string banner = "%%MatrixMarket matrix coordinate real general\n";
  write_file("huge.mtx", banner + "400000000 400000000 1\nnot an entry\n");
  write_file("large.mtx", banner + "4000 4000 1\nnot an entry\n");
  const auto streams = [](const std::string& line) {
    return line.starts_with("solve") || line.starts_with("inv -o") || line.starts_with("qr") ||
           line.starts_with("lstsq");
  };
  for (const std::string& line : every_command_on("huge.mtx")) {
    EXPECT_TRUE(failed(run(line), 3, "")) << line;
    EXPECT_TRUE(streams(line)
                    ? failed(run(line + " --scratch ."), 2, "not enough space on the disk")
                    : failed(run(line + " --scratch ."), 3, ""))
        << line;
  }
  for (const std::string& line : every_command_on("large.mtx")) {
    EXPECT_TRUE(streams(line) ? failed(run(line + " --memory 1MiB"), 2, "line 3")
                              : failed(run(line + " --memory 1MiB"), 3, "only 1 MiB"))
        << line;
  }
  write_file("thin.mtx", banner + "4000000000 0 0\n");
  EXPECT_TRUE(failed(run("qr thin.mtx --full --q out.npy"), 3, "too large for any machine"));
}

TEST_F(Faults, DevicesThatShareAMatrixAddTheirCaps) {
  write_file("a.mtx", "%%MatrixMarket matrix coordinate real general\n3000 3000 1\nno entry\n");
  for (const std::string command : {"tridiagonalize", "eigh"}) {
    const std::string line = command + " a.mtx --devices cpu,cpu --memory ";
    // 69 MiB passes the check of the size, so the entry is read.
    EXPECT_TRUE(failed(run(line + "60MiB"), 2, "line 3"));
    EXPECT_TRUE(failed(run(line + "30MiB"), 3, "only 60 MiB"));
  }
  EXPECT_TRUE(failed(run("eig a.mtx --devices cpu,cpu --memory 60MiB"), 3, "only 60 MiB"));
}

TEST_F(Faults, EveryCommandHeedsTheCapAndTheDevices) {
  ASSERT_TRUE(succeeded(run("generate spd 200 -o a.npy")));
  for (const std::string& line : every_command_on("a.npy")) {
    EXPECT_TRUE(failed(run(line + " --devices cpu --memory 100"), 3, "100")) << line;
    EXPECT_TRUE(failed(run(line + " --devices cuda:99"), 3, "cuda:99")) << line;
  }
}

TEST_F(Faults, AllOutputsAreCheckedBeforeTheWork) {
  save("a.npy", {1, 1}, {std::nan("")});
  const std::string before = read_file("a.npy");
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {"qr a.npy --q out.npy --r out.npy", "two outputs"},
           {"svd a.npy --values new.npy --u out.npy --vh ./new.npy", "two outputs"},
           {"svd a.npy --values out.npy --vh absent/vh.npy", "absent/vh.npy"},
           {"eigh a.npy --values out.npy --vectors a.npy", "replace the input"},
           {"eig a.npy --values out.npy --vectors v.xlsx", "must end in .npy"},
           {"lstsq good.npy good.npy -o good.npy", "replace the input"},
       }) {
    EXPECT_TRUE(failed(run(line), 2, cause)) << line;
  }
  EXPECT_TRUE(read_file("a.npy") == before);
  EXPECT_EQ(list_files(), (Names{"a.npy", "good.npy", "out.npy"}));
}

TEST_F(Faults, NoOutputAppearsIfTheLastMeetsAFullDisk) {
  ASSERT_TRUE(succeeded(run("generate general 30 -o a.npy")));
  Command command(words("svd a.npy --values s.npy --u out.npy --vh vh.csv --devices cpu"),
                  {.file_size_limit = 8192});
  EXPECT_TRUE(failed(command.wait(), 2, "vh.csv: cannot write: File too large"));
  EXPECT_EQ(list_files(), (Names{"a.npy", "good.npy", "out.npy"}));
}

}  // namespace
}  // namespace lapilli::test
