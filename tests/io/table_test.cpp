#include <fmt/format.h>

#include <limits>

#include "files.hpp"
#include "io/matrix_reader.hpp"

namespace lapilli::test {
namespace {

using Table = InScratchDirectory;

const Entries kTwoByThree{4.5, -1, 0.25, 2, 1e3, 7};

std::string notices_of(const Path& path) {
  return fmt::format("{}", fmt::join(io::open_matrix(path)->notices(), "\n"));
}

/// `notice` is part of what the user must be told, or empty if there must be nothing.
void expect_table(const std::string& text, Index cols, const Entries& entries,
                  const std::string& notice = "") {
  SCOPED_TRACE(text);
  write_file("a.csv", text);
  try {
    const io::Matrix matrix = load("a.csv");
    EXPECT_EQ(matrix.info().cols, cols);
    EXPECT_EQ(entries_of(matrix), entries);
    EXPECT_EQ(notices_of("a.csv").empty(), notice.empty()) << notices_of("a.csv");
    EXPECT_TRUE(contains(notices_of("a.csv"), notice));
  } catch (const io::FileError& error) {
    ADD_FAILURE() << error.what();
  }
}

void expect_refusal(const std::string& text, const std::string& cause) {
  write_file("a.csv", text);
  EXPECT_TRUE(refused([] { load("a.csv"); }, cause)) << text;
}

TEST_F(Table, ReadsEveryDelimiterAndSpelling) {
  for (const char* text : {
           "4.5,-1,0.25\n2,1000,7\n",
           "4.5, -1, .25\n+2, 1e3, 7.",
           "4.5;-1;0.25\n2;1000;7\n",
           "4,5;-1;0,25\n2;1,0E+03;7\n",
           "4.5\t-1\t0.25\n2\t1000\t7\n",
           "4,5\t-1\t0,25\n2\t1000\t7\n",
           "  4.5   -1 \t0.25 \n  2 1.0D+03 7\n",
           "4.5 -1\t0.25\n2 1000\t7\n",
           "4,5 -1 0,25\n2 1000 7\n",
           "\xef\xbb\xbf\"4.5\",\"-1\",\"0.25\"\r\n\"2\",\"1000\",\"7\"\r\n",
           "\"4,5\",-1,\"0,25\"\r2,1000,7\r",
           "\n4.5,\u22121,0.25,,\n,,,,\n \n2,1000,7,\n\n\x1a",
       }) {
    expect_table(text, 3, kTwoByThree);
  }
}

TEST_F(Table, SkipsAndReportsWhatIsAboveTheNumbers) {
  for (const std::string above :
       {"x,y,z\n", "Stiffness\n\nx,y,z\n", "\"Run 3, final\",,\n", "Run,3\n", "sep=,\n",
        "Exported 2026-01-31 12:00\n", "x 1,x 2,x 3\n", "-,m,kg\n"}) {
    expect_table(above + "4.5,-1,0.25\n2,1000,7\n", 3, kTwoByThree,
                 "skipped line 1, a title or header");
  }
  expect_table("Matrix 7\n4.5 -1 0.25\n2 1000 7\n", 3, kTwoByThree, "skipped line 1");
  expect_table("A, b; c\nx;y;z\n4,5;-1;0,25\n2;1000;7\n", 3, kTwoByThree, "skipped line 2");
  expect_table("# 1 2 3\n4.5 -1 0.25\n% no\n2 1000 7\n", 3, kTwoByThree, "2 lines of comment");
  expect_table("0,1\n4.0,1.0\n1.0,3.0\n", 2, {4, 1, 1, 3}, "line 1, which numbers the columns");
}

TEST_F(Table, SkipsAndReportsAColumnOfLabels) {
  for (const char* text : {
           ",0,1,2\n0,4.5,-1,0.25\n1,2,1000,7\n",
           ",x,y,z\n17,4.5,-1,0.25\n3,2,1000,7\n",
           "Unnamed: 0,x,y,z\n0,4.5,-1,0.25\n1,2,1000,7\n",
           ",2001,2002,2003\n2001,4.5,-1,0.25\n2002,2,1000,7\n",
           "gene,x,y,z\nBRCA1,4.5,-1,0.25\n\"a, b\",2,1000,7\n",
           "2026-01-01,4.5,-1,0.25\n2026-01-02,2,1000,7\n",
           ";0;1;2\n0;4,5;-1;0,25\n1;2;1000;7\n",
           "\t0\t1\t2\n0\t4.5\t-1\t0.25\n1\t2\t1000\t7\n",
           "\"V1\" \"V2\" \"V3\"\n\"1\" 4.5 -1 0.25\n\"2\" 2 1000 7\n",
           "     0     1     2\n0  4.5    -1  0.25\n1  2.0  1000  7.00\n",
           "\tx 0\tx 1\tx 2\nSample 1\t4.5\t-1\t0.25\nSample 2\t2\t1000\t7\n",
           ",4.5,-1,0.25\n,2,1000,7\n",
       }) {
    expect_table(text, 3, kTwoByThree, "skipped the first column");
  }
  expect_table(",0\n0,4.5\n1,2.0\n", 1, {4.5, 2}, "skipped the first column");
}

TEST_F(Table, KeepsNumbersThatOnlyLookLikeAnIndex) {
  expect_table("0,1,2\n1,0,1\n2,1,0\n", 3, {0, 1, 2, 1, 0, 1, 2, 1, 0});
  expect_table("4,1\n1,3\n", 2, {4, 1, 1, 3});
  for (const std::string above : {"x,y\n", "Run 3\n", "a;1\n"}) {
    expect_table(above + "4,1\n1,3\n", 2, {4, 1, 1, 3}, "skipped line 1");
  }
  expect_table("x,y\n1,0.5\n2,0.7\n", 2, {1, 0.5, 2, 0.7}, "skipped line 1");
  expect_table("Data\n1 0.5\n2 0.7\n", 2, {1, 0.5, 2, 0.7}, "skipped line 1");
  expect_table("0,4.0,1.0\n1,1.0,3.0\n", 3, {0, 4, 1, 1, 1, 3}, "remove it if it is an index");
  expect_table("0,1,2\n5,6,7\n", 3, {0, 1, 2, 5, 6, 7}, "remove it if it is a header");
  expect_table("0\n1.5\n2.5\n", 1, {0, 1.5, 2.5}, "remove it if it is a header");
  expect_table("0\n1.5\n", 1, {0, 1.5}, "remove it if it is a header");
  expect_table("0\n1\n0\n", 1, {0, 1, 0});
  expect_table("1,5\n2,25\n-3,5\n", 2, {1, 5, 2, 25, -3, 5}, "use decimal points");
}

TEST_F(Table, ReadsColumnsAndComplexNumbers) {
  expect_table("1.5\n-2\n", 1, {1.5, -2});
  EXPECT_TRUE(load("a.csv").info().vector);
  expect_table("7", 1, {7});
  expect_table(" (1e+00+2e-01j)  (3+-4j)\n-2.5j 1-1e+2i\n", 2,
               {{1, 0.2}, {3, -4}, {0, -2.5}, {1, -100}});
}

TEST_F(Table, RefusesFaultsByLine) {
  expect_refusal("", "holds no numbers");
  expect_refusal("x,y\n", "holds no numbers");
  expect_refusal("\"\"\na,1\nb,2\n", "the row has no numbers");
  expect_refusal("x,y,z\n1,2,\n3,4,\n", "line 2: column 3 is empty");
  expect_refusal(",-1.25,0.5\n-1.25,3,12\n0.5,12,7\n", "line 1: column 1 is empty");
  expect_refusal(",1,2\n1,5,0\n2,0,9\n", "line 1: column 1 is empty");
  expect_refusal("about 4.5\t1\t2\n1\t2\t3\n4\t5\t6\n", "line 1: column 1 is 'about");
  expect_refusal("1,2,3\n\n4,5\n", "line 3: the row has 2 numbers, but the one on line 1 has 3");
  for (const char* cut_short : {"1\t2\n3\t4\n5", "1;2\n3;4\n5", "1 nan\n3 4\n5"}) {
    expect_refusal(cut_short, "line 3: the row has 1 number,");
  }
  expect_refusal("1,2,3\n4,,6\n", "line 2: column 2 is empty");
  expect_refusal(",2.5,3\n4,5,6\n", "line 1: column 1 is empty");
  expect_refusal("1,oops,3\n4,5,6\n", "line 1: column 2 is 'oops'");
  expect_refusal("oops,2,3\n4,5,6\n", "line 1: column 1 is 'oops'");
  expect_refusal("1,2\n3,4\nTotal,6\n", "line 3: column 1 is 'Total'");
  expect_refusal("NA,NA\n1,2\n",
                 "line 1: column 1 is 'NA', not a number: a matrix can have no missing");
  expect_refusal("1,2\n#N/A,4\n5,6\n", "line 2: column 1 is '#N/A'");
  expect_refusal("1.5\n\"\"\n2\n", "line 2: column 1 is empty");
  expect_refusal("1.2.3\n4\n", "line 1");
  expect_refusal("1\n(5)\n", "line 2");
  expect_refusal("1\n1e999\n", "line 2");
  expect_refusal("%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 2\n", "ends in .mtx");
}

TEST_F(Table, RefusesWhatIsAmbiguous) {
  expect_refusal("1;2\n3;1.234,5\n",
                 "line 2: column 2 is '1.234,5', not a number: write numbers without thousands");
  expect_refusal("0.5\t2\n3\t1,234\n",
                 "line 2: '1,234' has a comma, but '0.5' on line 1 has a point");
  expect_refusal("1,\"2,500\"\n3,4\n", "line 1: '2,500' could hold a decimal mark or a thousands");
  expect_refusal("1;2.500\n3;4\n", "line 1: '2.500' could hold");
  expect_refusal("1,5\n2,05\n", "line 2: this looks like one column with decimal commas");
  expect_refusal("1,5\n-2\n3,25\n", "for one column of fractions, use decimal points");
  expect_table("1;2.500\n3;0.125\n", 2, {1, 2.5, 3, 0.125});
}

TEST_F(Table, ReadsBackExactlyWhatItWrote) {
  const Entries real{0, 1, 0.1, -1e-310, std::numeric_limits<double>::max(), 1234.567};
  const Entries complex{{1, -2}, {0, 1e-7}, {-1e300, 0.1}, 3, {1e22, 1e22}, {-0.5, -1e-22}};
  for (const char* name : {"a.csv", "a.TSV", "a.txt", "a.dat.gz"}) {
    for (const Index cols : {1, 2, 6}) {
      save(name, {6 / cols, cols}, real);
      EXPECT_EQ(entries_of(load(name)), real) << name;
      EXPECT_EQ(notices_of(name), "");
      save(name, {6 / cols, cols, Dtype::complex128}, complex);
      EXPECT_EQ(entries_of(load(name)), complex) << name;
      EXPECT_EQ(load(name).info().cols, cols);
    }
  }
  save("a.csv", {2, 2}, {1, 2.5, -3, 4});
  EXPECT_EQ(read_file("a.csv"), "1.0,2.5\n-3.0,4.0\n");
}

}  // namespace
}  // namespace lapilli::test
