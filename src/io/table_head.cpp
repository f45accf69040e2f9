#include "io/table_head.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "core/text.hpp"

namespace lapilli::io {
namespace {

using Rows = std::span<const Cells>;

std::vector<std::string> first_lines(const Path& path) {
  constexpr std::size_t kMostLines = 200;
  constexpr std::size_t kLeastLines = 4;
  constexpr Bytes kEnoughBytes = kMiB;
  TableLines lines(path);
  std::vector<std::string> sample;
  for (Bytes bytes = 0; sample.size() < (bytes < kEnoughBytes ? kMostLines : kLeastLines);) {
    const auto line = lines.next();
    if (!line) break;
    bytes += std::ssize(sample.emplace_back(*line));
  }
  return sample;
}

bool is_number(std::string_view cell) { return parse_cell(cell).has_value(); }

/// Also a faulty one, such as 1.2.3: a line of those is bad data, not a title.
bool looks_like_number(std::string_view cell) {
  return is_number(cell) ||
         (cell.find_first_not_of("0123456789+-.,;'\t eE%$()") == std::string_view::npos &&
          cell.find_first_of("0123456789") != std::string_view::npos);
}

bool is_word(std::string_view cell) { return !cell.empty() && !marks_missing_value(cell); }

std::span<const std::string_view> after_first(const Cells& row) {
  return std::span(row).subspan(1);
}

/// Numbers, perhaps after a label.
bool is_data(const Cells& row) {
  return std::ranges::all_of(row.size() > 1 ? after_first(row) : std::span(row), is_number);
}

/// Whether a first cell is a row's label, and not several cells that another delimiter would part.
bool can_be_label(std::string_view cell) {
  Cells words;
  split_cells(cell, kWhiteSpace, words);
  return cell.find_first_of(";\t") == std::string_view::npos && !cell.starts_with(',') &&
         (words.size() < 2 || !std::ranges::all_of(words, is_number));
}

/// The one that makes the most lines into rows of numbers, and then gives the most numbers.
char best_delimiter(const std::vector<std::string>& sample) {
  char best = ',';
  std::array<Index, 3> best_score{-1};
  Cells cells;
  // In a tie, a semicolon or tab is likelier to part the cells than the commas between them are.
  for (const char delimiter : {';', '\t', ',', kWhiteSpace}) {
    std::array<Index, 3> score{};
    auto& [data_rows, is_explicit, numbers_less_text] = score;
    Index parted_rows = 0;
    for (const std::string& line : sample) {
      split_cells(line, delimiter, cells);
      numbers_less_text += 2 * std::ranges::count_if(cells, is_number) - std::ssize(cells);
      if (!is_data(cells) || !(is_number(cells.front()) || can_be_label(cells.front()))) continue;
      ++data_rows;
      // A title such as "Run 3" shows nothing.
      const bool parted = cells.size() > 1 || (delimiter == ';' && line.ends_with(';'));
      if (parted && (is_number(cells.front()) || &line == &sample.back())) ++parted_rows;
    }
    // Spaces would also part a label such as "Sample 1".
    is_explicit = delimiter != kWhiteSpace && data_rows > 0 ? 1 : 0;
    // One that parts no row would turn a CSV file's 1,5 into a decimal fraction.
    if ((parted_rows > 0 || delimiter == ',') && score > best_score) {
      best = delimiter;
      best_score = score;
    }
  }
  return best;
}

Cells first_column(Rows rows) {
  Cells column;
  for (const Cells& row : rows) column.push_back(row.front());
  return column;
}

bool names_an_index(std::string_view cell) {
  static constexpr std::array<std::string_view, 6> kNames{"",    "unnamed: 0", "index",
                                                          "idx", "id",         "row"};
  return std::ranges::count(kNames, lowercase(cell)) > 0;
}

/// Whether `row` names the columns of `below` and, by its corner, shows that they start with
/// labels.
bool heads_labelled_rows(const Cells& row, Rows below, bool labels_quoted) {
  if (below.empty() || !is_data(below.front()) || below.front().front().empty()) return false;
  const Cells labels = first_column(below);
  // R and pandas' printed form leave the corner out.
  if (row.size() + 1 == below.front().size()) {
    return counts_up(labels) &&
           (labels_quoted || (row.size() > 1 && row[0] == "0" && counts_up(row)));
  }
  if (row.size() != below.front().size() || row.size() < 2 || !names_an_index(row.front()))
    return false;
  const auto names = after_first(row);
  if (std::ranges::none_of(names, is_number) || !is_number(labels.front())) return true;
  if (names.front() == "0" && counts_up(names)) return true;
  // Other numbers could be a first row that lacks its first entry, unless they are whole and the
  // matrix's are not.
  const auto whole = [](auto cell) {
    return cell.find_first_not_of("0123456789") == std::string_view::npos;
  };
  return std::ranges::all_of(names, whole) && std::ranges::all_of(labels, whole) &&
         std::ranges::none_of(after_first(below.front()), whole) &&
         (counts_up(names) || names.front() == labels.front());
}

/// `typical` is a row of the table itself.
bool is_title(const Cells& row, const Cells& typical) {
  if (std::ranges::none_of(row, looks_like_number)) return std::ranges::any_of(row, is_word);
  const bool could_be_labelled_row = !is_number(typical.front()) && is_data(row);
  const bool has_a_rows_numbers =
      std::ranges::count_if(row, is_number) >= std::max<Index>(2, std::ssize(typical) - 1);
  return row.size() != typical.size() && is_word(row.front()) && !is_number(row.front()) &&
         !could_be_labelled_row && !has_a_rows_numbers;
}

}  // namespace

bool counts_up(std::span<const std::string_view> cells) {
  if (cells.empty()) return false;
  Index next = cells.front() == "1" ? 1 : 0;
  return std::ranges::all_of(cells, [&](auto cell) { return cell == std::to_string(next++); });
}

TableHead read_table_head(const Path& path) {
  const std::vector<std::string> sample = first_lines(path);
  if (sample.empty()) throw FileError(path, "the file holds no numbers");
  TableHead head{best_delimiter(sample)};
  std::vector<Cells> rows(sample.size());
  for (std::size_t i = 0; i < rows.size(); ++i) split_cells(sample[i], head.delimiter, rows[i]);

  if (std::ranges::none_of(
          rows, [](const Cells& row) { return std::ranges::any_of(row, looks_like_number); })) {
    throw FileError(path, "the file holds no numbers in its first lines, only text such as " +
                              excerpt(sample.back()));
  }

  const auto last_data = std::find_if(rows.rbegin(), rows.rend(), is_data);
  const Cells& typical = last_data != rows.rend() ? *last_data : rows.back();
  for (; head.headings + 1 < std::ssize(rows); ++head.headings) {
    const Cells& row = rows[head.headings];
    const bool labels_quoted =
        sample[head.headings + 1].starts_with('"') && !sample[head.headings + 1].ends_with('"');
    if (heads_labelled_rows(row, Rows(rows).subspan(head.headings + 1), labels_quoted)) {
      return {head.delimiter, head.headings + 1, 1};
    }
    if (!is_title(row, typical)) break;
  }

  const Cells column = first_column(Rows(rows).subspan(head.headings));
  const auto is_label = [](auto cell) { return !is_number(cell) && !marks_missing_value(cell); };
  if (typical.size() > 1 && is_data(typical) && std::ranges::all_of(column, is_label))
    head.label_columns = 1;
  return head;
}

}  // namespace lapilli::io
