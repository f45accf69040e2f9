// Runs the examples in the docs as they stand: each `sh` block goes to the shell, in the order of
// its page, and a `text` block that follows it lists lines that it must print.

#include <sstream>

#include "command.hpp"

namespace lapilli::test {
namespace {

struct Block {
  std::string language;
  Names lines{};
};

std::vector<Block> blocks_of(const Path& page) {
  std::vector<Block> blocks;
  std::istringstream text(read_file(page));
  bool inside = false;
  for (std::string line; std::getline(text, line);) {
    if (line.starts_with("```")) {
      inside = !inside;
      if (inside) blocks.push_back({line.substr(3)});
    } else if (inside) {
      blocks.back().lines.push_back(line);
    }
  }
  return blocks;
}

Outcome run_in_shell(const Names& lines) {
  std::string script = "lapilli() { \"$PROGRAM\" \"$@\"; }\n";
  for (const std::string& line : lines) script += line + "\n";
  return Command({"-ec", script},
                 {.environment = {"PROGRAM=" + program().string()}, .program = "/bin/sh"})
      .wait();
}

class Docs : public InScratchDirectory {
 protected:
  static void expect_examples_to_work(const char* page) {
    int examples = 0;
    std::string printed;
    for (const Block& block : blocks_of(Path(LAPILLI_DOCS_PATH) / page)) {
      SCOPED_TRACE(block.lines.at(0));
      if (block.language == "sh") {
        ++examples;
        const Outcome outcome = run_in_shell(block.lines);
        ASSERT_EQ(outcome.status, 0) << outcome.err;
        printed = "\n" + outcome.err + outcome.out;
        continue;
      }
      // The tests of Python and of the installed library run these.
      if (block.language == "pycon" || block.language == "cpp") continue;
      ASSERT_EQ(block.language, "text") << "this kind of block is not run";
      for (const std::string& line : block.lines) {
        if (line == "...") continue;
        EXPECT_TRUE(contains(printed, "\n" + line + "\n"));
      }
    }
    EXPECT_GT(examples, 0);
  }
};

TEST_F(Docs, CommandLine) { expect_examples_to_work("command-line.md"); }

TEST_F(Docs, Electrostatics) { expect_examples_to_work("electrostatics.md"); }

TEST_F(Docs, FileFormats) { expect_examples_to_work("file-formats.md"); }

}  // namespace
}  // namespace lapilli::test
