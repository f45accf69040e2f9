#pragma once

#include <optional>

#include "lapilli/view.hpp"

namespace lapilli::drop_in {

/// The environment variables, as read at the first call. A malformed value counts as unset.
struct Settings {
  /// LAPILLI_LAPACK_MIN_N: the smallest order to take over, in place of each routine's default.
  std::optional<Index> least_order;
  /// LAPILLI_VERBOSE: 1 logs the calls that are taken, and 2 also says why a large one was not.
  Index verbosity = 0;
  /// Whether LAPILLI_DEVICES is set to anything but `auto`.
  bool names_devices = false;
  /// Whether LAPILLI_DEVICES is `cpu` and LAPILLI_MEMORY is unset.
  bool names_plain_cpu = false;
  /// LAPILLI_LAPACK_TALLY: a file that gets a line for each large call, for `lapilli run`.
  const char* tally = nullptr;
};

Settings read_settings() noexcept;

inline const Settings& settings() noexcept {
  static const Settings read = read_settings();
  return read;
}

}  // namespace lapilli::drop_in
