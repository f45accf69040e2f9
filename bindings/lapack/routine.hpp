#pragma once

#include <string_view>

#include "core/scalar.hpp"

namespace lapilli::drop_in {

struct Routine {
  std::string_view real_name;
  std::string_view complex_name;
  /// The smallest real and complex orders at which a GPU saves some milliseconds or more, transfers
  /// included. A routine that has a Work compares that with the work at this order.
  Index least_real;
  Index least_complex;

  template <Scalar T>
  [[nodiscard]] constexpr std::string_view name() const {
    return is_complex<T> ? complex_name : real_name;
  }
  template <Scalar T>
  [[nodiscard]] constexpr Index least_order() const {
    return is_complex<T> ? least_complex : least_real;
  }
};

inline constexpr Routine kPotrf{"potrf", "potrf", 2048, 1024};
inline constexpr Routine kPotrs{"potrs", "potrs", 2048, 1024};
inline constexpr Routine kPosv{"posv", "posv", kPotrf.least_real, kPotrf.least_complex};
inline constexpr Routine kPotri{"potri", "potri", 2048, 1024};
inline constexpr Routine kGetrf{"getrf", "getrf", 2048, 1024};
inline constexpr Routine kGesv{"gesv", "gesv", 1024, 512};
inline constexpr Routine kGetrs{"getrs", "getrs", kGesv.least_real, kGesv.least_complex};
inline constexpr Routine kGetri{"getri", "getri", kPotri.least_real, kPotri.least_complex};
inline constexpr Routine kTrtrs{"trtrs", "trtrs", kPotrs.least_real, kPotrs.least_complex};
inline constexpr Routine kHetrd{"sytrd", "hetrd", 1024, 512};
inline constexpr Routine kHeev{"syev", "heev", 512, 512};
inline constexpr Routine kHeevd{"syevd", "heevd", 512, 512};
inline constexpr Routine kHeevx{"syevx", "heevx", 512, 512};
inline constexpr Routine kHeevr{"syevr", "heevr", 512, 512};
inline constexpr Routine kHegv{"sygv", "hegv", 512, 512};
inline constexpr Routine kHegvd{"sygvd", "hegvd", 512, 512};
inline constexpr Routine kHegvx{"sygvx", "hegvx", 512, 512};
inline constexpr Routine kGeqrf{"geqrf", "geqrf", 1024, 512};
inline constexpr Routine kUngqr{"orgqr", "ungqr", 1024, 512};
inline constexpr Routine kGels{"gels", "gels", 1024, 512};
inline constexpr Routine kGelsd{"gelsd", "gelsd", 512, 512};
inline constexpr Routine kGesvd{"gesvd", "gesvd", 512, 512};
inline constexpr Routine kGesdd{"gesdd", "gesdd", 512, 512};

}  // namespace lapilli::drop_in
