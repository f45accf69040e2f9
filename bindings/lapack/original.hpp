#pragma once

// Guards for an array that a call overwrites. A failed call is forwarded to the system's LAPACK,
// which must find the original input.

#include <cstdint>
#include <memory>

#include "core/part.hpp"
#include "core/scalar.hpp"

namespace lapilli::drop_in {

/// Guards an array without copying it: one pass looks for NaN, Inf and huge entries, and takes a
/// checksum. It suits a routine that checks everything before it writes, or that only NaN, Inf and
/// overflow can stop midway.
template <Scalar T>
class ChecksumGuard {
 public:
  ChecksumGuard(MatrixView<const T> a, Part part) : a_(a), part_(part), before_(scan()) {}

  [[nodiscard]] bool is_ordinary() const { return before_.ordinary; }
  /// Returns whether the checksum is unchanged. Nothing is written.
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

/// Guards an array with a copy. A substitution may overflow with half of B overwritten.
template <Scalar T>
class CopyGuard {
 public:
  explicit CopyGuard(MatrixView<T> a);

  [[nodiscard]] static bool is_ordinary() { return true; }
  [[nodiscard]] bool restore() const;

 private:
  MatrixView<T> a_;
  std::unique_ptr<T[]> copy_;
};

/// Guards the two matrices of a routine that writes to B before the rest can fail.
template <Scalar T>
struct PairGuard {
  ChecksumGuard<T> a;
  CopyGuard<T> b;

  [[nodiscard]] bool is_ordinary() const { return a.is_ordinary(); }
  [[nodiscard]] bool restore() const { return a.restore() && b.restore(); }
};

/// The empty guard, for a routine that writes to its input only once nothing else can fail.
struct NoGuard {
  [[nodiscard]] static bool is_ordinary() { return true; }
  [[nodiscard]] static bool restore() { return true; }
};

inline NoGuard no_guard() { return {}; }

}  // namespace lapilli::drop_in
