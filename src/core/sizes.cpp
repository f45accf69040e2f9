#include "core/sizes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "core/text.hpp"
#include "lapilli/error.hpp"

namespace lapilli {

Bytes parse_bytes(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, double>, 10> kUnits{{{"", 1},
                                                                               {"b", 1},
                                                                               {"kb", 1e3},
                                                                               {"mb", 1e6},
                                                                               {"gb", 1e9},
                                                                               {"tb", 1e12},
                                                                               {"kib", 0x1p10},
                                                                               {"mib", 0x1p20},
                                                                               {"gib", 0x1p30},
                                                                               {"tib", 0x1p40}}};
  const std::string lower = lowercase(trim(text));
  const char* const end = lower.data() + lower.size();
  double number = 0;
  const auto [rest, error] = std::from_chars(lower.data(), end, number);
  const auto* unit = std::ranges::find(kUnits, trim(std::string_view(rest, end)),
                                       &std::pair<std::string_view, double>::first);
  if (error == std::errc{} && unit != kUnits.end()) {
    const double bytes = number * unit->second;
    if (bytes >= 1 && bytes < 0x1p62) return static_cast<Bytes>(bytes);
  }
  throw InvalidArgument(fmt::format(
      "'{}' is not a memory size: give a positive size such as 8GiB or 500MB, or a count of bytes",
      text));
}

std::string format_bytes(Bytes bytes) {
  static constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 1024; ++unit) value /= 1024;
  return fmt::format("{:.{}g} {}", value, value < 999.5 ? 3 : 4, kUnits.at(unit));
}

}  // namespace lapilli
