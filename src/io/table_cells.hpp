#pragma once

// The cells of CSV and white-space text.

#include <optional>
#include <string_view>
#include <vector>

#include "core/scalar.hpp"
#include "io/line_reader.hpp"

namespace lapilli::io {

using Cells = std::vector<std::string_view>;

/// As a delimiter, stands for any run of spaces and tabs.
inline constexpr char kWhiteSpace = ' ';

/// Each cell comes without its quotes and the space round it. Empty cells at the end are dropped.
void split_cells(std::string_view line, char delimiter, Cells& cells);

struct CellNumber {
  Complex128 value;
  bool complex = false;
};

/// A real number as parse_real() takes it, or with a decimal comma; or `1+2j`, `(1+2j)`, `2i`.
std::optional<CellNumber> parse_cell(std::string_view cell);

/// Whether it is how a spreadsheet, R or pandas writes a value that it does not have.
bool marks_missing_value(std::string_view cell);

/// The lines of a table that hold something, without blank lines and comments.
class TableLines {
 public:
  explicit TableLines(const Path& path) : lines_(path) {}

  /// Valid until the next call.
  std::optional<std::string_view> next();

  [[nodiscard]] const LineReader& source() const { return lines_; }
  [[nodiscard]] Index comments() const { return comments_; }

 private:
  LineReader lines_;
  Index comments_ = 0;
};

}  // namespace lapilli::io
