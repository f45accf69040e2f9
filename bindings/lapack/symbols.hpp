#pragma once

// Finds the LAPACK that a caller would have called without the drop-in.

#include <array>
#include <string_view>

#include "loaded_objects.hpp"

namespace lapilli::drop_in {

/// What a build of LAPACK puts around the name of a routine.
struct Naming {
  std::string_view prefix;
  std::string_view suffix;
};

using Name = std::array<char, 32>;

Name name_of(Naming naming, std::string_view type, std::string_view routine) noexcept;

/// A routine of the system's LAPACK, which is the one that its callers would have reached.
struct SystemRoutine {
  void* function;
  /// Whether it has 64-bit integers, as some builds do under the plain names.
  bool has_wide_integers;
  /// The code for which the loader would have chosen it.
  AddressRange callers;
};

/// Looks a routine up as the loader would have for the code at `caller`. Aborts if no LAPACK has
/// it, as the loader would.
SystemRoutine find_system_routine(Naming naming, std::string_view type, std::string_view routine,
                                  const void* caller) noexcept;

/// The path of the drop-in's own shared library.
const char* own_path() noexcept;

}  // namespace lapilli::drop_in
