#include <fmt/core.h>
#include <sys/stat.h>

#include "files.hpp"
#include "io/matrix_reader.hpp"
#include "io/storage.hpp"

namespace lapilli::test {
namespace {

using namespace std::string_literals;
using Npy = InScratchDirectory;

std::string dictionary(std::string_view descr, std::string_view shape, bool fortran = false) {
  return fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}", descr,
                     fortran ? "True" : "False", shape);
}

TEST_F(Npy, ReadsEitherOrderInEveryVersion) {
  for (const int version : {1, 2, 3}) {
    write_file("c.npy", npy_file(dictionary("|i1", "(2, 3)"), "\1\2\3\4\5\6", version));
    write_file("f.npy", npy_file(dictionary("|i1", "(2, 3)", true), "\1\4\2\5\3\6", version));
    EXPECT_EQ(entries_of(load("c.npy")), (Entries{1, 2, 3, 4, 5, 6}));
    EXPECT_EQ(entries_of(load("f.npy")), (Entries{1, 2, 3, 4, 5, 6}));
  }
}

TEST_F(Npy, ReadsEveryTypeInEitherByteOrder) {
  struct Case {
    std::string code;
    /// Of each part, most significant first.
    Names bytes;
    Dtype dtype;
    Complex128 value;
  };
  const std::string single = "\x3f\xc0\0\0"s;
  const std::string wide = "\x3f\xf8\0\0\0\0\0\0"s;
  for (const Case& one : std::vector<Case>{
           {"f2", {"\xbe\0"s}, Dtype::float32, -1.5},
           {"f2", {"\0\1"s}, Dtype::float32, 0x1p-24},
           {"f4", {single}, Dtype::float32, 1.5},
           {"f8", {wide}, Dtype::float64, 1.5},
           {"c8", {single, "\xc0\0\0\0"s}, Dtype::complex64, {1.5, -2}},
           {"c16", {wide, "\xc0\0\0\0\0\0\0\0"s}, Dtype::complex128, {1.5, -2}},
           {"b1", {"\1"}, Dtype::float64, 1},
           {"i1", {"\xfe"}, Dtype::float64, -2},
           {"i2", {"\xff\xfe"}, Dtype::float64, -2},
           {"i4", {"\xff\xff\xff\xfe"}, Dtype::float64, -2},
           {"i8", {"\xff\xff\xff\xff\xff\xff\xff\xfe"}, Dtype::float64, -2},
           {"u1", {"\x80"}, Dtype::float64, 0x1p7},
           {"u2", {"\x80\0"s}, Dtype::float64, 0x1p15},
           {"u4", {"\x80\0\0\0"s}, Dtype::float64, 0x1p31},
           {"u8", {"\x80\0\0\0\0\0\0\0"s}, Dtype::float64, 0x1p63},
       }) {
    for (const std::string& order : {"<"s, ">"s}) {
      SCOPED_TRACE(order + one.code);
      std::string data;
      for (const std::string& part : one.bytes) {
        data += order == ">" ? part : std::string(part.rbegin(), part.rend());
      }
      write_file("a.npy", npy_file(dictionary(order + one.code, "(2,)"), data + data));
      EXPECT_EQ(load("a.npy").info().dtype, one.dtype);
      EXPECT_EQ(entries_of(load("a.npy")), Entries(2, one.value));
    }
  }
}

TEST_F(Npy, ReadsHeadersFromOtherWriters) {
  write_file("a.NPY", npy_file(R"({"shape":(1L,2L),"fortran_order":False,"descr":"u1"})", "\7\1"));
  EXPECT_EQ(entries_of(load("a.NPY")), (Entries{7, 1}));
}

