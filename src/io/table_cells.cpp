#include "io/table_cells.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "core/text.hpp"
#include "io/numbers.hpp"

namespace lapilli::io {
namespace {

constexpr auto kNowhere = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::string_view unwrapped(std::string_view text, char open, char close) {
  const bool wrapped = text.size() >= 2 && text.front() == open && text.back() == close;
  return wrapped ? trim(text.substr(1, text.size() - 2)) : text;
}

std::optional<double> parse_part(std::string_view text) {
  if (const auto value = parse_real(text)) return value;
  std::string respelled(text);
  constexpr std::string_view kTypesetMinus = "\u2212";
  if (text.starts_with(kTypesetMinus)) {
    respelled.erase(0, kTypesetMinus.size() - 1).front() = '-';
  }
  // "1," is the start of a list, not a number.
  const auto comma = respelled.find(',');
  if (comma != kNowhere && is_digit(respelled[comma + 1])) respelled[comma] = '.';
  return parse_real(respelled);
}

std::optional<CellNumber> parse_complex(std::string_view text) {
  if (text.size() < 2 || (text.back() != 'j' && text.back() != 'i')) return {};
  text.remove_suffix(1);
  // The imaginary part starts at the first sign that belongs to no exponent.
  std::size_t sign = text.find_first_of("+-", 1);
  while (sign != kNowhere && std::string_view("eEdD").find(text[sign - 1]) != kNowhere) {
    sign = text.find_first_of("+-", sign + 1);
  }
  const auto real = sign == kNowhere ? 0.0 : parse_part(text.substr(0, sign));
  // numpy.savetxt has written 1+-2j.
  const auto imag =
      parse_part(sign == kNowhere ? text : text.substr(sign + (text[sign] == '+' ? 1 : 0)));
  if (!real || !imag) return {};
  return CellNumber{{*real, *imag}, true};
}

}  // namespace

void split_cells(std::string_view line, char delimiter, Cells& cells) {
  cells.clear();
  const auto add = [&](std::string_view cell) {
    if (delimiter != kWhiteSpace || !cell.empty()) cells.push_back(unwrapped(trim(cell), '"', '"'));
  };
  bool quoted = false;
  std::size_t start = 0;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '"') quoted = !quoted;
    if (!quoted && (line[i] == delimiter || (delimiter == kWhiteSpace && line[i] == '\t'))) {
      add(line.substr(start, i - start));
      start = i + 1;
    }
  }
  add(line.substr(start));
  while (cells.size() > 1 && cells.back().empty()) cells.pop_back();
}

std::optional<CellNumber> parse_cell(std::string_view cell) {
  if (const auto real = parse_part(cell)) return CellNumber{*real};
  // Only complex numbers may be in brackets: an accountant's (5) means -5.
  return parse_complex(unwrapped(cell, '(', ')'));
}

bool marks_missing_value(std::string_view cell) {
  static constexpr std::array<std::string_view, 13> kMarks{
      "na",      "n/a",     "<na>",  "null",  "none",   "-",     "#n/a",
      "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"};
  return std::ranges::count(kMarks, lowercase(cell)) > 0;
}

std::optional<std::string_view> TableLines::next() {
  while (const auto line = lines_.next()) {
    // A spreadsheet saves an empty row as its delimiters, and DOS ends a file with Ctrl-Z.
    const std::string_view text = trim(*line);
    if (text.find_first_not_of(",; \t\x1a") == kNowhere) continue;
    if (lowercase(text.substr(0, 14)) == "%%matrixmarket") {
      lines_.fail("this is a Matrix Market file: give it a name that ends in .mtx");
    }
    const bool comment = (text.front() == '#' || text.front() == '%') &&
                         !marks_missing_value(text.substr(0, text.find_first_of(",; \t")));
    if (!comment) return line;
    ++comments_;
  }
  return {};
}

}  // namespace lapilli::io
