#pragma once

// The drop-in's way to liblapilli, through its C interface.

#include <chrono>
#include <mutex>

#include "lapilli/lapilli.h"
#include "lapilli/view.hpp"
#include "symbols.hpp"

namespace lapilli::drop_in {

/// While one lives, this thread's calls are all handed on. liblapilli counts its own calls of
/// LAPACK through `lapilli_lapack_bypass`.
class Bypass {
 public:
  Bypass();
  Bypass(const Bypass&) = delete;
  Bypass& operator=(const Bypass&) = delete;
  ~Bypass();

  static bool is_active();
};

/// One call's turn on the process's one context. The first loads the library.
class Turn {
 public:
  Turn(const Name& routine, Index order);

  /// False if there is no library or device, or in the child of a fork.
  [[nodiscard]] bool is_possible() const { return context_ != nullptr; }

  /// Calls the function of the C interface that has this type and name.
  template <class Function, class... Arguments>
  Index call(std::string_view type, std::string_view routine, Arguments... arguments) const {
    return reinterpret_cast<Function*>(find(name_of({"lapilli_", ""}, type, routine)))(
        context_, arguments...);
  }

  void log_taken() const;
  /// Null stands for the library's last error.
  void log_handed_on(const char* why = nullptr) const;
  /// This one is always printed, as LAPACK has no `info` for it.
  void log_failed() const;

 private:
  static void* find(const Name& function);

  Name routine_;
  Index order_;
  Bypass bypass_;
  std::unique_lock<std::mutex> lock_;
  lapilli_context* context_ = nullptr;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace lapilli::drop_in
