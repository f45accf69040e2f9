#include "io/table_survey.hpp"

#include <fmt/core.h>

#include <utility>

namespace lapilli::io {
namespace {

constexpr auto kEnd = std::string_view::npos;

bool all_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == kEnd;
}

std::string_view without_sign(std::string_view text) {
  return text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
}

std::string_view advice_for(std::string_view bad_cell) {
  if (bad_cell.empty() || marks_missing_value(bad_cell))
    return "a matrix can have no missing values";
  if (bad_cell.starts_with('(') || bad_cell.ends_with('-'))
    return "write a negative number as -1.5";
  if (without_sign(bad_cell).find_first_not_of("0123456789.,' \u00a0\u202f") == kEnd) {
    return "write numbers without thousands separators";
  }
  return "only the first column may hold text, and a comment starts with #";
}

/// The uses of the point, or of the comma, inside numbers.
struct Mark {
  char symbol;
  /// The first, and its line.
  std::string example{};
  Index line = 0;
  /// Whether every one is like 12,345.
  bool could_group_thousands = true;

  void see(std::string_view cell, Index line_number) {
    if (cell.find(symbol) == kEnd) return;
    if (line == 0) {
      example = excerpt(cell);
      line = line_number;
    }
    const std::string_view digits = without_sign(cell);
    const std::size_t at = digits.find(symbol);
    could_group_thousands = could_group_thousands && at <= 3 && digits.size() == at + 4 &&
                            !digits.starts_with('0') && all_digits(digits.substr(0, at)) &&
                            all_digits(digits.substr(at + 1));
  }
};

class Surveyor {
 public:
  explicit Surveyor(const Path& path)
      : survey_{read_table_head(path), {.layout = Layout::row_major}, {}}, lines_(path) {}

  TableSurvey run() && {
    for (Index seen = 0; const auto line = lines_.next(); ++seen) {
      if (seen < head().headings) {
        split_cells(*line, head().delimiter, cells_);
        header_cells_ = cells_.size();
        notice(
            fmt::format("skipped line {}, a title or header: {}", line_number(), excerpt(*line)));
      } else {
        see_row(*line);
      }
    }
    if (lines_.comments() > 0) {
      notice(fmt::format("skipped {} line{} of comment", lines_.comments(),
                         lines_.comments() == 1 ? "" : "s"));
    }
    check_marks();
    weigh_other_readings();
    info().vector = info().cols == 1;
    return std::move(survey_);
  }

 private:
  TableHead& head() { return survey_.head; }
  MatrixInfo& info() { return survey_.info; }
  [[nodiscard]] Index line_number() const { return lines_.source().line_number(); }
  void notice(std::string text) { survey_.notices.push_back(std::move(text)); }

  void see_row(std::string_view line) {
    split_cells(line, head().delimiter, cells_);
    // An empty cell at the end is only padding if the header does not name it.
    if (head().delimiter != kWhiteSpace && line.back() == head().delimiter &&
        cells_.size() < header_cells_)
      cells_.emplace_back();
    const auto numbers = std::span(cells_).subspan(head().label_columns);
    for (const std::string_view& cell : numbers) see_cell(cell, &cell - cells_.data() + 1);
    if (info().rows == 0) see_first_row(numbers);
    if (std::ssize(numbers) != info().cols || numbers.empty()) {
      const bool one_column =
          head().delimiter == ',' && point_.line == 0 && std::ssize(numbers) + info().cols == 3;
      lines_.source().fail(
          fmt::format("the row has {} number{}, but the one on line {} has {}{}", numbers.size(),
                      numbers.size() == 1 ? "" : "s", first_line_, info().cols,
                      one_column ? ": for one column of fractions, use decimal points" : ""));
    }

    if (info().rows > 0 && line.find('.') != kEnd) fractions_below_first_row_ = true;
    first_column_counts_ = first_column_counts_ && numbers[0] == std::to_string(info().rows);
    // 1,5 is two cells or one.
    could_be_one_column_ = could_be_one_column_ && head().delimiter == ',' && cells_.size() == 2 &&
                           line.find_first_of("\" ") == kEnd &&
                           all_digits(without_sign(cells_[0])) && all_digits(cells_[1]);
    if (could_be_one_column_ && cells_[1].size() > 1 && cells_[1].starts_with('0')) {
      leading_zero_line_ = line_number();
    }
    ++info().rows;
  }

