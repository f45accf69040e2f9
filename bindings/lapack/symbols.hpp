#pragma once

// Finds the LAPACK that a program would have called without the drop-in.

#include <array>
#include <string_view>

namespace lapilli::drop_in {

/// What a build of LAPACK puts around the name of a routine.
struct Naming {
  std::string_view prefix;
  std::string_view suffix;
};

using Name = std::array<char, 32>;

Name name_of(Naming naming, std::string_view type, std::string_view routine) noexcept;

/// Ends the program if there is none, as the loader would have.
void* find_next(const Name& symbol) noexcept;

/// Some builds of LAPACK have 64-bit integers under the plain names.
bool has_wide_integers(Naming naming, std::string_view type, std::string_view routine) noexcept;

/// The file of this library.
const char* own_path() noexcept;

}  // namespace lapilli::drop_in
