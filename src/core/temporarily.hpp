#pragma once

#include <utility>

namespace lapilli {

/// Sets a variable for the length of a scope.
template <class X>
class Temporarily {
 public:
  // NOLINTNEXTLINE(performance-unnecessary-value-param): most values are small
  Temporarily(X& variable, X value) : variable_(variable), kept_(std::exchange(variable, value)) {}
  Temporarily(const Temporarily&) = delete;
  Temporarily& operator=(const Temporarily&) = delete;
  ~Temporarily() { variable_ = kept_; }

 private:
  X& variable_;
  X kept_;
};

}  // namespace lapilli
