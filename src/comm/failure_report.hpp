#pragma once

#include <array>
#include <exception>

#include "lapilli/error.hpp"
#include "lapilli/view.hpp"

namespace lapilli {

/// For a binding whose language tells wrong types from wrong values.
class WrongType : public InvalidArgument {
 public:
  using InvalidArgument::InvalidArgument;
};

/// An exception as it travels between ranks.
struct FailureReport {
  /// Stands for its class.
  int kind = 0;
  std::array<Index, 2> details{-1, -1};
  std::array<char, 1000> message{};
};

/// It allocates nothing, as memory may be what has run out.
FailureReport report_of(const std::exception_ptr& failure);

/// Throws an exception of the same class, whose message names `rank`.
void throw_reported(const FailureReport& report, int rank);

}  // namespace lapilli
