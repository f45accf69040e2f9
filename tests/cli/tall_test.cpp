// `qr`, `svd` and `lstsq` on a tall file that is larger than the cap.

#include <csignal>
#include <random>

#include "command.hpp"
#include "terminal.hpp"

namespace lapilli::test {
namespace {

class TallFile : public InScratchDirectory {
 protected:
  static void save_random(const Path& path, Index rows, Index cols) {
    std::minstd_rand random(cols);
    std::vector<double> entries(rows * cols);
    for (double& x : entries) x = static_cast<double>(random()) / std::minstd_rand::max();
    const std::string shape = std::to_string(rows) + ", " + std::to_string(cols);
    write_file(path, npy_file("{'descr': '<f8', 'fortran_order': False, 'shape': (" + shape + ")}",
                              {reinterpret_cast<const char*>(entries.data()),
                               entries.size() * sizeof(double)}));
  }
};

TEST_F(TallFile, StreamsUnderTheCap) {
  save_random("a.npy", 20000, 12);
  save_random("b.npy", 20000, 2);
  for (const std::string line : {"qr a.npy", "qr a.npy --q q.npy", "svd a.npy",
                                 "svd a.npy --u u.npy", "lstsq a.npy b.npy"}) {
    const Outcome outcome = run(line + " --devices cpu --memory 256KiB --json");
    ASSERT_TRUE(succeeded(outcome)) << line;
    EXPECT_LT(outcome.number("residual"), 1e-14) << line;
    EXPECT_LE(outcome.number("peak_device_bytes"), 256 * 1024) << line;
  }
}

TEST_F(TallFile, IsRefusedEarlyOnlyIfItCannotStream) {
  const std::string banner = "%%MatrixMarket matrix coordinate real general\n";
  write_file("tall.mtx", banner + "6000 1500 1\nno entry\n");
  write_file("wide.mtx", banner + "1500 6000 1\nno entry\n");
  const std::string cap = " --devices cpu --memory 1MiB";
  for (const std::string line :
       {"qr tall.mtx", "svd tall.mtx --u u.npy", "svd wide.mtx", "qr wide.mtx"})
    EXPECT_TRUE(failed(run(line + cap), 2, "line 3")) << line;
  EXPECT_TRUE(failed(run("svd tall.mtx --full --u u.npy" + cap), 3, "only 1 MiB"));
}

TEST_F(TallFile, CtrlCLeavesNoOutput) {
  const Terminal terminal;
  if (!terminal.exists()) GTEST_SKIP() << "this system has no terminals";
  save_random("a.npy", 500000, 2);
  Command command = terminal.start("qr a.npy --q q.npy --devices cpu --memory 8KiB");
  ASSERT_TRUE(terminal.shows("factoring"));
  command.signal(SIGINT);
  EXPECT_TRUE(terminal.shows("lapilli: interrupted"));
  EXPECT_EQ(command.wait().status, -SIGINT);
  EXPECT_EQ(list_files(), Names{"a.npy"});
}

}  // namespace
}  // namespace lapilli::test