TEST_F(Npy, MapsNativeEntriesAndPromotesOnRequest) {
  save("a.npy", {2, 2, Dtype::float32}, {1, 2, 3, 4});
  const auto reader = io::open_matrix("a.npy");
  const auto mapped = reader->mapped();
  EXPECT_EQ(mapped ? entries_of(*mapped) : Entries{}, (Entries{1, 2, 3, 4}));

  const io::Matrix promoted = io::Storage{}.allocate({2, 2, Dtype::complex128});
  reader->read_into(promoted, {});
  EXPECT_EQ(entries_of(promoted), (Entries{1, 2, 3, 4}));

  write_file("swapped.npy", npy_file(dictionary(">f4", "(1, 1)"), "1234"));
  EXPECT_FALSE(io::open_matrix("swapped.npy")->mapped());
}

TEST_F(Npy, WritesTheBytesThatNumPyWould) {
  const std::string one_two = "\0\0\x80\x3f\0\0\0\x40"s;
  save("a.npy", {2, 1, Dtype::float32, Layout::col_major, true}, {1, 2});
  EXPECT_EQ(read_file("a.npy"), npy_file(dictionary("<f4", "(2,)"), one_two));
  save("a.npy", {1, 1, Dtype::complex64, Layout::row_major}, {{1, 2}});
  EXPECT_EQ(read_file("a.npy"), npy_file(dictionary("<c8", "(1, 1)"), one_two));
  save("a.npy", {0, 3, Dtype::float64, Layout::col_major}, {});
  EXPECT_EQ(read_file("a.npy"), npy_file(dictionary("<f8", "(0, 3)", true), ""));
}

TEST_F(Npy, RefusesEveryTruncation) {
  const std::string whole = npy_file(dictionary("<i2", "(2, 2)"), "12345678", 2);
  for (std::size_t size = 0; size < whole.size(); ++size) {
    write_file("a.npy", whole.substr(0, size));
    EXPECT_TRUE(refused([] { io::open_matrix("a.npy"); }, size > 0 ? "a.npy: truncated" : "empty"));
  }
}

TEST_F(Npy, NamesWhatIsWrongWithAHeader) {
  for (const auto& [contents, cause] : std::vector<std::pair<std::string, std::string>>{
           {npy_file(dictionary("<f8", "(1000000, 1000000)"), "1"), "only 1 follow"},
           {npy_file(dictionary("<f8", "(4294967296, 4294967296)"), ""), "too large"},
           {npy_file(dictionary("<f8", "(99999999999999999999, 1)"), ""), "expected a size"},
           {npy_file(dictionary("<f8", "(-1, 1)"), ""), "expected a size"},
           {npy_file(dictionary("|u1", "(1, 1, 1)"), "1"), "3 dimensions"},
           {npy_file(dictionary("|u1", "()"), "1"), "0 dimensions"},
           {npy_file(dictionary("|O", "(1,)"), "1"), "type '|O'"},
           {npy_file(dictionary("", "(1,)"), "1"), "type ''"},
           {npy_file(dictionary("|u1", "(1,)"), "1", 4), "version 4.0"},
           {npy_file("{'descr': [('x', '<f8')]}", ""), "structured array"},
           {npy_file("{'descr': '<f8', 'fortran_order': False}", ""), "no 'shape'"},
           {npy_file("{'descr': '<f8", ""), "closing quote"},
           {"PK\3\4", ".npz"},
           {"1,2\n3,4\n", "not a .npy file"},
       }) {
    write_file("a.npy", contents);
    EXPECT_TRUE(refused([] { io::open_matrix("a.npy"); }, cause));
  }
}

TEST_F(Npy, RefusesWhatIsNotAFile) {
  std::filesystem::create_directory("folder.npy");
  ASSERT_EQ(mkfifo("pipe.npy", 0600), 0);
  EXPECT_TRUE(refused([] { load("folder.npy"); }, "Is a directory"));
  EXPECT_TRUE(refused([] { load("pipe.npy"); }, "regular file"));
  EXPECT_TRUE(refused([] { load("absent.npy"); }, "absent.npy: cannot open: No such file"));
  EXPECT_TRUE(refused([] { load("a.xlsx"); }, "must end in .npy"));
}

}  // namespace
}  // namespace lapilli::test
