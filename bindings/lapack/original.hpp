#pragma once

// A call that fails is handed on, so the array that it overwrites must then be as it was.

#include <cstdint>
#include <memory>

#include "core/part.hpp"
#include "core/scalar.hpp"

namespace lapilli::drop_in {

/// For a routine that checks everything before it writes, or that only NaN, Inf and overflow can
/// stop midway. One pass looks for those, and takes a sum of the bits.
template <Scalar T>
class Inspected {
 public:
  Inspected(MatrixView<const T> a, Part part) : a_(a), part_(part), before_(scan()) {}

  [[nodiscard]] bool is_ordinary() const { return before_.ordinary; }
  /// Returns whether the array is as it was.
  [[nodiscard]] bool restore() const { return scan().sum == before_.sum; }

 private:
  struct Scan {
    std::uint64_t sum = 0;
    bool ordinary = true;
  };

  [[nodiscard]] Scan scan() const;

  MatrixView<const T> a_;
  Part part_;
  Scan before_;
};

/// For right-hand sides, whose solution may turn out to overflow when half of it is written.
template <Scalar T>
class Copied {
 public:
  explicit Copied(MatrixView<T> a);

  [[nodiscard]] static bool is_ordinary() { return true; }
  [[nodiscard]] bool restore() const;

 private:
  MatrixView<T> a_;
  std::unique_ptr<T[]> copy_;
};

/// For a routine that writes to its input only once nothing else can fail.
struct Untouched {
  [[nodiscard]] static bool is_ordinary() { return true; }
  [[nodiscard]] static bool restore() { return true; }
};

inline Untouched untouched() { return {}; }

}  // namespace lapilli::drop_in
