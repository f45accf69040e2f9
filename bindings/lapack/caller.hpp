#pragma once

// Whose call the drop-in is serving, and so which LAPACK gets the call if it is forwarded.

#include <atomic>

#include "symbols.hpp"

namespace lapilli::drop_in {

/// Makes the code at `address` the thread's caller, and returns the previous one.
const void* exchange_caller(const void* address) noexcept;

/// Runs an exported routine's body for the code that it will return to.
///
/// A program's `xerbla` may throw, and a destructor here would then run the drop-in's own copy of
/// the unwinder on the state of the program's. So there is none: the next call sets the caller
/// anew.
template <class Body>
void on_behalf_of(const void* return_address, const Body& body) {
  const void* const outer = exchange_caller(return_address);
  body();
  exchange_caller(outer);
}

/// The system's routines of one naming and type that have been looked up, for each caller. It takes
/// no lock, which could deadlock with the loader's, so two threads may add the same entry.
class SystemRoutines {
 public:
  constexpr SystemRoutines(Naming naming, std::string_view type) : naming_(naming), type_(type) {}

  /// The routine that the thread's caller would have reached. `name` must last for ever.
  const SystemRoutine& find(std::string_view name) noexcept;

 private:
  struct Entry {
    std::string_view name;
    SystemRoutine routine;
    const Entry* next;
  };

  Naming naming_;
  std::string_view type_;
  /// The entries are never freed, since exit handlers may call LAPACK.
  std::atomic<const Entry*> first_ = nullptr;
};

}  // namespace lapilli::drop_in
