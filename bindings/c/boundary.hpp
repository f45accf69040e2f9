#pragma once

// What every function of the C interface does: check its arguments, and turn exceptions into codes.

#include <functional>
#include <limits>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "lapilli/context.hpp"
#include "lapilli/lapilli.h"
#include "lapilli/linalg.hpp"

namespace lapilli::c {

/// An exception that already carries its return code for the C interface.
struct Failure : std::runtime_error {
  Failure(const std::string& message, std::int64_t its_code)
      : std::runtime_error(message), code(its_code) {}

  std::int64_t code;
};

/// Checks a call's arguments in order, and counts them so that a bad one gives -position.
class Arguments {
 public:
  /// Checks that a one-letter option is among `allowed`, and returns it in upper case.
  char option(char given, std::string_view name, std::string_view allowed);
  Triangle triangle(char uplo);
  Transpose transpose(char trans);
  Index size(Index given, std::string_view name, Index least = 0,
             Index most = std::numeric_limits<Index>::max());
  void skip(int count = 1) { position_ += count; }

  template <class T>
  T* pointer(T* given, std::string_view name, bool needed = true) {
    ++position_;
    if (needed && given == nullptr) refuse(name, "is a null pointer");
    return given;
  }

  template <class T>
  std::span<T> list(T* data, std::string_view name, Index length) {
    return {pointer(data, name, length > 0), static_cast<std::size_t>(length)};
  }

  /// Checks two arguments: an array and its leading dimension.
  template <class T>
  MatrixView<T> matrix(T* data, Index ld, std::string_view name, Index rows, Index cols) {
    pointer(data, name, rows > 0 && cols > 0);
    return col_major(data, rows, cols, leading_dimension(ld, name, rows));
  }

  /// Throws for the argument that was checked last.
  [[noreturn]] void refuse(std::string_view name, std::string_view why) const;

 private:
  Index leading_dimension(Index ld, std::string_view of, Index rows);

  int position_ = 0;
};

/// Runs `body` and returns 0, or the code of what it throws, whose message it saves. A
/// NoConvergence, or an indefinite matrix with no `info`, gives `unconverged`.
std::int64_t code_of(const std::function<void(Arguments&)>& body,
                     std::int64_t unconverged) noexcept;

/// A std::function of a reference does not allocate, so nothing can throw outside code_of().
template <class Body>
std::int64_t guarded(const Body& body, std::int64_t unconverged = 1) noexcept {
  return code_of(std::cref(body), unconverged);
}

/// The handle's context, or the calling thread's default context if `handle` is null.
Context& context_of(lapilli_context* handle);

/// Stores `value` in an optional output argument, unless `to` is null.
template <class T>
void report(T* to, std::type_identity_t<T> value) {
  if (to != nullptr) *to = value;
}

}  // namespace lapilli::c

struct lapilli_context {
  lapilli::Context context;
};
