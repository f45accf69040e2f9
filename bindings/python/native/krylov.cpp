#include <fmt/core.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "bind.hpp"
#include "blocks.hpp"
#include "blocks/complexified.hpp"
#include "call.hpp"
#include "hmatrix/factor/factorization.hpp"
#include "hmatrix/solve.hpp"
#include "runtime/gpu.hpp"
#include "tensor/vectors.hpp"

namespace lapilli::python {
namespace {

/// A BlockMatrix or a factorisation of the call's session, a function from an array to an Operand,
/// or None.
struct GivenOperator {
  explicit GivenOperator(nb::handle given) {
    if (nb::isinstance<AnyBlockMatrix>(given)) {
      matrix = nb::cast<const AnyBlockMatrix*>(given);
    } else if (nb::isinstance<AnyFactorization>(given)) {
      factors = nb::cast<const AnyFactorization*>(given);
    } else if (!given.is_none()) {
      function = given;
    }
  }

  const AnyBlockMatrix* matrix = nullptr;
  const AnyFactorization* factors = nullptr;
  nb::handle function;
};

/// The function gets a new array each time, which it may keep or change.
template <Scalar T>
void apply(Call& call, Context& context, nb::handle function, const TensorView<T>& b,
           MatrixView<const T> x, MatrixView<T> y) {
  ContextState& state = ContextAccess::state(context);
  tensor::Argument like = tensor::vectors_of(b, "the right-hand side");
  if (const auto gpu = call.gpu()) like.place = {Place::Kind::gpu, *gpu};
  const auto [array, copy] = tensor::result_like<T>(context, like, x.rows);
  lapilli::Call::wait_for_stream(state, std::array{copy.place});
  tensor::copy_vectors<T>(state, copy,
                          tensor::strided(tensor::vectors_of(tensor_view(x), "the vector")));
  call.in_python([&] {
    const nb::object returned = function(call.give_away(array));
    const TensorView<T> image = view_of<T>(nb::cast<const Operand&>(returned));
    if (image.shape != b.shape) {
      throw InvalidArgument(
          fmt::format("the operator or the preconditioner returned the shape {} for the shape {}",
                      tensor::text_of(image.shape), tensor::text_of(b.shape)));
    }
    tensor::copy_vectors<T>(state, tensor::strided(y, gpu::locate(y.data)),
                            tensor::strided(tensor::vectors_of(image, "the product")));
  });
}

/// Calls `work(matrix)` with a matrix of the type T, or of T's real type.
template <Scalar T, template <class> class Matrix, class Any, class Work>
auto with_matrix_for(const Any& any, const Work& work) {
  if (const auto* same = std::get_if<Matrix<T>>(&any.typed)) return work(*same);
  return work(std::get<Matrix<Real<T>>>(any.typed));
}

/// The call's operands are the right-hand side, and any starting guess. With `hierarchy`, which is
/// then `a`, this is HMatrix::solve, or with `adjoint` that of its adjoint. Returns x, the
/// residuals, and if x is only the best iterate, why.
nb::tuple krylov_solve(Call& call, nb::handle a, nb::handle preconditioner, nb::handle callback,
                       KrylovMethod method, std::optional<double> tol, std::optional<Index> maxiter,
                       std::optional<Index> restart, const AnyHMatrix* hierarchy,
                       Preconditioning preconditioning, bool adjoint) {
  const GivenOperator given_a(a);
  const GivenOperator given_preconditioner(preconditioner);
  std::optional<std::string> failure;
  const nb::tuple results = call.run([&]<class T>(Context& context, const TensorView<T>& b) {
    const auto operator_of = [&](const GivenOperator& given) -> LinearOperator<T> {
      if (given.matrix != nullptr)
        return with_matrix_for<T, BlockMatrix>(
            *given.matrix, [](const auto& matrix) { return blocks::as_operator<T>(matrix); });
      if (given.factors != nullptr) return hmatrix::inverse_operator<T>(given.factors->inside);
      if (!given.function.is_valid()) return {};
      return {[&](MatrixView<const T> x, MatrixView<T> y) {
                apply(call, context, given.function, b, x, y);
              },
              true};
    };
    KrylovOptions<T> options{method, tol, maxiter, restart, {}, operator_of(given_preconditioner)};
    if (call.count() > 1) options.x0 = call.view<T>(1);
    if (!callback.is_none()) {
      options.callback = [&](Index iteration, double residual) {
        call.in_python([&] { callback(iteration, residual); });
      };
    }
    const auto run = [&] {
      if (hierarchy != nullptr) {
        return with_matrix_for<T, HMatrix>(*hierarchy, [&](const auto& matrix) {
          return hmatrix::solve(matrix, b, options, preconditioning, adjoint);
        });
      }
      const auto* same =
          given_a.matrix != nullptr ? std::get_if<BlockMatrix<T>>(&given_a.matrix->typed) : nullptr;
      return same != nullptr ? same->solve(b, options)
                             : krylov_solve(context, operator_of(given_a), b, options);
    };
    KrylovResult<T> result;
    try {
      result = run();
    } catch (const Unsolved<T>& error) {
      result = error.best();
      failure = error.what();
    }
    return std::tuple{std::move(result.x), std::move(result.residuals)};
  });
  return nb::make_tuple(results[0], results[1], failure);
}

}  // namespace

void bind_krylov(nb::module_& module) {
  nb::enum_<KrylovMethod>(module, "KrylovMethod")
      .value("automatic", KrylovMethod::automatic)
      .value("gmres", KrylovMethod::gmres)
      .value("bicgstab", KrylovMethod::bicgstab)
      .value("cg", KrylovMethod::cg);
  nb::enum_<Preconditioning>(module, "Preconditioning")
      .value("automatic", Preconditioning::automatic)
      .value("block_diagonal", Preconditioning::block_diagonal)
      .value("none", Preconditioning::none);
  module.def("krylov_solve", &krylov_solve, nb::arg(), nb::arg(), nb::arg().none(),
             nb::arg().none(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg().none(),
             nb::arg().none(), nb::arg(), nb::arg());
}

}  // namespace lapilli::python