  void see_first_row(std::span<const std::string_view> numbers) {
    if (numbers.empty()) lines_.source().fail("the row has no numbers");
    first_line_ = line_number();
    info().cols = std::ssize(numbers);
    first_row_counts_ = numbers[0] == "0" && counts_up(numbers);
    if (head().label_columns == 0) return;
    notice(cells_[0].empty()
               ? "skipped the first column, which is empty"
               : "skipped the first column, the rows' labels, from " + excerpt(cells_[0]));
  }

  void see_cell(std::string_view cell, Index column) {
    const auto number = parse_cell(cell);
    if (!number) {
      lines_.source().fail(fmt::format("column {} is {}: {}", column,
                                       cell.empty() ? "empty" : excerpt(cell) + ", not a number",
                                       advice_for(cell)));
    }
    if (number->complex) info().dtype = Dtype::complex128;
    point_.see(cell, line_number());
    comma_.see(cell, line_number());
  }

  void check_marks() {
    if (point_.line > 0 && comma_.line > 0) {
      lines_.source().fail_at(comma_.line,
                              fmt::format("{} has a comma, but {} on line {} has a point: use one "
                                          "decimal mark, and no thousands separators",
                                          comma_.example, point_.example, point_.line));
    }
    // Semicolons go with decimal commas, and other delimiters with points.
    const Mark& unusual = head().delimiter == ';' ? point_ : comma_;
    if (unusual.line > 0 && unusual.could_group_thousands) {
      lines_.source().fail_at(
          unusual.line,
          fmt::format("{} could hold a decimal mark or a thousands separator: save the file with "
                      "commas between the cells, decimal points, and no thousands separators",
                      unusual.example));
    }
    if (could_be_one_column_ && leading_zero_line_ > 0) {
      lines_.source().fail_at(
          leading_zero_line_,
          "this looks like one column with decimal commas, not two columns: use decimal points");
    }
  }

  /// What pandas adds by default is numbers too, so only the shape can tell it from the matrix.
  void weigh_other_readings() {
    const bool square = info().rows == info().cols;
    // Many a vector starts with 0, so it takes decimal points in the rest to raise a doubt.
    const bool column = info().cols == 1;
    if (first_row_counts_ && head().headings == 0 && !square &&
        (!column || fractions_below_first_row_)) {
      if (!column && info().rows == info().cols + 1 && fractions_below_first_row_) {
        notice(fmt::format("skipped line {}, which numbers the columns", first_line_));
        ++head().headings;
        --info().rows;
        return;
      }
      notice(
          fmt::format("line {} counts 0, 1, ... and was read as a row: remove it if it is a header",
                      first_line_));
    }
    if (first_column_counts_ && head().label_columns == 0 && info().rows > 1 && info().cols > 1 &&
        !square) {
      notice(
          "the first column counts 0, 1, ... and was read as a column: remove it if it is an "
          "index");
    }
    if (could_be_one_column_ && !square) {
      notice(
          "read as two columns of whole numbers: for one column of fractions, use decimal points");
    }
  }

  TableSurvey survey_;
  TableLines lines_;
  Cells cells_;
  std::size_t header_cells_ = 0;
  Index first_line_ = 0;
  Mark point_{'.'};
  Mark comma_{','};
  bool first_row_counts_ = false;
  bool fractions_below_first_row_ = false;
  bool first_column_counts_ = true;
  bool could_be_one_column_ = true;
  Index leading_zero_line_ = 0;
};

}  // namespace

TableSurvey survey_table(const Path& path) { return Surveyor(path).run(); }

}  // namespace lapilli::io
