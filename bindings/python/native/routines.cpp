#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <tuple>
#include <utility>

#include "bind.hpp"
#include "call.hpp"
#include "lapilli/linalg.hpp"

namespace lapilli::python {
namespace {

using std::tuple;

Triangle triangle(bool upper) { return upper ? Triangle::upper : Triangle::lower; }

void bind_cholesky(nb::module_& module) {
  module.def("cholesky", [](Call& call, bool upper) {
    return call.run(
        [&](Context& c, const auto& a) { return tuple{cholesky(c, a, triangle(upper))}; });
  });
  module.def("cholesky_solve", [](Call& call, bool upper) {
    return call.run([&]<class T>(Context& c, const TensorView<T>& factor) {
      return tuple{cholesky_solve(c, factor, call.view<T>(1), triangle(upper))};
    });
  });
  module.def("cholesky_inverse", [](Call& call, bool upper) {
    return call.run([&](Context& c, const auto& factor) {
      return tuple{cholesky_inverse(c, factor, triangle(upper))};
    });
  });
}

void bind_lu(nb::module_& module) {
  module.def("lu_factor", [](Call& call) {
    return call.run([](Context& c, const auto& a) {
      auto [lu, pivots, zero] = lu_factor(c, a);
      return tuple{std::move(lu), std::move(pivots),
                   zero ? std::optional(zero->info) : std::nullopt,
                   zero ? zero->batch_index : std::nullopt};
    });
  });
  nb::enum_<Transpose>(module, "Transpose")
      .value("none", Transpose::none)
      .value("transpose", Transpose::transpose)
      .value("adjoint", Transpose::adjoint);
  module.def("lu_solve", [](Call& call, Transpose transpose) {
    return call.run([&]<class T>(Context& c, const TensorView<T>& lu) {
      return tuple{lu_solve(c, lu, call.view<Index>(1), call.view<T>(2), transpose)};
    });
  });
  module.def("solve_triangular", [](Call& call, bool upper, Transpose transpose, bool unit) {
    return call.run([&]<class T>(Context& c, const TensorView<T>& a) {
      return tuple{solve_triangular(c, a, call.view<T>(1), {triangle(upper), transpose, unit})};
    });
  });
  module.def("solve", [](Call& call, bool positive) {
    return call.run([&]<class T>(Context& c, const TensorView<T>& a) {
      return tuple{solve(c, a, call.view<T>(1), {.positive = positive})};
    });
  });
  module.def("inv", [](Call& call, bool positive) {
    return call.run(
        [&](Context& c, const auto& a) { return tuple{inv(c, a, {.positive = positive})}; });
  });
  module.def("det", [](Call& call) {
    return call.run([](Context& c, const auto& a) { return tuple{det(c, a)}; });
  });
  module.def("slogdet", [](Call& call) {
    return call.run([](Context& c, const auto& a) {
      auto [sign, logabsdet] = slogdet(c, a);
      return tuple{std::move(sign), std::move(logabsdet)};
    });
  });
}

void bind_qr(nb::module_& module) {
  nb::enum_<QrMode>(module, "QrMode")
      .value("reduced", QrMode::reduced)
      .value("complete", QrMode::complete)
      .value("r", QrMode::r)
      .value("raw", QrMode::raw);
  module.def("qr", [](Call& call, QrMode mode) {
    return call.run([&](Context& c, const auto& a) {
      auto [q, r, h, tau] = qr(c, a, mode);
      return tuple{std::move(q), std::move(r), std::move(h), std::move(tau)};
    });
  });
  module.def(
      "lstsq",
      [](Call& call, std::optional<double> rcond, bool singular_values) {
        return call.run([&]<class T>(Context& c, const TensorView<T>& a) {
          auto [x, residuals, rank, s] = lstsq(c, a, call.view<T>(1), {rcond, singular_values});
          return tuple{std::move(x), std::move(residuals), std::move(rank), std::move(s)};
        });
      },
      nb::arg(), nb::arg().none(), nb::arg());
}

void bind_svd(nb::module_& module) {
  module.def(
      "svd",
      [](Call& call, bool full_matrices, bool hermitian, Subset subset) {
        return call.run([&](Context& c, const auto& a) {
          auto [u, s, vh] = svd(c, a, {full_matrices, hermitian, subset});
          return tuple{std::move(u), std::move(s), std::move(vh)};
        });
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def(
      "svdvals",
      [](Call& call, bool hermitian, Subset subset) {
        const SvdOptions options{.hermitian = hermitian, .subset = subset};
        return call.run([&](Context& c, const auto& a) { return tuple{svdvals(c, a, options)}; });
      },
      nb::arg(), nb::arg(), nb::arg().none());
  module.def("pinv", [](Call& call, std::vector<double> rcond, bool hermitian) {
    const PinvOptions options{std::move(rcond), hermitian};
    return call.run([&](Context& c, const auto& a) { return tuple{pinv(c, a, options)}; });
  });
}

/// Broadcasts the batch axes of `a` to `batch`, with which they must be compatible.
template <class T>
TensorView<T> with_batch(TensorView<T> a, const Shape& batch) {
  if (a.shape.size() < 2) return a;
  const std::size_t added = batch.size() + 2 - a.shape.size();
  a.shape.insert(a.shape.begin(), added, 1);
  a.strides.insert(a.strides.begin(), added, 0);
  for (std::size_t i = 0; i < batch.size(); ++i) {
    if (std::exchange(a.shape[i], batch[i]) == 1) a.strides[i] = 0;
  }
  return a;
}

void bind_conditioning(nb::module_& module) {
  nb::enum_<Norm>(module, "Norm")
      .value("two", Norm::two)
      .value("minus_two", Norm::minus_two)
      .value("one", Norm::one)
      .value("minus_one", Norm::minus_one)
      .value("infinity", Norm::infinity)
      .value("minus_infinity", Norm::minus_infinity)
      .value("frobenius", Norm::frobenius)
      .value("nuclear", Norm::nuclear);
  module.def("cond", [](Call& call, Norm norm) {
    return call.run([&](Context& c, const auto& a) { return tuple{cond(c, a, norm)}; });
  });
  module.def("matrix_rank", [](Call& call, const Shape& batch, std::vector<double> tolerances,
                               bool relative, bool hermitian) {
    MatrixRankOptions options{.hermitian = hermitian};
    (relative ? options.rtol : options.tol) = std::move(tolerances);
    return call.run([&]<class T>(Context& c, const TensorView<T>& a) {
      return tuple{matrix_rank(c, with_batch(a, batch), options)};
    });
  });
}

template <class Result>
auto eigenpairs(Result result) {
  return tuple{std::move(result.eigenvalues), std::move(result.eigenvectors)};
}

void bind_eigen(nb::module_& module) {
  module.def(
      "eigh",
      [](Call& call, bool upper, Subset subset, Interval interval) {
        return call.run([&]<class T>(Context& c, const TensorView<T>& a) {
          const EighOptions options{triangle(upper), subset, interval};
          return eigenpairs(call.count() > 1 ? eigh(c, a, call.view<T>(1), options)
                                             : eigh(c, a, options));
        });
      },
      nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none());
  module.def(
      "eigvalsh",
      [](Call& call, bool upper, Subset subset, Interval interval) {
        return call.run([&]<class T>(Context& c, const TensorView<T>& a) {
          const EighOptions options{triangle(upper), subset, interval};
          return tuple{call.count() > 1 ? eigvalsh(c, a, call.view<T>(1), options)
                                        : eigvalsh(c, a, options)};
        });
      },
      nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none());
  module.def("eig", [](Call& call) {
    return call.run([](Context& c, const auto& a) { return eigenpairs(eig(c, a)); });
  });
  module.def("eigvals", [](Call& call) {
    return call.run([](Context& c, const auto& a) { return tuple{eigvals(c, a)}; });
  });
}

/// Calls `routine(context, d, e)`.
template <class Routine>
nb::tuple run_on_diagonals(Call& call, Routine routine) {
  return call.run([&]<class T>(Context& c, const TensorView<T>& d) {
    using R = RealOf<T>;
    if constexpr (RealScalar<T>) {
      return routine(c, d, call.view<T>(1));
    } else {
      using Result = decltype(routine(c, call.view<R>(0), call.view<R>(1)));
      return []() -> Result { throw nb::type_error("the diagonals must be real"); }();
    }
  });
}

void bind_tridiagonal(nb::module_& module) {
  module.def("tridiagonalize", [](Call& call, bool upper, bool calc_q) {
    return call.run([&](Context& c, const auto& a) {
      auto [d, e, q] = tridiagonalize(c, a, {triangle(upper), calc_q});
      return tuple{std::move(d), std::move(e), std::move(q)};
    });
  });
  module.def("hetrd", [](Call& call, bool upper) {
    return call.run([&](Context& c, const auto& a) {
      auto [packed, d, e, tau] = hetrd(c, a, triangle(upper));
      return tuple{std::move(packed), std::move(d), std::move(e), std::move(tau)};
    });
  });
  module.def(
      "eigh_tridiagonal",
      [](Call& call, Subset subset) {
        return run_on_diagonals(call, [&](Context& c, const auto& d, const auto& e) {
          return eigenpairs(eigh_tridiagonal(c, d, e, subset));
        });
      },
      nb::arg(), nb::arg().none());
  module.def(
      "eigvalsh_tridiagonal",
      [](Call& call, Subset subset) {
        return run_on_diagonals(call, [&](Context& c, const auto& d, const auto& e) {
          return tuple{eigvalsh_tridiagonal(c, d, e, subset)};
        });
      },
      nb::arg(), nb::arg().none());
}

}  // namespace

void bind_routines(nb::module_& module) {
  bind_cholesky(module);
  bind_lu(module);
  bind_qr(module);
  bind_svd(module);
  bind_conditioning(module);
  bind_eigen(module);
  bind_tridiagonal(module);
}

}  // namespace lapilli::python
