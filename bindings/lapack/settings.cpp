#include "settings.hpp"

#include <charconv>
#include <cstdlib>
#include <string_view>

namespace lapilli::drop_in {
namespace {

std::string_view text_of(const char* variable) {
  const char* const text = std::getenv(variable);
  return text == nullptr ? "" : text;
}

std::optional<Index> number_of(const char* variable) {
  const std::string_view text = text_of(variable);
  Index number = 0;
  const auto [end, status] = std::from_chars(text.begin(), text.end(), number);
  if (status != std::errc{} || end != text.end() || number < 0) return {};
  return number;
}

}  // namespace

Settings read_settings() noexcept {
  const std::string_view devices = text_of("LAPILLI_DEVICES");
  return {number_of("LAPILLI_LAPACK_MIN_N"), number_of("LAPILLI_VERBOSE").value_or(0),
          !devices.empty() && devices != "auto",
          devices == "cpu" && text_of("LAPILLI_MEMORY").empty(),
          std::getenv("LAPILLI_LAPACK_TALLY")};
}

}  // namespace lapilli::drop_in
