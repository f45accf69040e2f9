#pragma once

// The drop-in takes over a call only if it is large, legal and not a workspace query. The system's
// LAPACK gets all others, and so keeps its own answers, its `xerbla` and its handling of NaN.

#include <algorithm>
#include <exception>
#include <tuple>

#include "caller.hpp"
#include "engine.hpp"
#include "routine.hpp"
#include "settings.hpp"
#include "work.hpp"

/// Calls the C interface's function for the scalar type T. All four take like arguments.
#define LAPILLI_CALL(real, complex, ...)                                            \
  turn.call<std::remove_pointer_t<decltype(by_scalar<T>(                            \
      lapilli_s##real, lapilli_d##real, lapilli_c##complex, lapilli_z##complex))>>( \
      Own::kType, by_scalar<T>(#real, #real, #complex, #complex), __VA_ARGS__)

namespace lapilli::drop_in {

/// The type of the hidden lengths that Fortran passes last, one for each string argument.
using Length = std::size_t;
using Option = const char*;

/// Every option is one letter long.
inline constexpr Length kOne = 1;

inline bool is_one_of(Option option, std::string_view letters) {
  return letters.find(static_cast<char>(*option & ~0x20)) != std::string_view::npos;
}

inline Part part_of(Option uplo) { return is_one_of(uplo, "L") ? Part::lower : Part::upper; }

/// Turns a positive `info` into an error, so that the call is forwarded: for some routines, only
/// the system's LAPACK knows what the outputs hold after a failure.
inline Index positive_info_as_error(Index code) {
  return code > 0 ? Index{LAPILLI_ERROR_OTHER} : code;
}

/// An argument that only the complex form of a routine has, such as `rwork`.
template <class X>
struct ComplexOnly {
  explicit ComplexOnly(X given) : value(given) {}

  X value;
};

/// Runs a call in Lapilli or forwards it. `Abi` gives the type `Int` and the Naming `kNaming`.
template <class Abi, Scalar T>
struct Takeover {
  using Int = typename Abi::Int;
  static constexpr std::string_view kType = by_scalar<T>("s", "d", "c", "z");
  static constexpr Int kQuery = -1;

  template <const Routine& kRoutine, class... Arguments>
  static void forward_to_system(Arguments... arguments) {
    reinterpret_cast<void (*)(Arguments...)>(system_routine(kRoutine).function)(arguments...);
  }

  /// Like forward_to_system(), but a real routine does not get the arguments that are ComplexOnly.
  template <const Routine& kRoutine, class... Arguments>
  static void forward_by_type(Arguments... arguments) {
    std::apply([](auto... kept) { forward_to_system<kRoutine>(kept...); },
               std::tuple_cat(kept_for_type(arguments)...));
  }

  /// Forwards a call that was not taken. After one that succeeded, runs a workspace query, because
  /// LAPACK leaves the optimal sizes at the start of the work arrays.
  template <class System>
  static void finish(bool taken, Int* info, const System& system, T* work, const Int* lwork) {
    if (!taken) return system(work, lwork);
    if (*info == 0) system(work, &kQuery);
  }

  /// A call's work array, and the size that LAPACK's documentation asks for.
  struct WorkArray {
    T* data;
    const Int* size;
    Index documented;
    /// Whether LAPACK may need less than that, so that the answer to a query is enough too.
    bool may_need_less = false;
  };

  /// Runs a whole call of a routine that is judged by its work. `system(work, lwork)` forwards it,
  /// and `keep` and `call` are as in attempt(), and run only if all the arguments are legal.
  template <class System, class Keep, class Call>
  static void take_or_forward(const Routine& routine, const Work& work, WorkArray array, Int* info,
                              const System& system, const Keep& keep, const Call& call) {
    if (*array.size <= 0 || !wants(routine, work)) return system(array.data, array.size);
    // A workspace query reports any other illegal argument.
    T answer{};
    system(&answer, &kQuery);
    if (*info != 0) return;
    const bool has_workspace =
        *array.size >= array.documented ||
        (array.may_need_less && static_cast<double>(*array.size) >= std::real(answer));
    finish(has_workspace && attempt(routine, work.order, info, keep, call), info, system,
           array.data, array.size);
  }

  /// Whether to try a call in Lapilli. Only `order` need be valid, not the other arguments.
  static bool wants(const Routine& routine, Index order) {
    return order >= std::max<Index>(1, settings().least_order.value_or(routine.least_order<T>())) &&
           may_take(routine);
  }

  /// Like the above, for a routine that is judged by its work.
  static bool wants(const Routine& routine, const Work& work) {
    const std::optional<Index> least = settings().least_order;
    return work.order > 0 &&
           (least ? work.order >= *least : work.pays<T>(routine.least_order<T>())) &&
           may_take(routine);
  }

  static bool may_take(const Routine& routine) {
    return !Bypass::is_active() && (sizeof(Int) == 8 || !system_routine(routine).has_wide_integers);
  }

  /// Tries a call in Lapilli, and returns true if it has set `info`, or false to have it forwarded.
  /// `keep()` returns a guard from original.hpp, and `call(turn)` a code of the C interface.
  template <class Keep, class Call>
  static bool attempt(const Routine& routine, Index order, Int* info, const Keep& keep,
                      const Call& call) noexcept {
    const Name name = name_of(Abi::kNaming, kType, routine.name<T>());
    bool started = false;
    try {
      const ContextLock turn(name, order);
      if (!turn.is_possible()) return false;
      const auto original = keep();
      if (!original.is_ordinary()) {
        turn.log_forwarded("an entry is NaN, Inf or nearly overflows");
        return false;
      }
      const Index code = call(turn);
      started = true;
      if (code < 0 && original.restore()) {
        turn.log_forwarded();
        return false;
      }
      code < 0 ? turn.log_failed() : turn.log_taken();
      *info = static_cast<Int>(code);
    } catch (const std::exception&) {
      // There was no memory or thread for the drop-in's own work.
      if (!started) return false;
      *info = LAPILLI_ERROR_MEMORY;
    }
    return true;
  }

 private:
  static const SystemRoutine& system_routine(const Routine& routine) {
    static constinit SystemRoutines known(Abi::kNaming, kType);
    return known.find(routine.name<T>());
  }

  template <class X>
  static auto kept_for_type(X argument) {
    return std::tuple{argument};
  }
  template <class X>
  static auto kept_for_type([[maybe_unused]] ComplexOnly<X> argument) {
    if constexpr (is_complex<T>) {
      return std::tuple{argument.value};
    } else {
      return std::tuple{};
    }
  }
};

}  // namespace lapilli::drop_in
