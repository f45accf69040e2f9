#pragma once

#include <optional>

#include "lapilli/view.hpp"

namespace lapilli::drop_in {

/// What the environment asked for at the first call. A malformed value counts as none.
struct Settings {
  /// LAPILLI_LAPACK_MIN_N
  std::optional<Index> least_order;
  /// LAPILLI_VERBOSE: 1 logs the calls that are taken, and 2 also says why a large one was not.
  Index verbosity = 0;
  /// Whether LAPILLI_DEVICES names any.
  bool names_devices = false;
  /// Whether it is `cpu`, with no LAPILLI_MEMORY.
  bool names_plain_cpu = false;
};

Settings read_settings() noexcept;

inline const Settings& settings() noexcept {
  static const Settings read = read_settings();
  return read;
}

}  // namespace lapilli::drop_in
